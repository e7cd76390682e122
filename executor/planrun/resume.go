package planrun

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/events"
	"graph/executor"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// A Run is a recorded run of a plan, with the runs that it went on from.
type Run struct {
	*projections.Recorded
	chain []*projections.Recorded // the oldest first, and this one last
}

// Tool is the name of the run's plan as a tool.
func (r *Run) Tool() string { return r.Request.Request.Tool }

// redactedInput covers the whole chain, since a stand-in that is recorded again is not listed again.
func (r *Run) redactedInput() (paths []string) {
	for _, run := range r.chain {
		paths = append(paths, run.Request.Redacted...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Find reads a run.
func (r *Runner) Find(ctx context.Context, id events.ID) (*Run, error) {
	run := &Run{}
	for next := id; !next.IsZero(); next = run.chain[0].Request.Request.Resumes {
		call, err := r.Queries.Recorded(ctx, next)
		if err != nil {
			return nil, err
		}
		if len(run.chain) > 0 {
			if err := r.checkWon(ctx, next, run.chain[0].Request.ID); err != nil {
				return nil, err
			}
		}
		run.chain = slices.Insert(run.chain, 0, call)
	}
	if len(run.chain) == 0 {
		return nil, fmt.Errorf("%w: %s", projections.ErrNoSuchCall, id)
	}
	if run.Recorded = run.chain[len(run.chain)-1]; !strings.HasPrefix(run.Tool(), plan.Prefix) {
		return nil, fmt.Errorf("%s is a call of %s, not a run of a plan", id, run.Tool())
	}
	return run, nil
}

// checkWon fails if another call than claimant was the first to resume the run.
func (r *Runner) checkWon(ctx context.Context, run, claimant events.ID) error {
	winner, err := r.Queries.Successor(ctx, run)
	if err == nil && winner != nil && winner.Request.ID != claimant {
		return alreadyResumed(run, winner)
	}
	return err
}

func alreadyResumed(run events.ID, by *projections.Recorded) error {
	return fmt.Errorf("run %s has already been resumed, as run %s (%s)", run, by.Request.ID, by.Status())
}

// FindResumable reads a run that can be resumed. It passes over resumes of it that only stopped to ask.
func (r *Runner) FindResumable(ctx context.Context, id events.ID) (*Run, error) {
	for {
		successor, err := r.Queries.Successor(ctx, id)
		if err != nil {
			return nil, err
		}
		if successor == nil {
			break
		}
		var failure Failure
		if successor.Status() != events.StatusError || jsonvalue.Unmarshal(successor.Result, &failure) != nil || failure.Kind != KindUnconfirmed {
			return nil, alreadyResumed(id, successor)
		}
		id = successor.Request.ID
	}
	run, err := r.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	switch request := run.Request.Request; run.Status() {
	case events.StatusOK:
		return nil, fmt.Errorf("run %s has finished, so there is nothing to resume", id)
	case events.StatusRunning, events.StatusUnknown:
		if alive, err := executor.Runs(ctx, r.Conn, request.Process, id); alive || err != nil {
			return nil, fmt.Errorf("run %s is still running, or its process is suspended; stop it first", id)
		}
	}
	if parent := run.Request.Request.Parent; !parent.IsZero() {
		return nil, fmt.Errorf("run %s is a step of call %s; resume that", id, parent)
	}
	return run, nil
}

// A resumption is what a record needs to go on from a run.
type resumption struct {
	from          *Run
	given         Consent
	redactedInput []string
}

// Resume makes a new run that goes on from an earlier one. The members of
// call.Input replace those of the recorded input. given may be empty.
func Resume(ctx context.Context, invoker executor.Invoker, from *Run, call executor.Call, given Consent) (executor.Outcome, Report, error) {
	var input, supplied map[string]jsontext.Value
	if jsonvalue.Unmarshal(from.Input, &input) != nil || input == nil {
		input = map[string]jsontext.Value{}
	}
	_ = jsonvalue.Unmarshal(call.Input, &supplied) // none is supplied
	r := newRecord()
	r.resumption = resumption{from: from, given: given, redactedInput: slices.DeleteFunc(from.redactedInput(), func(path string) bool {
		key, _, _ := strings.Cut(path, ".")
		return supplied[key] != nil
	})}
	maps.Copy(input, supplied)
	call.Tool, call.Input, call.Resumes = from.Tool(), jsonvalue.MustMarshal(input), from.Request.ID
	return newSession(r).start(ctx, invoker, call)
}

// resume runs the plan on the record. When it halts for a redacted value, and the person agrees to
// repeat the calls that gave it, it starts over, with all that has been done so far on the record.
func (e *engine) resume(ctx context.Context) Report {
	r := e.at.record
	err := e.checkWon(ctx, r.from.Request.ID, e.call.ID)
	for _, run := range r.from.chain {
		if err == nil {
			err = e.settleLeftovers(ctx, run)
		}
	}
	if err == nil {
		err = r.load(ctx, e.Queries, r.from.chain)
	}
	if err != nil {
		return Report{Failure: failureOf(err)}
	}
	for {
		report := e.run(ctx, r.redactedInput)
		report.Reused = r.reused
		if report.Failure == nil || !report.Failure.halted || ctx.Err() != nil {
			return report
		}
		if len(r.needed) > 0 && !r.unconfirmed {
			err := e.refresh(ctx)
			if err == nil {
				continue
			}
			report.Failure.Error += "; " + err.Error()
		}
		if r.unconfirmed {
			report.Failure.Kind = KindUnconfirmed
		}
		return report
	}
}

// refresh readies the record for another round, in which the needed calls run again.
func (e *engine) refresh(ctx context.Context) error {
	r := e.at.record
	if r.needed[inputSource] {
		r.unconfirmed = true
		return fmt.Errorf("give it again, as INPUT to plan resume: %s", strings.Join(r.redactedInput, ", "))
	}
	steps := map[string]bool{}
	for key := range r.needed {
		steps[withoutIndexes(key)] = true
	}
	var again []*entry
	for _, call := range r.ordered {
		// A loop's reading calls are repeated together, or each would cost a round.
		if len(call.outcome.Redacted) > 0 && !call.again && (r.needed[call.key] || call.repeatable && steps[withoutIndexes(call.key)]) {
			again = append(again, call)
		}
		call.used = false
	}
	if len(again) == 0 {
		return fmt.Errorf("run the plan afresh with graph plan run %s", e.plan.Identifier)
	}
	doubt := fmt.Sprintf("call of %s at step %s has finished, but only repeating it gives the value that was redacted", again[0].tool, again[0].key)
	if len(again) > 1 {
		doubt += fmt.Sprintf(" (as for %d more)", len(again)-1)
	}
	if _, err := e.at.consent(ctx, e.call.Scope.Person, []Consent{Repeat}, doubt); err != nil {
		return fmt.Errorf("the %w", err)
	}
	for _, call := range again {
		call.again = true
	}
	r.refreshed, r.reused = true, 0
	clear(r.needed)
	return nil
}

// A fence stops a run that has been resumed while it could not answer for
// itself, having been suspended or cut off from the host. It is checked again once a
// call's request is in the log, since a resume that starts later than that sees the call.
type fence struct {
	runner *Runner
	run    events.ID

	mu         sync.Mutex
	passed     time.Time // by the wall clock, since the monotonic one stands still while a machine sleeps
	reconnects uint64
}

func (f *fence) set(r *Runner, run events.ID) {
	f.runner, f.run, f.passed, f.reconnects = r, run, time.Now().Round(0), r.Log.Reconnects()
}

func (f *fence) check(ctx context.Context) error {
	if f.runner == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if reconnects := f.runner.Log.Reconnects(); reconnects != f.reconnects || time.Since(f.passed).Abs() > executor.PingInterval {
		if err := f.runner.checkWon(ctx, f.run, events.ID{}); err != nil {
			return err
		}
		f.reconnects = reconnects
	}
	f.passed = time.Now().Round(0)
	return nil
}
