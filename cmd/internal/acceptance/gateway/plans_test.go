package gateway_test

import (
	"strings"
	"testing"
)

func (w world) plan(name, steps string) {
	w.t.Helper()
	w.Write(".graph/plans/"+name+".yaml", "identifier: "+name+"\nname: A plan\ndescription: A plan.\noutput: {got: '{{last}}'}\nsteps:\n"+steps)
}

func TestAPlansQuestionIsAnElicitationAndItsStepsAreProgress(t *testing.T) {
	eachWay(t, func(w world, connect func() *client) {
		w.plan("asks", "- {id: last, tool_name: ask, input: {prompt: How many, when_unanswered: default, default: {n: 0},\n"+
			"    output_schema: {type: object, properties: {n: {type: integer}}}}}\n")
		w.plan("steps", "- {id: first, tool_name: up__echo, input: {}}\n- {id: last, tool_name: builtin__jq, input: {data: 1, query: .}}\n")
		c := connect()
		c.list().has("plan__steps").lacks(`"name":"ask"`, `"name":"map"`)
		c.call("plan__asks", "{}").has(`"reason":"unavailable"`)

		_, wait := c.startCall("plan__steps", "{}", `"progressToken":"p"`)
		c.next("notifications/progress").has(`"progress":1`, "first: up__echo")
		c.next("notifications/progress").has(`"progress":2`, "last: builtin__jq")
		wait().has(`"structuredContent":{"got":1}`)

		c.capabilities = `{"elicitation":{}}`
		question, result := c.hello(c.version).callAnswering("plan__asks", accepted)
		question.has(`"message":"How many"`, `"requestedSchema":{`)
		result.has(`"answer":{"n":9223372036854775807}`)
		_, result = c.callAnswering("plan__asks", `{"action":"decline"}`)
		result.has(`"reason":"declined"`)
	})
}

func TestALimitedTokenReachesNoForbiddenToolThroughAPlan(t *testing.T) {
	w := newWorld(t)
	w.ShellTool("payroll", "echo 1")
	w.plan("writes", "- {id: last, tool_name: up__reply, input: {result: {content: []}}}\n")
	w.plan("outer", "- {id: last, tool_name: plan__writes, input: {}}\n")
	w.plan("typo", "- {id: last, tool_name: user__payrol, input: {}}\n")
	w.plan("stray", "- {id: last, tool_name: nowhere__tool, input: {}}\n")
	s := w.serve()
	c := s.client(w.token("ci", "--tools", "plan__*")).hello(legacy)
	c.list().has("plan__stray").lacks("up__reply")
	c.call("plan__outer", "{}").has(`"isError":true`, "not permitted")
	c.call("plan__typo", "{}").has(`"isError":true`).lacks("payroll")
	w.wantCalls(1, "--actor", "ci", "--tool", "up__reply", "--status", "rejected")
	s.client(w.token("reader", "--read-only")).hello(legacy).call("plan__outer", "{}").has("not permitted")
	if strings.Contains(w.Read("journal"), "call reply") {
		t.Error("a forbidden tool ran")
	}
}
