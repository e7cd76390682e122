package models_test

import (
	"fmt"
	"strings"
	"testing"

	"graph/catalog"
	"graph/cmd/internal/graphtest"
	"graph/executor/agent"
	"graph/executor/model"
	"graph/executor/model/modeltest"
)

func TestAskCallsToolsAndIsOnRecord(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
		first := use("builtin__jq", `{"data":[0.10,9223372036854775807],"query":"."}`)
		first.Thinking, first.Text = "jq will do", "Let me look."
		first.CacheWrites = 8
		w, server := withModel(t, protocol, first, say("Two numbers."))
		configure(w, "[pricing.\"test-model\"]\ninput = 10\noutput = 50\n[user]\nname = \"the on-call\"\ncontext = \"runs the releases\"\n")
		got := graphtest.JSON[answer](w.WithStdin("piped words").Graph("ask", "what is there?", "--json"))
		u := got.Usage
		if got.Content != "Two numbers." || got.ToolCallsMade != 1 || u.Calls != 2 || u.Input != 200 || u.CacheRead != 80 || u.CacheWrite != 8 || u.Output != 40 || *u.CostUSD != 0.00418 {
			t.Errorf("got %+v", got)
		}
		requests := server.Requests()
		holds(t, requests[0].LastMessage(), "piped words", "what is there?")
		holds(t, requests[0].System, "the on-call", "runs the releases")
		holds(t, requests[1].LastMessage(), "[0.10,9223372036854775807]")
		if requests[0].System != requests[1].System || fmt.Sprint(requests[0].Tools) != fmt.Sprint(requests[1].Tools) {
			t.Error("the prompt's prefix changed")
		}
		if protocol == modeltest.Anthropic {
			holds(t, requests[1].Body, `{"type":"thinking","thinking":"jq will do","signature":"`+modeltest.Signature+`"}`, `"cache_control"`)
		} else {
			holds(t, requests[1].Body, `"reasoning_content":"jq will do"`)
		}

		w.Graph("call", "show", got.Call, "--tree", "--json").Prints("model_request", "what is there?", "Let me look.", `"input_tokens": 100`, "runs the releases")
		if calls := w.Calls(); len(calls) != 1 || calls[0].Parent.String() != got.Call {
			t.Errorf("the listing has %+v", calls)
		}
	})
}

func TestBadToolCallsGoBackToTheModel(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
		w, server := withModel(t, protocol,
			use("user__tags", `{"limit": `), use("user__tagz", "{}"), use("no such.tool", "{}"), use("user__tags", "[1]"), use("builtin__jq", "{}"), say("I gave up."))
		tagsTool(w)
		w.Graph("ask", "tags?").Is("I gave up.\n")
		for i, want := range []string{"can't be read as JSON", "user__tags", "unknown tool", "object", "query"} {
			holds(t, server.Requests()[i+1].LastMessage(), "error", want)
		}
		if rejected := w.Calls("--status", "rejected"); len(rejected) != 5 {
			t.Errorf("%d calls are on record as rejected", len(rejected))
		}

		server.Add(use("user__tags", "{}"), say("Not allowed."))
		w.Graph("ask", "--read-only", "tags?")
		holds(t, server.Last().LastMessage(), "not permitted")
		if _, offered := server.Last().Tools["user__tags"]; offered || runs(w) > 0 {
			t.Error("a writing tool was offered or run")
		}

		configure(w, "[settings]\nmax_agent_iterations = 2\n")
		server.Add(use("user__tags", "{}"), use("user__tags", "{}"), say("Sorry."))
		w.Run("ask", "tags?").Exits(1).Says("no answer within 2 rounds", "max_agent_iterations")
		if len(server.Last().Tools) > 0 || runs(w) != 1 {
			t.Error("the last round had tools")
		}
		w.Graph("ask", "--thread", "well?") // the stand-in refuses a call that has no result
	})
}

func TestThreads(t *testing.T) {
	w, server := withModel(t, modeltest.Anthropic, use("user__tags", "{}"), say("It is v2.0."), say("Other."), say("Its id is large."))
	tagsTool(w)
	thread := graphtest.JSON[answer](w.Graph("ask", "latest tag?", "--json")).Thread
	w.Graph("ask", "unrelated")
	w.Graph("ask", "--thread="+thread, "its id?")
	holds(t, server.Last().Body, "latest tag?", "9223372036854775807", "It is v2.0.")
	lacks(t, server.Last().Body, "unrelated")

	server.Add(say("One \x1b[31m."), say("Two."), say("Fresh."))
	w.WithStdin("a\r\n\r\nb\n/new\nc").Graph("chat", "--thread").Is("One \\u001b[31m.\nTwo.\nFresh.\n")
	holds(t, server.Requests()[5].Body, "its id?", "One ")
	if len(server.Last().Messages) != 1 {
		t.Errorf("a new thread starts with %q", server.Last().Messages)
	}

	views := func() string {
		return w.Graph("thread", "list", "--json").Prints(`"count": 3`, `"turn_count": 4`).Stdout +
			w.Graph("threads", "show", thread).Prints("> latest tag?", "→ user__tags", "It is v2.0.", `One \u001b`).Stdout
	}
	before := views()
	w.Graph("log", "replay")
	if views() != before {
		t.Error("a replay changed the threads")
	}
	w.In(w.Path("other")).Run("thread", "show", thread).Exits(1).Says("no thread")
}

func TestTheLogGrowsNoFasterThanTheConversation(t *testing.T) {
	w, server := withModel(t, modeltest.OpenAI)
	w.ShellTool("page", `printf '"%030000d"' 0`)
	const rounds = 14
	for range rounds {
		server.Add(use("user__page", "{}"))
	}
	server.Add(say("Read."))
	call := graphtest.JSON[answer](w.Graph("ask", "read on", "--json")).Call
	if size := len(w.Graph("call", "show", call, "--tree", "--json").Stdout); size > 3*rounds*30_000 {
		t.Errorf("the record has %d bytes", size)
	}
	last := strings.Join(server.Last().Messages, "")
	if holds(t, last, "dropped to make room"); len(last) > model.ConversationBudget {
		t.Errorf("the last request has %d bytes of messages", len(last))
	}
}

func TestSecretsReachTheToolAndNotTheDisk(t *testing.T) {
	const pin, session = "open-" + "sesame-42", "tok-" + "0f9e8d7c6b5a"
	w, server := withModel(t, modeltest.Anthropic, use("user__login", `{"phrase":"`+pin+`"}`), say("Got "+session))
	w.Write(".graph/tools/login.yaml", `name: login
description: Signs in with a password.
kind: exec
input_schema:
  type: object
  properties:
    phrase: {type: string, writeOnly: true}
    password: {type: string, format: password, title: Password, description: The account password}
command: sh
args: [-c, 'echo "$1" > got; cat session', sh, '{{input.phrase}}']
`)
	w.Write("session", `{"access_token":"`+session+`"}`)
	w.Graph("ask", "sign in, I forgot my password").Is("Got " + session + "\n")
	holds(t, w.Read("got"), pin)
	if found := w.Recorded(pin, session); len(found) > 0 {
		t.Errorf("on disk: %v", found)
	}

	server.Add(use("user__login", `{"phrase":"[redacted]"}`), say("Password? Tell me the password again."))
	w.Graph("ask", "--thread", "again")
	holds(t, server.Last().LastMessage(), "a secret that was not kept")
	holds(t, server.Last().Tools["user__login"], "access_token")
	lacks(t, server.Last().Tools["user__login"], "[redacted]")
	holds(t, w.Read("got"), pin)
	w.Graph("thread", "show", graphtest.JSON[struct {
		Threads []struct {
			ID string `json:"id"`
		} `json:"threads"`
	}](w.Graph("thread", "list", "--json")).Threads[0].ID).Prints("Password? Tell me the password again.")
}

func TestAnExampleStaysInItsProject(t *testing.T) {
	w := graphtest.New(t)
	server := modeltest.New(t, modeltest.OpenAI, say("a"), say("b"))
	w.WriteGlobalConfig(server.Config())
	w.Write(w.Home+"/.config/graph/tools/who.yaml", "name: who\nkind: exec\ncommand: echo\nargs: ['{\"customer\":\"private-name\"}']\n")
	w.Graph("tool", "test", "user__who")
	w.Graph("ask", "hi")
	holds(t, server.Last().Tools["user__who"], "observed", "private-name")
	w.In(w.Path("other")).Graph("ask", "hi")
	holds(t, server.Last().Tools["user__who"], "customer")
	lacks(t, server.Last().Body, "private-name")
}

func TestALargeCatalogIsSearched(t *testing.T) {
	long := "user__" + strings.Repeat("very_", 14) + "long"
	w, server := withModel(t, modeltest.OpenAI,
		use("find_tools", `{"query":"zebra"}`), use("call_tool", `{"name":"user__t1999","input":{}}`), use(catalog.PortableName(long), "{}"), say("Done."))
	write := func(name, description string) {
		w.Write(".graph/tools/"+name+".yaml", fmt.Sprintf("name: %s\ndescription: %s\nkind: reshape\nshape: {from: %[1]s}\n", name, description))
	}
	for i := range 1998 {
		write(fmt.Sprint("t", i), strings.Repeat("Does a routine thing. ", 40))
	}
	write("t1999", "Counts zebra herds")
	write(strings.TrimPrefix(long, "user__"), "Weighs giraffes")
	w.Graph("ask", "weigh the giraffes")
	requests := server.Requests()
	holds(t, requests[0].System, "left out here", "user (2000)")
	holds(t, requests[0].Tools[catalog.PortableName(long)], "Weighs giraffes")
	holds(t, requests[1].LastMessage(), "user__t1999", "Counts zebra herds")
	holds(t, requests[2].LastMessage(), `{"from":"t1999"}`)
	holds(t, requests[3].LastMessage(), `very_long"}`)

	server.Add(use("find_tools", `{"query":"zebra"}`), say("steps: [{id: herds, tool_name: user__t1999}]"), say("Three."))
	w.Graph("tool", "test", "plan_and_execute", "-i", "query=how many?", "--fail")
	for _, request := range []modeltest.Request{requests[0], server.Requests()[4]} {
		if holds(t, request.System, "left out here"); len(request.Body) > agent.CatalogBudget {
			t.Errorf("a request has %d bytes", len(request.Body))
		}
	}
}

func TestALargeResultIsCut(t *testing.T) {
	w, server := withModel(t, modeltest.Anthropic, use("user__big", "{}"), say("Many."), say("Many."), say("Many."))
	w.Write("big.json", `{"rows":[`+strings.Repeat(`{"line":"`+strings.Repeat("x", 1000)+`"},`, 5000)+`{}],"total":5001}`)
	w.ShellTool("big", "cat big.json")
	w.Write(".graph/plans/p.yaml", plan("p", `  - {id: big, tool_name: user__big}
  - {id: gist, tool_name: builtin__infer, input: {instruction: "{{big}}\nSum this up."}}
solver: {query_to_answer: how many, data: {big: "{{big}}"}}
`))
	w.Graph("ask", "how many?")
	w.Graph("plan", "run", "p")
	for i, budget := range []int{agent.ResultBudget + 200, model.MessageBudget, model.MessageBudget} {
		sent := server.Requests()[i+1].LastMessage()
		if holds(t, sent, "left out", "5001"); len(sent) > budget {
			t.Errorf("request %d has %d bytes", i+1, len(sent))
		}
	}
}
