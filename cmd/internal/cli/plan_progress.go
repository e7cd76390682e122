package cli

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"graph/events"
	"graph/executor"
)

// stepEvent is a step's line under GRAPH_EVENTS=jsonl.
func (inv *invocation) stepEvent(step executor.StepReport) {
	line := struct {
		Event   string `json:"event"`
		Plan    string `json:"plan"`
		Step    string `json:"step"`
		Tool    string `json:"tool"`
		Done    int    `json:"done,omitzero"`
		Total   int    `json:"total,omitzero"`
		MS      *int64 `json:"ms,omitzero"`
		IsError *bool  `json:"is_error,omitzero"`
	}{Event: "step_started", Plan: step.Plan, Step: step.Key, Tool: step.Tool, Done: step.Done, Total: step.Total}
	if step.Total > 0 {
		line.Event = "step_progress"
	} else if step.Status.Ended() {
		line.Event, line.MS, line.IsError = "step_finished", new(step.Duration.Milliseconds()), new(step.Status != events.StatusOK)
	}
	inv.console.Event(line)
}

// A stepDisplay shows a person the outermost plan's steps: a line for each that has finished, and a bar for a loop.
type stepDisplay struct {
	inv *invocation

	mu    sync.Mutex // also held while a question is open, so that nothing is drawn over it
	drawn time.Time
}

func (d *stepDisplay) show(step executor.StepReport) {
	const frame = 50 * time.Millisecond
	if step.Depth > 0 || !d.mu.TryLock() {
		return
	}
	defer d.mu.Unlock()
	label, console := step.Key+" "+step.Tool, d.inv.console
	switch {
	case step.Status.Ended():
		mark := map[events.Status]string{events.StatusOK: "✓"}[step.Status]
		console.Hintf("%s %s  %s", cmp.Or(mark, "✗"), label, step.Duration.Round(time.Millisecond))
	case step.Total == 0:
		console.ToolProgress(label, 0, 0, "…")
	case time.Since(d.drawn) > frame:
		d.drawn = time.Now()
		console.ToolProgress(label, float64(step.Done), float64(step.Total), fmt.Sprintf("%d/%d", step.Done, step.Total))
	}
}

// unlessAsking draws only if no question is open.
func (d *stepDisplay) unlessAsking(draw func()) {
	if d.mu.TryLock() {
		defer d.mu.Unlock()
		draw()
	}
}
