package planrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/events"
	"graph/executor"
)

// A Comparison is how today's plan fares on a run's recorded results.
type Comparison struct {
	// Difference is the first one, or nil if the outcome is the same.
	Difference *Difference `json:"difference"`
	// InterruptedAt is the step at which the record ends, if the run was cut short.
	InterruptedAt string `json:"interrupted_at,omitzero"`
	Report
}

// A Difference is a step that does something else than it did.
type Difference struct {
	Step     string         `json:"step"`
	Message  string         `json:"message"`
	Recorded jsontext.Value `json:"recorded"`
	Replayed jsontext.Value `json:"replayed"`
}

// A replay is the part of a record that makes no calls. Its loops run one item at a time.
type replay struct {
	Comparison
	runner      *Runner
	interrupted bool
	// resumed is set if the record spans several runs, between which the plan may have changed.
	resumed bool
}

var errOffRecord = errors.New("the record has no result for this call")

// Replay runs today's plan on a run's recorded results. It calls no tool and records nothing.
func (r *Runner) Replay(ctx context.Context, run *Run) (Comparison, error) {
	if run.Status() == events.StatusRejected {
		return Comparison{}, fmt.Errorf("run %s was rejected before its first step, so there is nothing to replay", run.Request.ID)
	}
	rec := newRecord()
	rp := &replay{runner: r, interrupted: run.Status() != events.StatusOK && run.Status() != events.StatusError}
	rec.replay, rp.resumed = rp, len(run.chain) > 1
	if err := rec.load(ctx, r.Queries, run.chain); err != nil {
		return Comparison{}, err
	}
	ctx = place{session: newSession(rec)}.in(ctx)
	result, report, err := rp.run(ctx, executor.Call{Tool: run.Tool(), Input: run.Input}, run.redactedInput())
	rp.Report = report
	switch {
	case err != nil:
		return Comparison{}, err
	case ctx.Err() != nil:
		return Comparison{}, context.Cause(ctx)
	case rp.Difference != nil, rp.InterruptedAt != "":
	case report.Failure != nil && report.Failure.halted:
		return Comparison{}, fmt.Errorf("the run can't be replayed: %s", report.Failure.Error)
	default:
		rp.compareOutcome(rec, run, result)
	}
	return rp.Comparison, nil
}

func (rp *replay) run(ctx context.Context, call executor.Call, redacted []string) (executor.Result, Report, error) {
	tool, err := rp.runner.Catalog.Local().Lookup(ctx, call.Tool)
	if err != nil {
		return executor.Result{}, Report{}, err
	}
	prepared := tool.Prepare(call.Input)
	if len(prepared.Problems) > 0 && len(redacted) == 0 { // a stand-in need not fit the schema
		return executor.Failed(fmt.Errorf("%w: %s", executor.ErrInvalidInput, strings.Join(prepared.Problems, "; "))), Report{}, nil
	}
	e := rp.runner.newEngine(placeOf(ctx), plan.Of(tool), executor.Call{Tool: call.Tool, Input: prepared.Input}, rp)
	if err := e.preflight(ctx); err != nil {
		return executor.Result{}, Report{}, err
	}
	report := e.run(ctx, redacted)
	return e.result(ctx, report), report, nil
}

// Invoke replays a called plan.
func (rp *replay) Invoke(ctx context.Context, call executor.Call) (outcome executor.Outcome, err error) {
	var redacted []string
	if len(placeOf(ctx).withheld) > 0 {
		redacted = []string{""}
	}
	outcome.Result, _, err = rp.run(ctx, call, redacted)
	return outcome, err
}

func (rp *replay) answer(ctx context.Context, next executor.Invoker, call executor.Call, same, other *entry) (executor.Outcome, error) {
	key := placeOf(ctx).prefix + call.Step
	switch {
	case strings.HasPrefix(call.Tool, plan.Prefix):
		outcome, err := next.Invoke(ctx, call)
		if earlier := cmp.Or(same, other); earlier != nil && len(earlier.outcome.Redacted) > 0 {
			outcome.Redacted = []string{""}
		}
		return outcome, err
	case same != nil && (same.outcome.Status == events.StatusOK || same.failed()):
		return same.outcome, nil
	case same != nil, other == nil && rp.interrupted:
		rp.InterruptedAt = key
	case other != nil:
		rp.Difference = &Difference{Step: key, Message: "it calls " + call.Tool + " with other input", Recorded: other.input, Replayed: call.Input}
	default:
		rp.Difference = &Difference{Step: key, Message: "it calls " + call.Tool + ", which the run did not call there", Replayed: call.Input}
	}
	return executor.Outcome{}, errOffRecord
}

// compareOutcome counts a writing call that is no longer made as part of the outcome.
func (rp *replay) compareOutcome(rec *record, run *Run, result executor.Result) {
	same := rp.interrupted && result.Status == events.StatusOK ||
		(rp.interrupted || result.Status == run.Status()) && entryOf(run.Recorded).hasResult(result.Value)
	step := "output"
	if rp.Exit != nil {
		step = rp.Exit.Step
	} else if rp.Failure != nil {
		step = rp.Failure.Step
	}
	loop, _, _ := strings.Cut(step, "/")
	for _, call := range rec.ordered {
		// A loop's later items may have been running when the plan ended.
		dropped := !call.used && !call.isPlan() && call.outcome.Status == events.StatusOK && !strings.HasPrefix(call.key, loop+"/")
		if dropped && !rp.resumed && (same && !call.repeatable || !same && step == "output") {
			rp.Difference = &Difference{Step: call.key, Message: "it no longer calls " + call.tool, Recorded: call.input}
			return
		}
	}
	if !same {
		message := fmt.Sprintf("the run ended as %s, and now ends as %s", run.Status(), result.Status)
		if result.Status == run.Status() {
			message = "the result is another"
		}
		rp.Difference = &Difference{Step: step, Message: message, Recorded: run.Result, Replayed: result.Value}
	}
}

func (e *entry) hasResult(result jsontext.Value) bool {
	return alike(decode(e.outcome.Value, e.outcome.Redacted, ""), decode(result, nil, ""))
}
