package cli

import (
	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/executor"
)

// person is whoever ran this command, as calls see them.
func (inv *invocation) person() executor.Person {
	if inv.getenv("GRAPH_EVENTS") != "jsonl" {
		return executor.Person{
			Progress: func(call executor.Call, p executor.Progress) {
				inv.console.ToolProgress(call.Tool, p.Done, p.Total, p.Message)
			},
			Finished: func(executor.Call, executor.Outcome) { inv.console.ClearProgress() },
		}
	}
	return executor.Person{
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
