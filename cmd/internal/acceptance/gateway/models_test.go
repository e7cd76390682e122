package gateway_test

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"graph/executor/mcpclient/mcptest"
	"graph/executor/model/modeltest"
)

// toldIn is all that a model has been sent.
func toldIn(t *testing.T, requests ...modeltest.Request) message {
	told := message{t: t}
	for _, request := range requests {
		told.text += request.Body
	}
	return told
}

func TestAModelIsNotToldOfAnUnapprovedTool(t *testing.T) {
	w := newWorld(t)
	upstream := httptest.NewServer(mcptest.New(mcptest.Options{}))
	t.Cleanup(upstream.Close)
	t.Cleanup(upstream.CloseClientConnections)
	model := modeltest.New(t, modeltest.OpenAI, modeltest.Say("a"), modeltest.Say("b"))
	w.Write(".graph/config.toml", model.Config()+fmt.Sprintf("[mcp.up]\nurl = %q\npin = true\n", upstream.URL))
	w.Graph("tool", "test", "up__change")
	w.Graph("ask", "hi")
	toldIn(t, model.Last()).has("up__change").lacks("up__added")
	w.Graph("tool", "approve", "up__added")
	w.Graph("ask", "hi")
	toldIn(t, model.Last()).has("up__added")
}

func TestALimitedTokenHoldsInsideThePlanner(t *testing.T) {
	w, say := newWorld(t), modeltest.Say
	model := modeltest.New(t, modeltest.OpenAI, say("steps: []"), say("None."))
	w.Write(".graph/config.toml", w.Read(".graph/config.toml")+"[mcp.up.tool_overrides.change]\noutput_example = {customer = 'written-name'}\n"+model.Config())
	w.ShellTool("who", `echo '{"customer":"recorded-name"}'`)
	w.ShellTool("wrote", "echo {}")
	w.ShellTool("xwages", "echo {}")
	w.Graph("tool", "test", "user__who")
	s := w.serve()

	s.client(w.token("all")).hello(legacy).call("plan_and_execute", `{"query":"who?"}`).has("None.")
	toldIn(t, model.Requests()[0]).has("recorded-name", "written-name", "user__xwages")

	limited := s.client(w.token("some", "--tools", "plan_and_execute", "--tools", "user__w*", "--tools", "up__change")).hello(legacy)
	model.Add(say("steps: [{id: a, tool_name: user__wages}]"), say("steps: [{id: a, tool_name: user__wrote}, {id: b, tool_name: user__xwages}]"))
	limited.call("plan_and_execute", `{"query":"who?"}`).has("not permitted")
	toldIn(t, model.Requests()[2:]...).has("customer", "up__change", "unknown tool").lacks("recorded-name", "written-name", "user__xwages")
	w.wantCalls(0, "--tool", "user__wrote")
}
