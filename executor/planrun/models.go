package planrun

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/catalog/template"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// solverKey stands for the step in a failure of the solver.
const solverKey = "solver"

// Models does the parts of a plan that need a model. It makes every request and
// tool call through calls, with the given ctx, under step keys that start with
// Step and are the same in every run, so that they can be resumed and replayed.
type Models interface {
	// Ready says why a role can't be asked, if it can't. The empty role stands for any.
	Ready(role string) error
	Judge(ctx context.Context, calls executor.Invoker, judgement Judgement) (Verdict, error)
	// Agent returns {output, iterations, tools_called, final}.
	Agent(ctx context.Context, calls executor.Invoker, task Task) (jsontext.Value, error)
	Solve(ctx context.Context, calls executor.Invoker, problem Problem) (answer string, err error)
}

// A Judgement is the question of an infer gate.
type Judgement struct {
	Step, Question string
	Model          string // empty for the role judge
}

// A Task is an agent step, rendered.
type Task struct {
	Run                         executor.Call // of the plan
	Step, Prompt, System, Model string
	Output                      *plan.Answer
	Tools                       []string // globs; nil for all
	MaxIterations               int
}

// A Problem is what a solver is to answer.
type Problem struct {
	Step, Query, System string
	Data                map[string]jsontext.Value
	// RanOut says which data was empty, if any was.
	RanOut []string
	// Outermost is set where the answer is that of the whole run, and so may be streamed.
	Outermost bool
}

// A conversation keeps stand-ins from a model: once one is in it, no real call follows.
type conversation struct {
	calls executor.Invoker

	mu       sync.Mutex
	withheld []string
	halted   error
}

func (c *conversation) Invoke(ctx context.Context, call executor.Call) (executor.Outcome, error) {
	at := placeOf(ctx)
	c.mu.Lock()
	at.withheld = slices.Clip(c.withheld)
	c.mu.Unlock()
	at.depth++
	at.tolerated = at.tolerated || call.Internal == nil // a tool's failure was a result to the model, so a resume doesn't repeat it
	outcome, err := c.calls.Invoke(at.in(ctx), call)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(outcome.Redacted) > 0 {
		c.withheld = append(c.withheld, at.prefix+call.Step)
	}
	if err != nil {
		c.halted = halt{err}
	} else if outcome.Status == events.StatusCancelled {
		c.halted = halt{toolError{outcome: outcome}}
	}
	return outcome, err
}

func (e *engine) converse(r *reading, talk func(executor.Invoker) error) (*conversation, error) {
	c := &conversation{calls: e.calls, withheld: r.withheld}
	if r.err != nil {
		return c, r.err
	}
	if err := talk(c); c.halted == nil {
		return c, err
	}
	return c, c.halted
}

func (e *engine) judge(ctx context.Context, r *reading, judgement Judgement) (verdict Verdict, err error) {
	_, err = e.converse(r, func(calls executor.Invoker) (err error) {
		verdict, err = e.Models.Judge(ctx, calls, judgement)
		return err
	})
	return verdict, err
}

func (a *active) agent(ctx context.Context, c *plan.Agent) (value, error) {
	r := a.read(a.scope)
	task := Task{
		Run: a.call, Step: a.key, Prompt: r.text(c.Prompt), System: r.text(c.System), Model: r.text(c.Model),
		Output: setting(r, c.Schema), Tools: setting(r, c.Tools), MaxIterations: setting(r, c.MaxIterations),
	}
	var result jsontext.Value
	talked, err := a.converse(r, func(calls executor.Invoker) (err error) {
		result, err = a.Models.Agent(ctx, calls, task)
		return err
	})
	if n := len(talked.withheld); n > 0 {
		return lazily(result, []string{""}, talked.withheld[n-1]), err
	}
	return lazily(result, nil, ""), err
}

// solve goes on after empty data, which is then ranOut. Steps that didn't run count as null.
func (e *engine) solve(ctx context.Context, s *scope, ranOut error) (*string, error) {
	problem := Problem{Step: "(solver)", Data: map[string]jsontext.Value{}, Outermost: e.call.Scope.Parent.IsZero()}
	if ranOut != nil {
		problem.RanOut = []string{ranOut.Error()}
		last := slices.IndexFunc(e.plan.Steps, func(step *plan.Step) bool { return step.ID == s.name })
		for _, step := range e.plan.Steps[last+1:] {
			s = s.with(step.ID, known(nil))
		}
	}
	r := e.read(s)
	empty := func() bool {
		if !errors.Is(r.err, template.ErrEmptyData) {
			return false
		}
		problem.RanOut, r.err = append(problem.RanOut, r.err.Error()), nil
		return true
	}
	solver := e.plan.Solver
	if problem.Query = r.text(solver.Query); empty() {
		problem.Query = e.plan.Description
	}
	problem.System = r.text(solver.System)
	empty()
	for _, key := range slices.Sorted(maps.Keys(solver.Data)) {
		data := r.json(solver.Data[key])
		if empty() {
			data = jsontext.Value("null")
		}
		// The prompt must come out the same in a resume, which loses the order of a redacted result's keys.
		problem.Data[key], _ = jsonvalue.Sorted(data) // r has the error
	}
	var answer string
	_, err := e.converse(r, func(calls executor.Invoker) (err error) {
		answer, err = e.Models.Solve(ctx, calls, problem)
		return err
	})
	if err != nil {
		return nil, &stepError{key: solverKey, cause: err}
	}
	return &answer, nil
}
