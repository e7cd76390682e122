package model

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/template"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

var (
	//go:embed prompts/judge.md
	judgePrompt string
	//go:embed prompts/solver.md
	solverPrompt string
)

// The reason comes first, so that the verdict follows from it.
const verdictSchema = `{"type":"object","required":["reason","verdict"],"properties":{"reason":{"type":"string"},"verdict":{"type":"boolean"}}}`

// A question is one prompt, answered as JSON of its schema.
type question struct {
	step, role, system, text string
	schema                   jsontext.Value // without one, the answer is {text}
}

func (c *Client) answer(ctx context.Context, invoker executor.Invoker, q question) (_ jsontext.Value, err error) {
	conversation := Conversation{Client: c, Invoker: invoker, Step: q.step, Role: q.role, System: FitText(q.system, SystemBudget)}
	var form *Form
	if q.schema != nil {
		if form, err = NewForm(q.schema); err != nil {
			return nil, err
		}
		conversation.System = form.Instruct(conversation.System)
	}
	reply, err := conversation.Say(ctx, Turn{Message: Says(q.text), OutputSchema: q.schema})
	switch {
	case err != nil:
		return nil, err
	case form == nil:
		return members{{"text", jsonvalue.MustMarshal(reply.Text())}}.json(), nil
	default:
		return c.Output(ctx, invoker, q.step, form, reply.Text())
	}
}

// Run implements [executor.Runner] for prompt tools.
func (c *Client) Run(ctx context.Context, tool *catalog.Definition, call executor.Call, children executor.Invoker) executor.Result {
	q, err := questionOf(tool, call.Input)
	if err != nil {
		return executor.Failed(err)
	}
	value, err := c.answer(ctx, children, q)
	return Result(ctx, value, err)
}

func questionOf(tool *catalog.Definition, input jsontext.Value) (q question, err error) {
	spec := tool.Prompt
	tree, err := jsonvalue.Decode(input)
	if err != nil {
		return q, err
	}
	text, err := template.Parse(spec.Prompt)
	if err == nil {
		q.text, err = text.Render(template.Roots{"input": tree})
	}
	if err != nil {
		return q, fmt.Errorf("prompt: %w", err)
	}
	given := tree.(map[string]any) // the executor admits only objects
	q.role, q.system, q.schema = cmp.Or(spec.Model, config.RoleChat), spec.System, tool.OutputSchema
	if role, _ := given["model"].(string); spec.CallerModel && role != "" {
		q.role = role
	}
	if system, _ := given["system"].(string); spec.CallerSystem && system != "" {
		q.system = system
	}
	if spec.CallerOutputSchema && given["output_schema"] != nil {
		q.schema = membersOf(input).get("output_schema")
	}
	return q, nil
}

// A Verdict is the answer to a yes/no question.
type Verdict struct {
	Verdict bool   `json:"verdict"`
	Reason  string `json:"reason"`
}

// Judge puts a yes/no question to a role, by default the judge.
func (c *Client) Judge(ctx context.Context, invoker executor.Invoker, step, role, text string) (verdict Verdict, err error) {
	value, err := c.answer(ctx, invoker, question{
		step: step, role: cmp.Or(role, config.RoleJudge), system: judgePrompt, text: text, schema: jsontext.Value(verdictSchema),
	})
	if err != nil {
		return verdict, err
	}
	return verdict, jsonvalue.Unmarshal(value, &verdict)
}

// A Problem is what the solver answers.
type Problem struct {
	Step, Query string
	System      string // in place of the built-in prompt
	Data        jsontext.Value
	// RanOut says where a plan found nothing, and stopped early.
	RanOut string
	Stream bool
}

// Solve has the solver write an answer.
func (c *Client) Solve(ctx context.Context, invoker executor.Invoker, p Problem) (string, error) {
	text := "Question:\n" + FitText(p.Query, MessageBudget/2)
	if p.RanOut != "" {
		text += "\n\nThe plan found nothing to go on with, and stopped early: " + FitText(p.RanOut, maxErrorBytes)
	}
	const heading = "\n\nData:\n"
	text += heading + string(FitJSON(p.Data, MessageBudget-len(text)-len(heading)))
	conversation := Conversation{
		Client: c, Invoker: invoker, Step: p.Step, Role: config.RoleSolver, System: FitText(cmp.Or(p.System, solverPrompt), SystemBudget), Stream: p.Stream,
	}
	reply, err := conversation.Say(ctx, Turn{Message: Says(text)})
	return reply.Text(), err
}
