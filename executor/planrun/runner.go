// Package planrun runs plans, and resumes and replays their runs from the log.
package planrun

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/catalog/template"
	"graph/events"
	"graph/events/broker"
	"graph/executor"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// A Runner is the [executor.Runner] of plans.
type Runner struct {
	Catalog *catalog.Catalog
	Conn    *broker.Conn
	Log     *events.Log
	Queries *projections.Client
	Models  Models
}

// A Report is what a run has to say besides its result as a tool.
type Report struct {
	Output        jsontext.Value `json:"output"`
	Answer        *string        `json:"answer"`
	StepsExecuted int            `json:"steps_executed"`
	Exit          *Exit          `json:"exit"`
	// Failure is set if the run ended in neither its finish nor an exit.
	Failure *Failure `json:"-"`
	// Reused counts the calls that were answered from an earlier run.
	Reused int `json:"-"`
}

// A session is the outermost run with all the plans that it calls.
type session struct {
	record  *record // nil unless calls are answered from an earlier run
	fence   fence
	asking  chan struct{} // holds a token while a question is open
	checked sync.Map      // plan → struct{}
	report  Report
}

func newSession(r *record) *session {
	return &session{record: r, asking: make(chan struct{}, 1)}
}

// A place is where in a session a call is made. It travels in the context, so
// that it reaches a called plan through the executor.
type place struct {
	*session
	prefix string // the key of the call that runs this plan, and a slash; empty in the outermost
	depth  int
	// tolerated is set under on_error: skip, where a failure is a result like any other.
	tolerated bool
	// withheld are the sources of the redacted values that went into the call's input.
	withheld []string
}

type placeKey struct{}

func placeOf(ctx context.Context) place {
	p, _ := ctx.Value(placeKey{}).(place)
	return p
}

func (p place) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, placeKey{}, p)
}

// Start makes the call of a plan, and reports on its run.
func Start(ctx context.Context, invoker executor.Invoker, call executor.Call) (executor.Outcome, Report, error) {
	return newSession(nil).start(ctx, invoker, call)
}

func (s *session) start(ctx context.Context, invoker executor.Invoker, call executor.Call) (executor.Outcome, Report, error) {
	outcome, err := invoker.Invoke(place{session: s}.in(ctx), call)
	return outcome, s.report, err
}

// Run implements [executor.Runner].
func (r *Runner) Run(ctx context.Context, tool *catalog.Definition, call executor.Call, children executor.Invoker) executor.Result {
	at := placeOf(ctx)
	if at.session == nil {
		at.session = newSession(nil)
		ctx = at.in(ctx)
	}
	e := r.newEngine(at, plan.Of(tool), call, children)
	if at.prefix != "" {
		return e.result(ctx, e.run(ctx, nil))
	}
	at.fence.set(r, call.ID)
	var report Report
	if at.record == nil {
		report = e.run(ctx, nil)
	} else {
		report = e.resume(ctx)
	}
	at.report = report
	return e.result(ctx, report)
}

func (e *engine) preflight(ctx context.Context) error {
	if _, done := e.at.checked.Load(e.plan); done {
		return nil
	}
	found := plan.Checker{Catalog: e.Catalog, Lookup: e.call.Scope.Grant.Lookup}.Check(ctx, e.plan)
	if len(found.Problems) > 0 {
		return plan.Summary(found.Problems)
	}
	if r := e.at.record; r == nil || r.replanned { // an earlier run's record may hold every reply
		for _, use := range found.Models {
			if use.Prompt && e.call.Scope.Queue != "" {
				continue
			}
			if err := e.Models.Ready(use.Role); err != nil {
				return fmt.Errorf("%s needs a model, so no step has run: %w", use.By, err)
			}
		}
	}
	e.at.checked.Store(e.plan, struct{}{})
	return nil
}

// run runs the plan once. redacted are the paths in the input that hold stand-ins.
func (e *engine) run(ctx context.Context, redacted []string) (report Report) {
	e.steps.Store(0)
	top := &scope{name: "input", value: lazily(e.call.Input, redacted, inputSource)}
	err := e.preflight(ctx)
	if err == nil {
		top, err = e.list(ctx, e.plan.Steps, top, position{depth: e.at.depth})
	}
	switch {
	case e.plan.Solver != nil && (err == nil || errors.Is(err, template.ErrEmptyData)):
		report.Answer, err = e.solve(ctx, top, err)
	case e.plan.Output != nil && err == nil:
		if report.Output, err = e.deliver(e.plan.Output, top); err != nil {
			err = &stepError{key: "output", cause: err}
		}
	}
	report.StepsExecuted = int(e.steps.Load())
	if exit, fired := errors.AsType[*Exit](err); fired {
		report.Exit, report.Output = exit, exit.output
	} else if err != nil {
		report.Failure = failureOf(err)
	}
	return report
}

// result is the report as the plan's caller gets it.
func (e *engine) result(ctx context.Context, report Report) executor.Result {
	status, exit := events.StatusOK, report.Exit
	if exit != nil && exit.Status == "error" || report.Failure != nil {
		status = events.StatusError
	}
	var value any
	switch {
	case report.Failure != nil:
		// A called plan that was halted has not failed, and a resume goes back into it.
		if value = report.Failure; ctx.Err() != nil || report.Failure.halted && e.at.prefix != "" {
			status = events.StatusCancelled
		}
	case exit != nil && e.plan.Version == 1:
		value = struct {
			Exited  bool           `json:"exited"`
			Status  string         `json:"status"`
			Message string         `json:"message"`
			Output  jsontext.Value `json:"output,omitzero"`
		}{true, exit.Status, exit.Message, exit.output}
	case status == events.StatusError:
		value = Failure{Error: exit.Error(), Kind: kindAssertion, Step: exit.Step}
	case report.Output != nil:
		return executor.OK(report.Output)
	case report.Answer != nil:
		value = struct {
			Answer string `json:"answer"`
		}{*report.Answer}
	default:
		value = struct {
			OK            bool `json:"ok"`
			StepsExecuted int  `json:"steps_executed"`
		}{true, report.StepsExecuted}
	}
	return executor.Result{Status: status, Value: jsonvalue.MustMarshal(value)}
}
