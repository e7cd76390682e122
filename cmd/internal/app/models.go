package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/plan"
	"graph/events"
	"graph/executor"
	"graph/executor/agent"
	"graph/executor/model"
	"graph/executor/planner"
	"graph/projections"
)

// addModels gives the runtime all that asks a model. No provider is set up until one is asked.
func (r *Runtime) addModels() {
	models := &model.Client{Config: r.Config}
	assistant := &agent.Agent{Models: models, Catalog: r.Catalog, Queries: r.Queries, Now: time.Now}
	r.PlanRunner.Models = planner.Steps{With: assistant}
	r.Planner = &planner.Planner{Agent: assistant, Plans: r.PlanRunner, Check: func(ctx context.Context, p *plan.Plan, grant executor.Grant) plan.Findings {
		found, _ := r.checkPlan(ctx, p, grant) // a shape that can't be read only costs a note
		return found
	}}
	r.Executor.Runners[catalog.KindPrompt], r.Executor.Runners[catalog.KindPlanner] = models, r.Planner
}

// Ask adds a turn to a thread.
func (r *Runtime) Ask(ctx context.Context, scope executor.Scope, turn agent.Turn) (agent.Answer, error) {
	return r.Planner.Agent.Chat(ctx, r.Executor, scope, turn)
}

// Thread finds one of the project's threads. With no id it is the latest, or nil if there is none.
func (r *Runtime) Thread(ctx context.Context, id string) (*projections.Thread, error) {
	threads, err := r.Queries.Threads(ctx, r.Config.ProjectID)
	if err != nil || id == "" && len(threads) == 0 {
		return nil, err
	}
	wanted, _ := events.ParseID(id) // what is no id names no thread
	for _, thread := range threads {
		if id == "" || thread.ID == wanted {
			return thread, nil
		}
	}
	return nil, fmt.Errorf("this project has no thread %s; see graph thread list", id)
}

// DraftPlan has a model write a valid plan file. It neither runs nor saves it.
func (r *Runtime) DraftPlan(ctx context.Context, scope executor.Scope, goal string) (planner.Draft, error) {
	return r.Planner.DraftPlan(ctx, r.Executor, scope, goal)
}

// DraftTool has a model write a valid tool file. It neither runs nor saves it.
func (r *Runtime) DraftTool(ctx context.Context, scope executor.Scope, goal string) (planner.Draft, error) {
	return r.Planner.DraftTool(ctx, r.Executor, scope, goal)
}

// SaveDraft writes a draft into the project, and returns its path as the user would write it. It replaces no file and hides no tool.
func (p *Project) SaveDraft(ctx context.Context, draft planner.Draft) (string, error) {
	dirs, table := p.Config.ToolDirs, "tools"
	if draft.Source == catalog.SourcePlan {
		dirs, table = p.Config.PlanDirs, "plans"
	}
	own := slices.IndexFunc(dirs, func(dir config.SearchDir) bool { return dir.Project != "" })
	if own < 0 {
		return "", fmt.Errorf("not saved: [%s] paths names no folder of this project", table)
	}
	if _, err := p.Catalog.Local().Lookup(ctx, draft.Tool()); !errors.Is(err, catalog.ErrUnknownTool) {
		return "", fmt.Errorf("not saved: %s already exists", draft.Tool())
	}
	shown := dirs[own].Display + "/" + draft.Name + ".yaml"
	err := createFile(filepath.Join(dirs[own].Path, draft.Name+".yaml"), draft.Text)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("not saved: %s already exists", shown)
	}
	return shown, err
}

func createFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
