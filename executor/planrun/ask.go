package planrun

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/catalog/template"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// internal is the call of something that no catalog lists, and that can safely be done again.
func internal(name, step string, input any, run executor.RunnerFunc) executor.Call {
	tool := &catalog.Definition{Name: name, Source: catalog.SourceControl, Kind: catalog.KindControl, ReadOnly: true}
	return executor.Call{Tool: name, Step: step, Input: jsonvalue.MustMarshal(input), Internal: &executor.Internal{Tool: tool, Runner: run}}
}

// put waits until no other question is open.
func (s *session) put(ctx context.Context, person executor.Person, question executor.Question) (jsontext.Value, error) {
	if person.Ask == nil {
		return nil, executor.ErrNobody
	}
	select {
	case s.asking <- struct{}{}:
		defer func() { <-s.asking }()
		return person.Ask(ctx, question)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

type reply struct {
	Answer   jsontext.Value `json:"answer"`
	Answered bool           `json:"answered"`
	Reason   string         `json:"reason,omitzero"`
}

func (a *active) ask(ctx context.Context, c *plan.Ask) (value, error) {
	r := a.read(a.scope)
	prompt, schema, mayDefault := r.text(c.Prompt), setting(r, c.Schema), setting(r, c.WhenUnanswered) == "default"
	if r.err != nil {
		return nil, r.err
	}
	question := executor.Question{Prompt: prompt, Schema: schema.JSON}
	result, err := a.invoke(ctx, internal("ask", a.key, question, func(ctx context.Context, call executor.Call) executor.Result {
		answer, err := a.at.put(ctx, call.Scope.Person, question)
		switch {
		case ctx.Err() != nil:
			return executor.Cancelled(ctx)
		case mayDefault && errors.Is(err, executor.ErrDeclined):
			return executor.OK(jsonvalue.MustMarshal(reply{Reason: "declined"}))
		case mayDefault && errors.Is(err, executor.ErrNobody):
			return executor.OK(jsonvalue.MustMarshal(reply{Reason: "unavailable"}))
		case errors.Is(err, executor.ErrNobody):
			return executor.Failed(fmt.Errorf("%w; run the plan on a terminal, or give the step when_unanswered: default", err))
		case err != nil:
			return executor.Failed(err)
		}
		return answered(schema, answer)
	}), r)
	if err != nil {
		return nil, err
	}
	tree, _ := template.Open(result()).(map[string]any)
	if tree["answered"] == true {
		return result, nil
	}
	r = a.read(a.scope)
	fallback := r.decoded(c.Default)
	if err := a.real(r); err != nil {
		return nil, err
	}
	if err := schema.Check(fallback); err != nil {
		return nil, fmt.Errorf("default %w", err)
	}
	return known(map[string]any{"answer": fallback, "answered": false, "reason": tree["reason"]}), nil
}

func answered(schema *plan.Answer, answer jsontext.Value) executor.Result {
	answer = schema.Outline().FillDefaults(answer)
	tree, err := jsonvalue.Decode(answer)
	if err == nil {
		err = schema.Check(tree)
	}
	if err != nil {
		return executor.Failed(fmt.Errorf("the answer %w", err))
	}
	result := executor.OK(jsonvalue.MustMarshal(reply{Answer: answer, Answered: true}))
	for _, pointer := range schema.Outline().Secrets(answer) {
		result.Secret = append(result.Secret, "/answer"+pointer)
	}
	return result
}
