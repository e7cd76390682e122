package app

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"graph/catalog"
	"graph/catalog/schema"
	"graph/events"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/shapecache"
)

// Breaks says what the result of a call of tool broke.
func (r *Runtime) Breaks(ctx context.Context, tool *catalog.Definition, call events.ID) (projections.Breaks, error) {
	breaks, err := r.Queries.Breaks(ctx, tool, call)
	breaks.Changes = undeclared(tool, breaks.Changes)
	return breaks, err
}

// undeclared drops the changes at paths whose type the tool declares: there the schema alone says what is broken.
func undeclared(tool *catalog.Definition, changes []shapecache.Change) []shapecache.Change {
	if tool == nil || tool.OutputSchema == nil || len(changes) == 0 {
		return changes
	}
	outline := schema.NewOutline(tool.OutputSchema)
	return slices.DeleteFunc(changes, func(c shapecache.Change) bool { return outline.Describes(c.Path) })
}

// A Problem is a breaking change or a violation, as `shape check` reports it.
type Problem struct {
	Tool string `json:"tool"`
	shapecache.Sighting
	Path string `json:"path"`
	// Problem is "missing", "retyped" or "violation".
	Problem string `json:"problem"`
	// A violation has the schema's keyword, and how many results have broken it. Its Sighting is the latest.
	Keyword string `json:"keyword,omitzero"`
	Results int64  `json:"results,omitzero"`
}

// CheckShape returns the problems that a shape's results have shown from a point on.
func (r *Runtime) CheckShape(ctx context.Context, shape shapecache.Info, since callindex.Point) (problems []Problem, err error) {
	drift, err := r.Queries.Drift(ctx, shape.Key)
	if err != nil {
		return nil, err
	}
	counts := func(seq uint64, at time.Time) bool { return seq >= since.Seq && !at.Before(since.Time) }
	for _, change := range undeclared(r.ToolOf(ctx, shape), drift.Changes) {
		if change.Breaking && counts(change.Seq, change.At) {
			problems = append(problems, Problem{Tool: shape.Tool, Sighting: change.Sighting, Path: change.Path, Problem: string(change.Change)})
		}
	}
	for _, v := range drift.Violations {
		if counts(v.Seq, v.At) {
			problems = append(problems, Problem{Tool: shape.Tool, Sighting: v.Sighting, Path: v.Path, Problem: "violation", Keyword: v.Keyword, Results: v.Results})
		}
	}
	return problems, nil
}

// ToolOf returns the tool that feeds a shape, or nil if that is not visible from here.
// It starts no server: a server's tool is as it was last recorded, and not for running.
func (r *Runtime) ToolOf(ctx context.Context, shape shapecache.Info) *catalog.Definition {
	if server := r.Servers.Of(shape.Tool); server != nil {
		if tool, err := r.Queries.RecordedTool(ctx, r.Config.ProjectID, shape.Tool); err == nil && server.ShapeKey(shape.Tool) == shape.Key {
			return tool
		}
		return nil
	}
	if tool, err := r.Catalog.Lookup(ctx, shape.Tool); err == nil && tool.ShapeKey() == shape.Key {
		return tool
	}
	return nil
}

// CurrentShapes returns the shapes that this project's tools and the shared ones feed now, by name.
// For a tool that can't be looked up, such as one whose file is broken, that is the latest.
func (r *Runtime) CurrentShapes(ctx context.Context) (current []shapecache.Info, err error) {
	infos, err := r.Queries.ShapeInfos(ctx)
	byTool := map[string][]shapecache.Info{}
	for _, info := range infos {
		if info.VisibleIn(r.Config.ProjectID) {
			byTool[info.Tool] = append(byTool[info.Tool], info)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byTool)) {
		shapes := byTool[name]
		if key := r.ShapeRef(ctx, name).Key; key != "" {
			shapes = slices.DeleteFunc(shapes, func(info shapecache.Info) bool { return info.Key != key })
		}
		if len(shapes) > 0 {
			current = append(current, slices.MaxFunc(shapes, func(a, b shapecache.Info) int { return cmp.Compare(a.LastSeq, b.LastSeq) }))
		}
	}
	return current, err
}

// ResetShape records that a shape starts afresh.
func (r *Runtime) ResetShape(ctx context.Context, shape shapecache.Info, by events.Origin) error {
	reset := events.Event{Kind: events.ShapeReset, Shape: &events.ShapeRef{Key: shape.Key, Tool: shape.Tool}, By: &by}
	return r.Log.Append(ctx, events.Draft{Event: reset})
}
