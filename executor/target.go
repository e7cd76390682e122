package executor

import (
	"context"
	"errors"
	"slices"

	"graph/catalog"
	"graph/projections/catalogview"
)

// A Target is a tool on a queue, as a submitter knows it.
type Target struct {
	Queue, Name string
	// Tool is the submitter's own definition if Own is set. Else it is the one that the queue's workers have
	// recorded, which serves to read and redact input, or nil with the reason in Unknown.
	Tool    *catalog.Definition
	Own     bool
	Unknown error
}

// Target finds the definition by which to submit calls of a tool.
func (e *Executor) Target(ctx context.Context, queue, name string) (Target, error) {
	target := Target{Queue: queue, Name: name}
	tool, err := e.resolve(ctx, Call{Tool: name})
	if err == nil {
		target.Tool, target.Own = tool, true
		return target, nil
	}
	// A server that can't be reached from here may be within the workers' reach.
	if !errors.Is(err, catalog.ErrUnknownTool) && !e.Catalog.IsCostly(name) {
		return target, err
	}
	unknown := err
	if target.Tool, err = e.recordedByWorkers(ctx, queue, name); target.Tool == nil {
		target.Unknown = unknown
	}
	return target, err
}

func (e *Executor) recordedByWorkers(ctx context.Context, queue, name string) (*catalog.Definition, error) {
	projects, err := e.Queries.QueueProjects(ctx, queue)
	if err != nil {
		return nil, err
	}
	for _, project := range projects {
		history, err := e.Queries.History(ctx, project, name)
		if err != nil {
			return nil, err
		}
		revision := slices.DeleteFunc(history, func(r catalogview.Revision) bool { return r.Submitted }).Latest()
		if revision.Definition != "" {
			return e.Queries.ReadTool(ctx, revision)
		}
	}
	return nil, nil
}
