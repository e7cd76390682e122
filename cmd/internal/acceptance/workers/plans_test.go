package workers

import (
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
)

const spreadPlan = `
version: 2
identifier: spread
name: Spread
description: Calls a tool for each item.
steps:
  - id: each
    tool_name: map
    input:
      over: [1, 2, 3, 4, 5, 6]
      concurrency: 4
      do: {tool_name: user__TOOL, input: {n: "{{item}}"}}
finish:
  output: {done: true}
`

func TestAPlanQueuesItsLeavesAndKeepsTheirSecrets(t *testing.T) {
	w := graphtest.New(t)
	vaultTool(w)
	w.ShellTool("leak", `echo "{\"text\": \"issued-$(echo 77e0c41f2a)\"}"`)
	w.Write(".graph/plans/outer.yaml", `
version: 2
identifier: outer
name: Outer
description: Passes a secret on.
steps:
  - {id: first, tool_name: user__vault, input: {pin: "1"}}
  - {id: unasked, tool_name: user__leak, input: {}}
  - {id: second, tool_name: user__vault, input: {pin: "2", note: "{{first.api_key}}"}}
  - {id: inner, tool_name: plan__spread, input: {}}
finish:
  output: {saw: "{{second.saw}}"}
`)
	noteTool(w)
	w.Write(".graph/plans/spread.yaml", strings.Replace(spreadPlan, "TOOL", "note", 1))
	startWorker(w, "--queue", "q")
	w.Graph("plan", "run", "outer", "--queue", "q").Prints("2 " + issued)
	for _, call := range w.Calls() {
		if onWorker, isPlan := call.Worker != nil, strings.HasPrefix(call.Tool, "plan__"); onWorker == isPlan {
			t.Errorf("%s ran on a worker: %t", call.Tool, onWorker)
		}
	}
	wantNotes(t, w, 6)
	if found := w.Recorded(issued); found != nil {
		t.Errorf("recorded: %q", found)
	}
	w.Graph("call", "submit", "plan__spread", "--queue", "q", "--wait").Prints(`"done": true`)
}

func TestAResumeRepeatsNothingThatAKilledRunLeftWithWorkers(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	w.Write(".graph/plans/spread.yaml", strings.Replace(spreadPlan, "TOOL", "gate", 1))
	startWorker(w, "--queue", "q", "--concurrency", "2")
	run := w.Start("plan", "run", "spread", "--queue", "q")
	w.WaitFor("two calls to run and two to wait", func() bool { return len(gate.Runs()) == 2 && len(w.Calls("--status", "queued")) == 2 })
	run.Signal(syscall.SIGKILL)
	run.Wait()

	resumed := w.Start("plan", "resume", w.Calls("--tool", "plan__spread")[0].ID.String())
	w.WaitFor("the queued calls to be withdrawn", func() bool { return len(w.Calls("--status", "cancelled")) == 2 })
	gate.Open()
	resumed.Wait().Exits(0)
	wantRuns(t, gate, 6)
	for _, call := range w.Calls("--tool", "user__gate") {
		if call.Status == events.StatusOK && call.Worker == nil {
			t.Errorf("call %s did not run on a worker", call.ID)
		}
	}
}

func TestInterruptingAPlanCancelsItsQueuedCalls(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	w.Write(".graph/plans/spread.yaml", strings.Replace(spreadPlan, "TOOL", "gate", 1))
	startWorker(w, "--queue", "q", "--concurrency", "1")
	run := w.Start("plan", "run", "spread", "--queue", "q")
	gate.WaitRuns(1)
	run.Signal(syscall.SIGINT)
	run.Wait().Exits(1)
	for _, call := range w.Calls() {
		if call.Status != events.StatusCancelled {
			t.Errorf("%s is %s", call.Tool, call.Status)
		}
	}
}
