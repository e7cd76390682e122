package gateway_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog"
	"graph/executor/mcpclient/mcptest"
)

const exact = `{"big":9223372036854775807,"price":0.10,"huge":1e999,"text":"<é>"}`

func TestResultsPassThroughAndEveryCallIsRecorded(t *testing.T) {
	eachWay(t, func(w world, connect func() *client) {
		w.ShellTool("exact", "echo '"+exact+"'")
		w.ShellTool("fails", "exit 3")
		c := connect()
		c.list().has(`"name":"user__exact"`, `"name":"builtin__jq"`, `"title":"Echo"`, `"readOnlyHint":true`, mcptest.Draft07Schema).lacks("graph_tools_test")

		c.call("up__echo", exact).has(`"structuredContent":` + exact)
		const whole = `{"content":[{"type":"image","data":"AAAA","mimeType":"image/png"},{"type":"novel","n":1.50}],"isError":true,"own":1`
		c.call("up__reply", `{"result":`+whole+`}}`).has(`"result":` + whole)
		c.call("user__exact", "null").has(`"structuredContent":`+exact, `"text":`+text(exact))
		c.call("user__fails", "{}").has(`"isError":true`, "exit status: 3").lacks("structuredContent")
		c.call("builtin__jq", `{"data":1}`).has(`"isError":true`, "invalid input")
		c.call("user__exakt", "{}").has(`"code":-32602`, "did you mean user__exact")

		var statuses []string
		for _, call := range w.Calls() {
			statuses = append(statuses, string(call.Status))
			if call.Surface != "mcp" || call.Client == nil || *call.Client != "tester" || call.Connection == "" {
				w.t.Errorf("the call doesn't say where it came from: %s", text(call))
			}
		}
		if got := strings.Join(statuses, " "); got != "rejected rejected error ok error ok" {
			w.t.Errorf("recorded, newest first: %s", got)
		}
	})
}

func TestEveryRevisionIsSpoken(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	for _, version := range mcp.ValidProtocolVersions {
		for _, c := range []*client{s.client(rootToken), w.stdio()} {
			c.hello(version).greeting.has(version)
			if answer := c.call("builtin__jq", `{"data":[1,2],"query":"add"}`).has(`"text":"3"`); version == stateless {
				answer.has(`"resultType":"complete"`)
			}
		}
	}
}

func TestProgressAndCancellationPassThrough(t *testing.T) {
	eachWay(t, func(w world, connect func() *client) {
		c := connect()
		id, _ := c.startCall("up__wait", `{"progress":true}`, `"progressToken":9007199254740993`)
		c.next("notifications/progress").has(`"progressToken":9007199254740993`, `"progress":1`, `"message":"waiting"`)
		c.cancel(id, "up__wait")
		w.waitCall("--status", "cancelled")
		w.WaitFor("the server to be told", func() bool { return strings.Contains(w.Read("journal"), "cancelled") })
	})
}

func TestChangesReachClients(t *testing.T) {
	eachWay(t, func(w world, connect func() *client) {
		c := connect()
		c.list().lacks("user__late", "up__added")
		c.subscribe()
		c.call("up__change", "{}")
		c.next("notifications/tools/list_changed")
		c.list().has("up__added")

		w.ShellTool("late", "echo 1")
		c.call("user__late", "{}").has(`"text":"1"`)
		c.next("notifications/tools/list_changed")
		w.ShellTool("late", "echo 2")
		c.call("user__late", "{}").has(`"text":"2"`)
	})
}

const accepted = `{"action":"accept","content":{"n":9223372036854775807}}`

func TestAServersQuestionGoesToItsCaller(t *testing.T) {
	t.Parallel()
	for _, upstream := range []string{legacy, stateless} {
		t.Run(upstream, func(t *testing.T) {
			w := newWorld(t, "-protocol", upstream)
			s := w.serve()
			for _, version := range []string{legacy, stateless} {
				for _, c := range []*client{s.client(rootToken), w.stdio("--dir", ".")} {
					c.capabilities = `{"elicitation":{}}`
					question, result := c.hello(version).callAnswering("up__ask", accepted)
					question.has("Sure?")
					result.has(accepted)
				}
			}
			s.client(rootToken).hello(legacy).call("up__ask", `{"method":"elicitation/create"}`).has(`"decline"`)
			w.wantCalls(5)
		})
	}
}

func TestAQuestionThatMayBeAnothersIsDeclined(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	other, asked := s.client(rootToken).hello(legacy), s.client(rootToken)
	asked.capabilities = `{"elicitation":{}}`
	asked.hello(legacy)
	id, _ := other.startCall("up__wait", `{"progress":true}`, `"progressToken":1`)
	other.next("notifications/progress")
	asked.call("up__ask", `{"method":"elicitation/create"}`).has(`"decline"`)

	other.cancel(id, "up__wait") // the server may be at work on it yet
	w.waitCall("--status", "cancelled")
	asked.call("up__ask", `{"method":"elicitation/create"}`).has(`"decline"`)
}

const image = `{"type":"image","data":"AA==","mimeType":"image/png"}`

func TestOnlyAStatelessClientGetsStructuredContentThatIsNoObject(t *testing.T) {
	w := newWorld(t)
	const rows = `{"result":{"content":[],"structuredContent":[1]}}`
	w.stdio("--dir", ".").hello(stateless).call("up__reply", rows).has(`"content":[],"structuredContent":[1]`)
	c := w.stdio("--dir", ".").hello(legacy)
	c.call("up__reply", rows).has(`"result":{"content":[{"type":"text","text":"[1]"}]}`)
	c.call("up__reply", `{"result":{"content":[`+image+`],"structuredContent":[1]}}`).has(image, `"text":"[1]"`).lacks("structuredContent")
	c.call("up__reply", `{"result":{"content":[{"type":"text","text":"One row."}],"structuredContent":[1]}}`).has("One row.", `"text":"[1]"`)
	c.call("up__reply", `{"result":{"content":[{"type":"text","text":"[1]"}],"structuredContent":[1]}}`).has(`"content":[{"type":"text","text":"[1]"}]`)
}

func TestOnlyDeclaredSchemasAreAdvertised(t *testing.T) {
	w := newWorld(t)
	w.Write(".graph/config.toml", "[mcp.up]\ncommand = 'mcptest'\ninclude_tools = ['reply']\n"+
		"[mcp.up.tool_overrides.reply]\noutput_schema = { type = 'object' }\n")
	w.ShellTool("seen", `echo '{"colour": "teal"}'`)
	w.Write(".graph/tools/rows.yaml", "name: rows\ndescription: Rows.\nkind: reshape\nshape: [1]\noutput_schema: {type: array}\n"+
		"input_schema: {properties: {any: true}}\n")
	c := w.stdio("--dir", ".").hello(legacy)
	c.call("user__seen", "{}")
	listed := c.list().has(`"inputSchema":{"properties":{"any":{}},"type":"object"}`).lacks("colour", `"outputSchema":{"type":"array"}`)
	listed.has(`"name":"up__reply","outputSchema":{"type":"object"}`)
	c.call("up__reply", `{"result":{"content":[{"type":"text","text":"{\"n\":1}"}]}}`).has(`"structuredContent":{"n":1}`)
	c.call("up__reply", `{"result":{"content":[{"type":"text","text":"{\"n\":1}"},`+image+`]}}`).has(`"structuredContent":{"n":1}`)
	c.call("graph_tools_show", `{"name":"user__seen"}`).has(`"outputSchema":null`, `"colour":{"type":"string"}`, `"observedExample":{"colour":"teal"}`)

	w.In("elsewhere").Graph("tool", "test", "builtin__jq", `{"data":"another project's","query":"."}`)
	c.call("graph_tools_show", `{"name":"builtin__jq"}`).has(`"seen_count":1`).lacks("another project")
}

func TestLazyServesThreeToolsThatReachAll(t *testing.T) {
	w := newWorld(t, "-tools", "120")
	c := w.stdio("--dir", ".", "--lazy").hello(legacy)
	if listed := c.list().has("graph_tools_list", "graph_tools_show", "graph_tools_test"); strings.Count(listed.text, `"inputSchema"`) != 3 {
		t.Errorf("want three tools: %s", listed.text)
	}
	c.call("graph_tools_list", "{}").has(`"count":50`)
	c.call("graph_tools_list", `{"query":"up__tool_0117","limit":1}`).has(`"name":"up__tool_0117"`, `"count":1`)
	c.call("graph_tools_test", `{"name":"up__tool_0117","input":{"id":"a","n":0.10}}`).has(`"structuredContent":{"id":"a","n":0.10}`)
	c.call("graph_tools_test", `{"name":"up__tool_0117","args":{}}`).has(`"isError":true`, "arguments/args")
	w.wantCalls(1, "--tool", "up__tool_0117")
}

func TestALongNameIsServedUnderOneThatClientsAccept(t *testing.T) {
	w := newWorld(t)
	name := strings.Repeat("long_", 14) + "name"
	w.ShellTool(name, "echo 7")
	portable := catalog.PortableName("user__" + name)
	c := w.stdio("--dir", ".").hello(legacy)
	c.call(portable, "{}").has(`"text":"7"`) // as from a client that kept the list of an earlier run
	c.list().has(portable).lacks(name)
	w.wantCalls(1, "--tool", "user__"+name)
}

func TestAnUnapprovedToolIsNotListed(t *testing.T) {
	w := newWorld(t)
	upstream := httptest.NewServer(mcptest.New(mcptest.Options{}))
	t.Cleanup(upstream.Close)
	t.Cleanup(upstream.CloseClientConnections)
	w.Write(".graph/config.toml", fmt.Sprintf("[mcp.up]\nurl = %q\npin = true\n", upstream.URL))
	c := w.stdio("--dir", ".").hello(legacy)
	c.list()
	c.call("up__change", "{}")
	c.call("up__added", "{}").has("awaits approval")
	c.list().lacks("up__added")
	w.Graph("tool", "approve", "up__added")
	c.next("notifications/tools/list_changed")
	c.list().has("up__added")
}

func TestNoProjectIsLoadedWithoutDir(t *testing.T) {
	w := newWorld(t)
	w.ShellTool("own", "echo 1")
	w.stdio().hello(legacy).list().has("builtin__jq").lacks("user__own", "up__")
	w.stdio("--dir", "missing").hello(legacy).greeting.has("missing is not a directory")
}

func TestABrokenConfigIsToldAndCanBeMended(t *testing.T) {
	w := newWorld(t)
	w.Write(".graph/config.toml", "[mcp.up\n")
	c := w.stdio("--dir", ".").hello(legacy)
	c.greeting.has(`"serverInfo"`, "config.toml:1")
	c.list().has("config.toml:1")
	c.call("builtin__jq", "{}").has(`"isError":true`, "config.toml:1")
	w.Write(".graph/config.toml", "")
	c.next("notifications/tools/list_changed")
	c.list().has("builtin__jq")
}

func TestGraphAsItsOwnUpstreamFailsClearly(t *testing.T) {
	w := newWorld(t)
	w.WriteGlobalConfig("[mcp.self]\ncommand = 'graph'\nargs = ['mcp', 'serve']\n")
	w.Run("mcp", "test", "self").Exits(1).Says("its own upstream", "[mcp.self]")
	c := w.stdio().hello(legacy)
	c.list().has("builtin__jq").lacks("self__")
	c.call("self__builtin__jq", "{}").has("its own upstream")

	// Two projects that serve each other.
	w.WriteGlobalConfig("")
	for here, there := range map[string]string{"a": "b", "b": "a"} {
		w.Write(here+"/.graph/config.toml", fmt.Sprintf("[mcp.%s]\ncommand = 'graph'\nargs = ['mcp', 'serve', '--dir', %q]\n", there, w.Path(there)))
	}
	c = w.stdio("--dir", "a").hello(legacy)
	c.call("b__builtin__jq", `{"data":5,"query":"."}`).has(`"text":"5"`)
	c.list().lacks("b__a__")
}

func TestAPipelineGetsItsAnswers(t *testing.T) {
	w := newWorld(t)
	w.WithStdin("\ufeff"+`{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\r\n\r\nnot JSON\n"+
		`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":7}}`+"\n"+
		`{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"builtin__jq","arguments":{"data":4,"query":"."}}}`).
		Graph("mcp", "serve").Prints(`"id":1,"result":{}`, `"code":-32700`, `"id":2,"error"`, `"id":"x","result":{"content":[{"type":"text","text":"4"}]}`)
}
