package planrun

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/events"
	"graph/executor"
)

// Attempts runs one plan after another inside a call, for a planner that mends its plan. A call that
// an earlier attempt has finished is answered from the record, whatever its step is called now.
type Attempts struct {
	runner   *Runner
	call     executor.Call
	children executor.Invoker
	record   *record
}

// Attempts starts with nothing on record. Each plan gets the call's input as its own.
func (r *Runner) Attempts(call executor.Call, children executor.Invoker) *Attempts {
	rec := newRecord()
	rec.replanned = true
	return &Attempts{runner: r, call: call, children: children, record: rec}
}

// Run reports a failure as mendable unless the run was stopped, the solver itself failed, or a writing call is in doubt.
func (a *Attempts) Run(ctx context.Context, p *plan.Plan) (report Report, mendable bool) {
	for _, e := range a.record.ordered {
		e.used = false
	}
	at, outer := place{session: newSession(a.record)}, placeOf(ctx)
	if outer.session != nil {
		at.asking, at.depth = outer.asking, outer.depth
	}
	report = a.runner.newEngine(at, p, a.call, a.children).run(at.in(ctx), nil)
	failure := report.Failure
	return report, failure != nil && !failure.halted && failure.Step != solverKey && !slices.ContainsFunc(a.record.ordered, (*entry).inDoubt)
}

// A Finished is a call that an attempt has ended ok.
type Finished struct {
	Step   string         `json:"step"`
	Tool   string         `json:"tool"`
	Result jsontext.Value `json:"result"`
}

// Finished lists the calls of catalog tools that won't be made again.
func (a *Attempts) Finished() (calls []Finished) {
	for _, e := range a.record.ordered {
		if e.outcome.Status == events.StatusOK && e.outcome.Tool != nil && e.outcome.Tool.Source != "" {
			calls = append(calls, Finished{Step: e.key, Tool: e.tool, Result: e.outcome.Value})
		}
	}
	return calls
}

// stands reports whether a failure is given again in place of a second run, which only a person may ask of a writing tool.
func (r *record) stands(e *entry) bool {
	return r.replanned && e.outcome.Status == events.StatusError && !e.repeatable && !e.isPlan()
}

// rewritten turns down a step that has written and comes back with other input, as when a planner rewords it in passing.
func (r *record) rewritten(call executor.Call, earlier *entry) error {
	if !r.replanned || call.Internal != nil || earlier == nil || !earlier.wrote() {
		return nil
	}
	return errors.New("it has already finished with other input, and its tool may write, so it was not run again; " +
		"restore its input, or give the step a new id if a second call is meant")
}

// contentOf keys a call by what it does. A planner may rename a step without changing that.
func (r *record) contentOf(key, tool string, input jsontext.Value) string {
	if r.replanned {
		key = ""
	}
	return contentKey(key, tool, input)
}
