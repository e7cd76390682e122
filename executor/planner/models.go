package planner

import (
	"cmp"
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/config"
	"graph/executor"
	"graph/executor/agent"
	"graph/executor/model"
	"graph/executor/planrun"
	"graph/shapes/jsonvalue"
)

// Steps implements [planrun.Models].
type Steps struct{ With *agent.Agent }

// Ready says why a role can't be asked. With no role, any one will do.
func (s Steps) Ready(role string) error {
	models := s.With.Models
	for other := range models.Config.Models {
		if role == "" && models.Check(other) == nil {
			return nil
		}
	}
	return models.Check(cmp.Or(role, config.RoleDefault))
}

// Judge answers an infer gate.
func (s Steps) Judge(ctx context.Context, calls executor.Invoker, j planrun.Judgement) (planrun.Verdict, error) {
	verdict, err := s.With.Models.Judge(ctx, calls, j.Step, j.Model, j.Question)
	return planrun.Verdict(verdict), err
}

// Agent runs an agent step.
func (s Steps) Agent(ctx context.Context, calls executor.Invoker, task planrun.Task) (jsontext.Value, error) {
	result, err := s.With.RunStep(ctx, task.Run, calls, agent.Step{
		Key: task.Step, Prompt: task.Prompt, Role: task.Model, System: task.System,
		Schema: task.Output.JSON, Tools: task.Tools, MaxRounds: task.MaxIterations,
	})
	if err != nil {
		return nil, err
	}
	return jsonvalue.Marshal(result)
}

// Solve writes a plan's answer.
func (s Steps) Solve(ctx context.Context, calls executor.Invoker, p planrun.Problem) (string, error) {
	return s.With.Models.Solve(ctx, calls, model.Problem{
		Step: p.Step, Query: p.Query, System: p.System, Data: jsonvalue.MustMarshal(p.Data), RanOut: strings.Join(p.RanOut, "; "), Stream: p.Outermost,
	})
}
