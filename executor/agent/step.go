package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"path"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/config"
	"graph/executor"
	"graph/executor/model"
)

// PlannerTool is the tool that plans for itself. No step may leave that to it unasked.
const PlannerTool = "plan_and_execute"

//go:embed prompts/step.md
var stepPrompt string

// A Step is the agent step of a plan, with its templates filled in.
type Step struct {
	Key, Prompt, Role, System string
	Schema                    jsontext.Value
	Tools                     []string // globs; nil for all
	MaxRounds                 int
}

// A StepResult has Final unset and an empty Output if the model never gave an answer that fits.
type StepResult struct {
	Output      jsontext.Value `json:"output"`
	Iterations  int            `json:"iterations"`
	ToolsCalled []Called       `json:"tools_called"`
	Final       bool           `json:"final"`
}

// RunStep runs an agent step inside parent.
func (a *Agent) RunStep(ctx context.Context, parent executor.Call, invoker executor.Invoker, step Step) (StepResult, error) {
	form, err := model.NewForm(step.Schema)
	if err != nil {
		return StepResult{}, err
	}
	limit := executor.Limit{Tools: step.Tools, Except: PlannerTool}
	if step.Tools != nil && len(step.Tools) == 0 {
		limit.Tools = []string{""} // matches no name
	}
	s := a.Start(Task{
		Parent: parent, Invoker: invoker, Step: step.Key, Role: cmp.Or(step.Role, config.RoleChat), Topic: step.Prompt, Grant: executor.Grant{limit},
		System: form.Instruct(model.FitText(cmp.Or(step.System, stepPrompt), model.SystemBudget)), LastSchema: step.Schema,
	})
	result := StepResult{Output: jsontext.Value("{}")}
	for say := step.Prompt; s.Rounds < step.MaxRounds && !result.Final; {
		answer, err := s.Converse(ctx, model.Says(say), step.MaxRounds-s.Rounds)
		var output jsontext.Value
		if err == nil {
			output, err = a.Models.Output(ctx, invoker, path.Join(step.Key, strconv.Itoa(s.Rounds)), form, answer)
		}
		switch {
		case err == nil:
			result.Output, result.Final = output, true
		case errors.Is(err, ErrNoAnswer), errors.Is(err, model.ErrOffSchema):
			say = "That can't be used: " + err.Error() + ". Go on, and end with JSON that fits."
		default:
			return result, err
		}
	}
	result.Iterations, result.ToolsCalled = s.Rounds, s.Called
	return result, nil
}
