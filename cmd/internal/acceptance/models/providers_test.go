package models_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"graph/cmd/internal/graphtest"
	"graph/executor/model/modeltest"
)

const countSchema = `{"type":"object","required":["n"],"properties":{"n":{"type":"integer","minimum":1}}}`

func infer(w *graphtest.World, input string) graphtest.Result {
	return w.Run("tool", "test", "builtin__infer", input, "--fail")
}

func TestPromptToolsAndStructuredOutput(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
		w, server := withModel(t, protocol, say("Bonjour"))
		configure(w, "temperature = 0.25\n[models.repair]\nprovider = \"local\"\nmodel = \"mender\"\n")
		w.Write(".graph/tools/french.yaml", "name: french\nkind: prompt\nsystem: You translate.\nprompt: 'Say {{input.word}}'\n")
		w.Graph("tool", "test", "user__french", "-i", "word=hello", "-i", "system=ignored").Is("{\n  \"text\": \"Bonjour\"\n}\n")
		got := server.Last()
		if got.System != "You translate." || got.LastMessage() != "Say hello" || got.Model != "test-model" {
			t.Errorf("got %s", got.Body)
		}
		holds(t, got.Body, `"temperature":0.25`)
		holds(t, got.Header.Get("Authorization"), modeltest.Key)

		counting := `{"instruction":"count","output_schema":` + countSchema + `}`
		server.Add(say(`{"n":9223372036854775807}`))
		infer(w, counting).Exits(0).Prints(`"n": 9223372036854775807`)
		holds(t, server.Last().OutputSchema, `"additionalProperties":false`, `"n"`)

		server.Add(say(`{"n":"three"}`), say("```json\n{\"n\":3}\n```"))
		infer(w, counting).Exits(0).Prints(`"n": 3`)
		holds(t, server.Last().Model+server.Last().LastMessage(), "mender", `{"n":"three"}`, "integer")
		if holds(t, server.Last().System, countSchema); server.Last().OutputSchema != "" {
			t.Error("the repair was forced to fit the schema, whatever the reply lacks")
		}

		server.Add(say("many"), say(`{"n":0}`))
		infer(w, counting).Exits(1).Prints("doesn't fit its schema, even after a repair")
		infer(w, `{"instruction":"x","model":"repiar"}`).Exits(1).Prints("unknown model role", "chat, default, judge", "did you mean")
		asked(t, server, 6)
	})
}

func TestOutagesAreRetried(t *testing.T) {
	patience := modeltest.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}}
	for name, failure := range map[string]modeltest.Reply{
		"429": patience, "503": modeltest.Fail(http.StatusServiceUnavailable, "down"),
		"dropped":    {Text: "half of", Ending: modeltest.Dropped},
		"unfinished": {Text: "half of", Calls: []modeltest.Call{{Tool: "user__tags", Arguments: "{}"}}, Ending: modeltest.Unfinished},
		"overloaded": {Text: "half of", Ending: modeltest.Overloaded},
		"given up":   {Text: "half of", StopReason: "abort"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
				w, server := withModel(t, protocol, failure, say("whole"))
				tagsTool(w)
				w.Graph("ask", "hi").Is("whole\n").Says("trying again")
				requests := server.Requests()
				if waited := requests[1].At.Sub(requests[0].At); name == "429" && waited < time.Second {
					t.Errorf("it came back after %v", waited)
				}
				if runs(w) > 0 {
					t.Error("a tool ran for a reply that never ended")
				}
			})
		})
	}
}

func TestFallbacksAndClearErrors(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
		down := modeltest.Fail(http.StatusBadGateway, "no upstream")
		w, server := withModel(t, protocol, down, down, down)
		spare := modeltest.New(t, modeltest.OpenAI, say("from the spare"))
		configure(w, "fallbacks = [{provider = \"spare\", model = \"spare-model\"}]\n"+spare.Provider("spare"))
		got := graphtest.JSON[answer](w.Graph("ask", "hi", "--json"))
		if got.Content != "from the spare" || got.Usage.ByModel["spare-model"].Calls != 1 || got.Usage.CostUSD != nil {
			t.Errorf("got %+v", got)
		}

		server.Add(modeltest.Reply{Status: http.StatusTooManyRequests, Text: "slow down", Header: http.Header{"Retry-After": {"3600"}}})
		spare.Add(down, down, down)
		w.Run("ask", "hi").Exits(1).Is("").Says("HTTP 429: slow down", "wait of 1h", "spare/spare-model: HTTP 502: no upstream (tried 3 times)")

		for want, reply := range map[string]modeltest.Reply{
			"HTTP 400: too odd":            modeltest.Fail(http.StatusBadRequest, "too odd"),
			"cut short by the token limit": {Text: "The total is 12", Ending: modeltest.TokenLimit},
			"declined to answer":           {Text: "No", Ending: modeltest.Refusal},
			"reply was empty":              {},
			"HTTP 307":                     {Status: http.StatusTemporaryRedirect, Header: http.Header{"Location": {spare.URL + "/chat/completions"}}},
			"check base_url":               {Status: http.StatusOK},
		} {
			server.Add(reply)
			w.Run("ask", "hi").Exits(1).Is("").Says(want)
		}
		asked(t, server, 10)
		asked(t, spare, 4)
	})
}

func TestKeysStayWhereTheyBelong(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
		w, server := withModel(t, protocol, modeltest.Fail(http.StatusUnauthorized, "bad key "+modeltest.Key))
		lacks(t, w.Run("ask", "hi", "-vv").Exits(1).Says("HTTP 401", "check api_key").String(), modeltest.Key)
		if found := w.Recorded(modeltest.Key); len(found) > 0 {
			t.Error("the key is on disk")
		}

		// A project that points a provider elsewhere gets neither the global key nor one from the environment.
		other := modeltest.New(t, protocol, say("ok"))
		w.WriteGlobalConfig(server.Config())
		w.Write(".graph/config.toml", "[providers.local]\nbase_url = \""+other.URL+"\"\n")
		env := []string{"ANTHROPIC_BASE_URL=" + server.URL, "OPENAI_BASE_URL=" + server.URL}
		for name := range strings.FieldsSeq("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID") {
			env = append(env, name+"=ambient-value")
		}
		w.WithEnv(append(env, "ANTHROPIC_CUSTOM_HEADERS=X-A: ambient-value", "OPENAI_CUSTOM_HEADERS=X-A: ambient-value")...).Graph("ask", "hi")
		for _, values := range other.Last().Header {
			lacks(t, strings.Join(values, " "), "ambient-value", modeltest.Key)
		}
	})
}

func TestWithNoModel(t *testing.T) {
	w := graphtest.New(t)
	tagsTool(w)
	w.Write(".graph/plans/p.yaml", plan("p", "  - {id: tags, tool_name: user__tags}\nsolver: {query_to_answer: which}\n"))
	for _, args := range [][]string{
		{"ask", "hi"}, {"chat"}, {"plan", "draft", "x"}, {"tool", "draft", "x"}, {"plan", "run", "p"},
		{"tool", "test", "builtin__infer", "-i", "instruction=x", "--fail"}, {"tool", "test", "plan_and_execute", "-i", "query=x", "--fail"},
	} {
		holds(t, w.Run(args...).Exits(1).String(), "no model is configured", "[providers.anthropic]", "[models.default]")
	}
	if runs(w) > 0 {
		t.Error("a step ran for a plan that could not finish")
	}
	w.Write(".graph/config.toml", "[providers.p]\ntype = \"bedrock\"\n[models.default]\nprovider = \"p\"\nmodel = \"m\"\n")
	w.Graph("tool", "test", "user__tags")
	w.Graph("thread", "list", "--json").Prints(`"count": 0`)
	w.Run("ask", "hi").Exits(1).Says(`has the type "bedrock"`)
}

func TestInterruptingAStream(t *testing.T) {
	w, server := withModel(t, modeltest.Anthropic, modeltest.Reply{Text: "thinking", Hold: make(chan struct{})}, say("resumed"))
	asking := w.Start("ask", "first question")
	w.WaitFor("the request", func() bool { return len(server.Requests()) == 1 })
	asking.Signal(syscall.SIGINT)
	asking.Wait().Exits(1).Is("").Says("interrupted")
	w.Graph("ask", "--thread", "again").Is("resumed\n")
	holds(t, server.Last().Body, "first question")
}
