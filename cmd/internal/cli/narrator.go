package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/executor"
	"graph/projections/usage"
)

// A narrator shows what models are doing. Only a terminal gets text as it comes:
// a pipe gets the answer once it is whole, and never the half of one that broke off.
type narrator struct {
	console          *ui.Console
	live, showsWaits bool

	mu sync.Mutex
	// shown is the text of the latest reply that was streamed.
	shown   strings.Builder
	midLine bool
	steps   int
}

// reportRetry is all that most commands say of models.
func (inv *invocation) reportRetry(r executor.ModelReport) {
	switch {
	case r.Retry == "":
	case inv.getenv("GRAPH_EVENTS") == "jsonl":
		inv.console.Event(struct {
			Event  string `json:"event"`
			Reason string `json:"reason"`
		}{"model_retried", r.Retry})
	default:
		inv.console.Warn(r.Retry)
	}
}

// narrate has the scope's person see replies as they come.
func (inv *invocation) narrate(scope *executor.Scope) *narrator {
	n := &narrator{console: inv.console, live: inv.console.Out.IsTerminal() && !inv.asJSON, showsWaits: inv.getenv("GRAPH_EVENTS") != "jsonl"}
	scope.Person.Model = func(r executor.ModelReport) {
		n.report(r)
		inv.reportRetry(r)
	}
	if showStep := scope.Person.Step; showStep != nil {
		scope.Person.Step = func(r executor.StepReport) {
			n.noteStep(r)
			showStep(r)
		}
	}
	return n
}

// noteStep counts the running steps of plans, whose own display must not be drawn over.
func (n *narrator) noteStep(r executor.StepReport) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.Status != events.StatusRunning {
		n.steps--
	} else if r.Total == 0 {
		n.steps++
	}
}

func (n *narrator) report(r executor.ModelReport) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if r.Text != "" {
		if n.live {
			n.console.ClearProgress()
			n.shown.WriteString(r.Text)
			n.midLine = !strings.HasSuffix(r.Text, "\n")
			_, _ = fmt.Fprint(n.console.Out, ui.Safe(r.Text)) // the answer is on record either way
		}
		return
	}
	if n.midLine {
		n.midLine = false
		_, _ = fmt.Fprintln(n.console.Out)
	}
	if !r.Done {
		n.shown.Reset()
	}
	switch {
	case n.steps > 0 || !n.showsWaits:
	case r.Done:
		n.console.ClearProgress()
	case r.Waiting != "":
		n.console.Waiting("Asking the " + r.Waiting + " model…")
	}
}

// answer prints an answer, unless it has just been streamed.
func (n *narrator) answer(text string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.shown.String() == text {
		return nil
	}
	return n.console.Out.Document(text)
}

// mentionUsage tells a person what the models inside a call have cost.
func (inv *invocation) mentionUsage(ctx context.Context, runtime *app.Runtime, call events.ID) {
	if !inv.console.Err.IsTerminal() {
		return
	}
	if total, err := runtime.Queries.Usage(ctx, call); err == nil && total.Calls > 0 {
		inv.console.Hintf("%s", showUsage(total.Sum))
	}
}

func showUsage(sum usage.Sum) string {
	text := fmt.Sprintf("%d tokens in, %d out", sum.Input+sum.CacheRead+sum.CacheWrite, sum.Output)
	if sum.CostUSD != nil {
		text += fmt.Sprintf(", $%.4f", *sum.CostUSD)
	}
	return text
}
