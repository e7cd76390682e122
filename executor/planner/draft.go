package planner

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/plan"
	"graph/catalog/toolfile"
	"graph/catalog/yamlfile"
	"graph/events"
	"graph/executor"
	"graph/executor/agent"
	"graph/executor/model"
)

const (
	// maxCorrections is how often a draft goes back with its problems.
	maxCorrections = 3
	draftFile      = "draft.yaml"
)

var (
	//go:embed prompts/plan_draft.md
	planDraftPrompt string
	//go:embed prompts/tool_draft.md
	toolDraftPrompt string
)

// A Draft is a file that a model wrote and that has passed validation. Nothing in it has been run or saved.
type Draft struct {
	Source string `json:"source"` // user or plan
	Name   string `json:"name"`   // without its prefix
	Text   string `json:"text"`
	// Notes are doubts that don't make it invalid.
	Notes []yamlfile.Problem `json:"notes"`
	// Call is the id under which the drafting is recorded.
	Call events.ID `json:"call,omitzero"`
}

// Tool is the name that the draft would have in the catalog.
func (d Draft) Tool() string { return d.Source + catalog.Separator + d.Name }

// DraftPlan has the planner write a plan file.
func (p *Planner) DraftPlan(ctx context.Context, invoker executor.Invoker, scope executor.Scope, goal string) (Draft, error) {
	return p.draft(ctx, invoker, scope, goal, drafting{"plan_draft", planDraftPrompt + "\n" + languagePrompt, func(ctx context.Context, text string) (Draft, []yamlfile.Problem) {
		drafted, problems := plan.Parse(draftFile, []byte(text))
		if drafted == nil {
			return Draft{}, problems
		}
		found := p.check(ctx, drafted, scope.Grant)
		return Draft{Source: catalog.SourcePlan, Name: drafted.Identifier, Notes: found.Notes}, found.Problems
	}})
}

// DraftTool has the planner write a tool file.
func (p *Planner) DraftTool(ctx context.Context, invoker executor.Invoker, scope executor.Scope, goal string) (Draft, error) {
	return p.draft(ctx, invoker, scope, goal, drafting{"tool_draft", toolDraftPrompt, func(_ context.Context, text string) (Draft, []yamlfile.Problem) {
		drafted, problems := toolfile.Parse(draftFile, []byte(text))
		if drafted == nil {
			return Draft{}, problems
		}
		return Draft{Source: catalog.SourceUser, Name: strings.TrimPrefix(drafted.Name, catalog.SourceUser+catalog.Separator)}, nil
	}})
}

// A drafting is how one kind of file is asked for and judged.
type drafting struct {
	call, system string
	review       func(ctx context.Context, text string) (Draft, []yamlfile.Problem)
}

func (p *Planner) draft(ctx context.Context, invoker executor.Invoker, scope executor.Scope, goal string, kind drafting) (draft Draft, err error) {
	if err := p.Agent.Models.Check(config.RolePlanner); err != nil {
		return draft, err
	}
	input := struct {
		Goal string `json:"goal"`
	}{goal}
	call := model.Internal(kind.call, "", input, func(ctx context.Context, call executor.Call, children executor.Invoker) executor.Result {
		session := p.Agent.Start(agent.Task{Parent: call, Invoker: children, Role: config.RolePlanner, System: kind.system, Topic: goal, Describe: true})
		draft, err := kind.write(ctx, session, goal)
		return model.Result(ctx, draft, err)
	})
	call.Scope = scope
	outcome, err := model.Invoke(ctx, invoker, call, &draft)
	draft.Call = outcome.ID
	return draft, err
}

func (d drafting) write(ctx context.Context, session *agent.Session, say string) (Draft, error) {
	for corrections := 0; ; corrections++ {
		reply, err := session.Converse(ctx, model.Says(say), searchRounds)
		if err != nil {
			return Draft{}, err
		}
		text := strings.TrimSpace(model.Unfence(reply)) + "\n"
		draft, problems := d.review(ctx, text)
		if len(problems) == 0 {
			draft.Text = text
			return draft, nil
		}
		if corrections == maxCorrections {
			return Draft{}, fmt.Errorf("the draft is still invalid after %d corrections:%s", corrections, listed(problems))
		}
		say = "The file is invalid:" + listed(problems) + "\n\nReply with the whole file, mended."
	}
}

func listed(problems []yamlfile.Problem) string {
	var text strings.Builder
	for _, problem := range problems {
		text.WriteString("\n- " + problem.Error())
	}
	return model.FitText(text.String(), agent.ResultBudget)
}
