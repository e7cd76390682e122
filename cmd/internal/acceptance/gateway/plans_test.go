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

func TestAQuestionIsPutAsAFormThatMCPAllows(t *testing.T) {
	w := newWorld(t)
	for name, properties := range map[string]string{
		"choose": ", properties: {size: {enum: [1, large], default: 1}, id: {type: string, format: uuid, minLength: 2}, day: {type: string, format: date}}",
		"agree":  "",
		"login":  ", properties: {word: {type: string, format: password}}",
	} {
		w.plan(name, "- {id: last, tool_name: ask, input: {prompt: Well, output_schema: {type: object"+properties+"}}}\n")
	}
	c := w.stdio("--dir", ".")
	c.capabilities = `{"elicitation":{}}`
	question, result := c.hello(legacy).callAnswering("plan__choose", `{"action":"accept","content":{"size":"1"}}`)
	question.has(`"size":{"type":"string","default":"1","enum":["1","large"]}`, `"id":{"type":"string","minLength":2}`, `"format":"date"`)
	result.has(`"answer":{"size":1}`)
	question, result = c.callAnswering("plan__agree", `{"action":"accept"}`)
	question.has(`"requestedSchema":{"type":"object","properties":{}}`)
	result.has(`"answer":{},"answered":true`)
	c.call("plan__login", "{}").has(`"isError":true`, "word is a secret")
}

func TestALostConnectionCancelsNoCallOfASession(t *testing.T) {
	w := newWorld(t)
	gate := w.GateTool("slow")
	w.plan("goes_on", "- {id: first, tool_name: ask, input: {prompt: Well, when_unanswered: default, default: {}, output_schema: {type: object}}}\n"+
		"- {id: last, tool_name: user__slow, input: {}}\n")
	s := w.serve()
	for i, token := range []string{w.token("ci"), rootToken} {
		c := s.client(token)
		c.capabilities = `{"elicitation":{}}`
		c.hello(legacy).startCall("plan__goes_on", "{}")
		c.next("elicitation/create")
		c.hangUp("plan__goes_on")
		gate.WaitRuns(i + 1) // so the gateway has noticed, and given up the question
	}
	w.Graph("token", "revoke", "ci")
	w.waitCall("--tool", "plan__goes_on", "--status", "cancelled")
	gate.Open()
	w.waitCall("--tool", "plan__goes_on", "--status", "ok")
}
