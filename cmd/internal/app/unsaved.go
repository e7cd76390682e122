package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/catalog/toolfile"
	"graph/catalog/yamlfile"
	"graph/executor"
	"graph/projections"
)

// Unsaved is the text of a tool or plan file, read as if it were the project's.
type Unsaved struct {
	// Tool is nil if the text doesn't load.
	Tool *catalog.Definition
	// Notes are doubts that don't make it invalid.
	Problems, Notes []yamlfile.Problem
	// Invoker makes calls in a catalog that has Tool in place of any other of its name.
	Invoker executor.Invoker
}

// ReadUnsaved checks text as a file of a source, user or plan. It runs nothing and starts no server.
func (r *Runtime) ReadUnsaved(ctx context.Context, source, text string) (Unsaved, error) {
	const shown = "draft"
	if len(text) > yamlfile.MaxBytes {
		return Unsaved{}, fmt.Errorf("the text is larger than the limit of %d MiB", yamlfile.MaxBytes>>20)
	}
	if source == catalog.SourceUser {
		tool, problems := toolfile.Parse(shown, []byte(text))
		if tool == nil {
			return Unsaved{Problems: problems}, nil
		}
		tool.Project = r.Config.ProjectID
		tools := r.Catalog.With(draftFirst{toolfile.NewSource(r.ToolDirs()), tool})
		return Unsaved{Tool: tool, Invoker: r.executorOf(tools)}, nil
	}
	files, f := r.Plans.WithDraft(shown, r.Config.ProjectID, []byte(text))
	if f.Plan == nil {
		return Unsaved{Problems: f.Problems}, nil
	}
	if err := f.Err(); err != nil {
		return Unsaved{Problems: []yamlfile.Problem{{File: shown, Message: err.Error()}}}, nil //nolint:nilerr // it is the text's problem
	}
	tools := r.Catalog.With(files.Source())
	tool, err := tools.Local().Lookup(ctx, f.Plan.Tool())
	found, unread := r.checkPlan(ctx, f.Plan, nil)
	return Unsaved{Tool: tool, Problems: found.Problems, Notes: found.Notes, Invoker: r.executorOf(tools)}, errors.Join(err, unread)
}

func (r *Runtime) executorOf(tools *catalog.Catalog) *executor.Executor {
	other, plans := *r.Executor, *r.PlanRunner
	other.Catalog, plans.Catalog = tools, tools
	other.Runners = maps.Clone(other.Runners)
	other.Runners[catalog.KindPlan] = &plans
	return &other
}

type draftFirst struct {
	catalog.Source
	draft *catalog.Definition
}

func (s draftFirst) Lookup(ctx context.Context, name string) (*catalog.Definition, error) {
	if name == s.draft.Name {
		return s.draft, nil
	}
	return s.Source.Lookup(ctx, name)
}

// AdoptShape returns the observed shape of a draft as an output_schema block, and text with the block appended.
// adopted is empty where the block has to be pasted by hand, as when the text has one already.
func (r *Runtime) AdoptShape(ctx context.Context, source, text string) (block, adopted string, err error) {
	draft, err := r.ReadUnsaved(ctx, source, text)
	if err != nil {
		return "", "", err
	}
	if draft.Tool == nil {
		return "", "", fmt.Errorf("mend the file first: %w", plan.Summary(draft.Problems))
	}
	described, err := r.Queries.Describe(ctx, []*catalog.Definition{draft.Tool}, projections.CountsOnly)
	if err != nil {
		return "", "", err
	}
	if described[0].SeenCount == 0 {
		return "", "", fmt.Errorf("%s has returned no result as it is now; run it first", draft.Tool.Name)
	}
	shape, err := r.Queries.Shape(ctx, draft.Tool.ShapeKey())
	if err != nil {
		return "", "", err
	}
	block = shape.YAML()
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	// A second output_schema doesn't load, nor does a block after a file in braces.
	after, err := r.ReadUnsaved(ctx, source, text+block)
	if after.Tool == nil {
		return block, "", err
	}
	return block, text + block, err
}
