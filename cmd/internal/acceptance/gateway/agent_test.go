package gateway_test

import (
	"strings"
	"testing"

	"graph/executor/model/modeltest"
)

func TestATokensLimitsHoldInAPlanThatAnAgentCalls(t *testing.T) {
	w := newWorld(t)
	server := modeltest.New(t, modeltest.OpenAI, modeltest.Use("plan__marks", "{}"), modeltest.Say("{}"))
	w.Write(".graph/config.toml", server.Config())
	w.ShellTool("mark", "echo marked >marks; echo {}")
	w.plan("marks", "- {id: last, tool_name: user__mark}\n")
	w.plan("agent", "- {id: last, tool_name: agent, input: {prompt: Mark it, tools: [plan__marks], output_schema: {type: object}}}\n")
	w.serve().client(w.token("ci", "--tools", "plan__*")).hello(legacy).call("plan__agent", "{}")
	if told := server.Last().LastMessage(); !strings.Contains(told, "user__mark is not among the allowed tools (plan__*)") || w.Read("marks") != "" {
		t.Errorf("the agent was told %s", told)
	}
}
