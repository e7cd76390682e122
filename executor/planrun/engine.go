package planrun

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/events"
	"graph/executor"
)

// An engine runs one plan for one call.
type engine struct {
	*Runner
	at    place
	plan  *plan.Plan
	call  executor.Call
	calls executor.Invoker
	steps atomic.Int64
}

func (r *Runner) newEngine(at place, p *plan.Plan, call executor.Call, children executor.Invoker) *engine {
	var calls executor.Invoker = live{children}
	if at.record != nil {
		calls = recorded{next: calls, person: call.Scope.Person}
	}
	return &engine{Runner: r, at: at, plan: p, call: call, calls: calls}
}

// live makes real calls, and lets a called plan know its place.
type live struct{ children executor.Invoker }

func (l live) Invoke(ctx context.Context, call executor.Call) (executor.Outcome, error) {
	at := placeOf(ctx)
	if err := at.fence.check(ctx); err != nil {
		return executor.Outcome{}, err
	}
	call.Proceed = at.fence.check
	at.prefix += call.Step + "/"
	return l.children.Invoke(at.in(ctx), call)
}

// A position is a step's place in its own plan.
type position struct {
	key   string
	item  *int // of the innermost loop
	depth int
}

func (p position) below(part string) position {
	if p.key != "" && part != "" {
		p.key += "/"
	}
	p.key += part
	return p
}

// list runs steps in order. The scope that it returns has their results, the last one first.
func (e *engine) list(ctx context.Context, steps plan.Body, s *scope, pos position) (*scope, error) {
	for _, step := range steps {
		result, err := e.step(ctx, step, s, pos.below(step.ID))
		if err != nil {
			return s, err
		}
		s = s.with(step.ID, result)
	}
	return s, nil
}

func (e *engine) body(ctx context.Context, body plan.Body, s *scope, pos position) (value, error) {
	pos.depth++
	s, err := e.list(ctx, body, s, pos)
	return s.value, err
}

// An active step is one that is running.
type active struct {
	*engine
	position
	scope *scope
	// finished becomes the event of a control step.
	finished events.Step
}

func (e *engine) step(ctx context.Context, step *plan.Step, s *scope, pos position) (result value, err error) {
	if ctx.Err() != nil {
		return nil, &stepError{key: pos.key, tool: step.Tool, item: pos.item, cause: halt{context.Cause(ctx)}}
	}
	e.steps.Add(1)
	a := &active{engine: e, position: pos, scope: s, finished: events.Step{Call: e.call.ID, Key: pos.key, Control: step.Tool}}
	started := time.Now()
	a.tell(executor.StepReport{Status: events.StatusRunning})
	if step.Control == nil {
		result, err = a.tool(ctx, step)
	} else {
		result, err = a.recordedControl(ctx, step.Control, started)
	}
	a.tell(executor.StepReport{Status: statusOf(ctx, err), Duration: time.Since(started)})
	return result, blame(err, pos, step.Tool)
}

// blame names a step in an error that names none yet.
func blame(err error, pos position, tool string) error {
	_, named := errors.AsType[*stepError](err)
	if _, exited := errors.AsType[*Exit](err); err == nil || named || exited {
		return err
	}
	return &stepError{key: pos.key, tool: tool, item: pos.item, cause: err}
}

func statusOf(ctx context.Context, err error) events.Status {
	switch exit, exited := errors.AsType[*Exit](err); {
	case err == nil, exited && exit.Status != "error":
		return events.StatusOK
	case ctx.Err() != nil:
		return events.StatusCancelled
	default:
		return events.StatusError
	}
}

func (a *active) tell(report executor.StepReport) {
	if tell := a.call.Scope.Person.Step; tell != nil {
		report.Key, report.Plan, report.Tool, report.Depth = a.at.prefix+a.key, a.plan.Identifier, a.finished.Control, a.depth
		tell(report)
	}
}

func (a *active) recordedControl(ctx context.Context, control plan.Control, started time.Time) (value, error) {
	id := events.IDAt(started)
	result, err := a.control(ctx, control)
	if a.call.ID.IsZero() { // a replay records nothing
		return result, err
	}
	a.finished.Status, a.finished.DurationUS = statusOf(ctx, err), time.Since(started).Microseconds()
	draft := events.Draft{Event: events.Event{ID: id, Kind: events.StepFinished, Step: &a.finished}, Secrets: a.call.Scope.Secrets}
	if unrecorded := a.Log.Append(context.WithoutCancel(ctx), draft); unrecorded != nil && err == nil {
		err = halt{unrecorded}
	}
	return result, err
}

func (a *active) tool(ctx context.Context, step *plan.Step) (value, error) {
	r := a.read(a.scope)
	input := r.json(step.Input)
	if r.err != nil {
		return nil, r.err
	}
	return a.invoke(ctx, executor.Call{Tool: step.Tool, Input: input, Step: a.key}, r)
}

// invoke makes a call whose input came from r.
func (a *active) invoke(ctx context.Context, call executor.Call, r *reading) (value, error) {
	at := placeOf(ctx)
	at.withheld, at.depth = r.withheld, a.depth+1
	outcome, err := a.calls.Invoke(at.in(ctx), call)
	key := at.prefix + call.Step
	switch {
	case err != nil:
		return nil, halt{err}
	case outcome.Status == events.StatusOK:
		return lazily(outcome.Value, outcome.Redacted, key), nil
	case outcome.Status == events.StatusCancelled:
		return nil, halt{toolError{outcome, key}}
	default:
		return nil, toolError{outcome, key}
	}
}

// real returns r's error, or halts if r has read a value that is only a stand-in.
func (e *engine) real(r *reading) error {
	if len(r.withheld) > 0 {
		return halt{e.at.record.need(r.withheld)}
	}
	return r.err
}

// deliver renders what leaves the plan. A replay only compares that, so there a stand-in will do.
func (e *engine) deliver(expr *plan.Expr, s *scope) (jsontext.Value, error) {
	r := e.read(s)
	rendered := r.json(expr)
	if e.call.ID.IsZero() {
		return rendered, r.err
	}
	return rendered, e.real(r)
}

func setting[T any](r *reading, f plan.Field[T]) T {
	if f.Expr == nil {
		return f.Value
	}
	var parsed T
	read := r.decoded
	if _, isOver := any(parsed).([]any); isOver {
		read = r.shared
	}
	if tree := read(f.Expr); r.err == nil {
		var err error
		if parsed, err = f.Parse(tree); err != nil {
			r.err = fmt.Errorf("%s %w", f.Key, err)
		}
	}
	return parsed
}
