package planrun

import (
	"context"
	"fmt"
	"sync"

	"graph/catalog/plan"
)

func (a *active) control(ctx context.Context, control plan.Control) (value, error) {
	switch c := control.(type) {
	case *plan.Exit:
		return a.exit(ctx, c)
	case *plan.Decide:
		return a.decide(ctx, c)
	case *plan.Filter:
		return a.filter(ctx, c)
	case *plan.Map:
		return a.mapItems(ctx, c)
	case *plan.Reduce:
		return a.reduce(ctx, c)
	case *plan.Ask:
		return a.ask(ctx, c)
	case *plan.Agent:
		return a.agent(ctx, c)
	}
	return nil, fmt.Errorf("unknown control step %T", control)
}

// A Verdict is the outcome of a gate. Only a model gives a reason.
type Verdict struct {
	Verdict bool   `json:"verdict"`
	Reason  string `json:"reason"`
}

func (v Verdict) reason() any {
	if v.Reason == "" {
		return nil
	}
	return v.Reason
}

func (e *engine) gate(ctx context.Context, gate *plan.Gate, s *scope, key string) (Verdict, error) {
	r := e.read(s)
	if gate.Infer != nil {
		return e.judge(ctx, r, Judgement{Step: key, Question: r.text(gate.Infer), Model: r.text(gate.Model)})
	}
	op := setting(r, gate.Op)
	var left, right any
	if op.Unary() {
		left = r.shared(gate.Value)
	} else {
		left, right = r.whole(gate.Value), r.whole(gate.To)
	}
	if err := e.real(r); err != nil {
		return Verdict{}, err
	}
	holds, err := op.Holds(left, right)
	return Verdict{Verdict: holds}, err
}

func (a *active) exit(ctx context.Context, c *plan.Exit) (_ value, err error) {
	verdict := Verdict{Verdict: true}
	if c.Gate != nil {
		if verdict, err = a.gate(ctx, c.Gate, a.scope, a.key); err != nil {
			return nil, err
		}
	}
	if a.finished.Verdict = &verdict.Verdict; !verdict.Verdict {
		return known(map[string]any{"passed": true, "verdict": false, "reason": verdict.reason()}), nil
	}
	r := a.read(a.scope)
	exit := &Exit{Status: setting(r, c.Status), Message: r.text(c.Message), Reason: verdict.Reason, Step: a.key}
	if err := a.real(r); err != nil {
		return nil, err
	}
	if exit.output, err = a.deliver(c.Output, a.scope); err != nil {
		return nil, err
	}
	return nil, exit
}

func (a *active) decide(ctx context.Context, c *plan.Decide) (value, error) {
	verdict, err := a.gate(ctx, c.Gate, a.scope, a.key)
	if err != nil {
		return nil, err
	}
	a.finished.Verdict = &verdict.Verdict
	name, body := "else", c.Else
	if verdict.Verdict {
		name, body = "then", c.Then
	}
	var branch any
	result := known(nil)
	if body != nil {
		branch = name
		if result, err = a.body(ctx, body, a.scope, a.below(name)); err != nil {
			return nil, err
		}
	}
	return sync.OnceValue(func() any {
		return map[string]any{"branch": branch, "verdict": verdict.Verdict, "reason": verdict.reason(), "result": result()}
	}), nil
}
