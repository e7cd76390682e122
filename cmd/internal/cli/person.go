package cli

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/executor"
)

// person is whoever ran this command, as calls see them.
func (inv *invocation) person() executor.Person {
	display := &stepDisplay{inv: inv}
	var person executor.Person
	if inv.getenv("GRAPH_EVENTS") == "jsonl" {
		person = inv.program()
	} else if inv.console.Err.IsTerminal() {
		person.Step = display.show
		person.Progress = func(call executor.Call, p executor.Progress) {
			display.unlessAsking(func() { inv.console.ToolProgress(call.Tool, p.Done, p.Total, p.Message) })
		}
		person.Finished = func(call executor.Call, _ executor.Outcome) {
			if call.Scope.Parent.IsZero() {
				inv.console.ClearProgress()
			}
		}
	}
	person.Model = inv.reportRetry
	if inv.keyboard() != nil {
		person.Ask = func(ctx context.Context, question executor.Question) (jsontext.Value, error) {
			display.mu.Lock()
			defer display.mu.Unlock()
			return inv.askOnTerminal(ctx, question)
		}
	}
	return person
}

// program is a person who reads progress as JSON lines.
func (inv *invocation) program() executor.Person {
	return executor.Person{
		Step: inv.stepEvent,
		Started: func(call executor.Call) {
			inv.console.Event(struct {
				Event string         `json:"event"`
				Tool  string         `json:"tool"`
				Args  jsontext.Value `json:"args"`
			}{"tool_started", call.Tool, call.Input})
		},
		Finished: func(call executor.Call, outcome executor.Outcome) {
			inv.console.Event(struct {
				Event   string `json:"event"`
				Tool    string `json:"tool"`
				MS      int64  `json:"ms"`
				IsError bool   `json:"is_error"`
			}{"tool_finished", call.Tool, outcome.Duration.Milliseconds(), outcome.Status != events.StatusOK})
		},
	}
}
