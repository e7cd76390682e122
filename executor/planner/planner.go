// Package planner has a model write plans and tool files, and gives plans their models.
package planner

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/plan"
	"graph/catalog/yamlfile"
	"graph/executor"
	"graph/executor/agent"
	"graph/executor/model"
	"graph/executor/planrun"
	"graph/shapes"
	"graph/shapes/jsonvalue"
)

const (
	// searchRounds leaves room for some searches of a large catalog before each reply.
	searchRounds = 6
	// previewBudget is for each finished call's result in the report of a failure.
	previewBudget = 2 << 10
)

var (
	//go:embed prompts/language.md
	languagePrompt string
	//go:embed prompts/planner.md
	plannerPrompt string
)

// A Planner is the [executor.Runner] of plan_and_execute, and the drafter.
type Planner struct {
	Agent *agent.Agent
	Plans *planrun.Runner
	// Check validates a plan against the catalog and its shapes, with no hint at a tool that the grant rules out.
	Check func(context.Context, *plan.Plan, executor.Grant) plan.Findings
}

// check first turns down the steps that the grant rules out, so that no step runs for nothing and no problem tells of their tools' shapes.
func (p *Planner) check(ctx context.Context, drafted *plan.Plan, grant executor.Grant) (found plan.Findings) {
	for step := range drafted.All() {
		if err := grant.Check(&catalog.Definition{Name: step.Tool, ReadOnly: true}); step.Control == nil && err != nil {
			found.Problems = append(found.Problems, yamlfile.Problem{File: drafted.File, Line: step.Line, Message: err.Error()})
		}
	}
	if len(found.Problems) > 0 {
		return found
	}
	return p.Check(ctx, drafted, grant)
}

// Source offers plan_and_execute.
func Source() catalog.Source {
	return catalog.Static(catalog.SourceCore, &catalog.Definition{
		Name: agent.PlannerTool, Source: catalog.SourceCore, Kind: catalog.KindPlanner,
		Description:  "Have a model plan tool calls for a request that takes several, run them, and answer from their results.",
		InputSchema:  jsontext.Value(`{"type":"object","required":["query"],"properties":{"query":{"type":"string","minLength":1,"description":"The whole request, in plain words"}}}`),
		OutputSchema: jsontext.Value(`{"type":"object","required":["answer"],"properties":{"answer":{"type":"string"}}}`),
	})
}

// Run implements [executor.Runner].
func (p *Planner) Run(ctx context.Context, _ *catalog.Definition, call executor.Call, children executor.Invoker) executor.Result {
	var input struct {
		Query string `json:"query"`
	}
	var output struct {
		Answer string `json:"answer"`
	}
	err := errors.Join(jsonvalue.Unmarshal(call.Input, &input), p.Agent.Models.Check(config.RolePlanner))
	if err == nil {
		err = p.Agent.Models.Check(config.RoleSolver) // or the steps would run for nothing
	}
	if err == nil {
		output.Answer, err = p.answer(ctx, call, children, input.Query)
	}
	return model.Result(ctx, output, err)
}

func (p *Planner) answer(ctx context.Context, call executor.Call, children executor.Invoker, query string) (string, error) {
	session := p.Agent.Start(agent.Task{
		Parent: call, Invoker: children, Role: config.RolePlanner, System: plannerPrompt + "\n" + languagePrompt, Topic: query, Describe: true,
	})
	attempts, say := p.Plans.Attempts(call, children), query
	var trouble string
	for attempt := 1; ; attempt++ {
		reply, err := session.Converse(ctx, model.Says(say), searchRounds)
		if err != nil {
			return "", err
		}
		drafted, problems := p.read(ctx, reply, call.Scope.Grant)
		switch {
		case len(problems) > 0:
			trouble = "The plan is invalid, and was not run:\n- " + strings.Join(problems, "\n- ")
		case drafted == nil:
			return p.Agent.Models.Solve(ctx, children, model.Problem{
				Query: query, Data: jsonvalue.MustMarshal(attempts.Finished()), RanOut: strings.TrimSpace("the planner found no step to take. " + trouble),
			})
		default:
			report, mendable := attempts.Run(ctx, drafted)
			if !mendable {
				return answerOf(report)
			}
			trouble = "The plan failed: " + report.Failure.Error
		}
		if attempt >= p.Agent.Models.Config.PlanningAttempts {
			return "", fmt.Errorf("no plan worked within planning_attempts = %d. %s", attempt, trouble)
		}
		say = model.FitText(trouble, agent.ResultBudget) +
			"\n\nThese calls have finished, and won't run again. Their results are shown with arrays and strings cut short:\n" + string(previews(attempts))
	}
}

// previews are for planning only: nothing in them says where they were cut.
func previews(attempts *planrun.Attempts) jsontext.Value {
	calls := attempts.Finished()
	for i := range calls {
		calls[i].Result = shapes.Preview(calls[i].Result, previewBudget)
	}
	return model.FitJSON(jsonvalue.MustMarshal(calls), agent.ResultBudget)
}

func answerOf(report planrun.Report) (string, error) {
	switch exit := report.Exit; {
	case report.Failure != nil:
		return "", errors.New(report.Failure.Error)
	case exit == nil:
		return *report.Answer, nil
	case exit.Status == "error":
		return "", exit
	default:
		return strings.TrimSpace(exit.Error() + "\n" + string(report.Output)), nil
	}
}
