package projections

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/projections/catalogview"
	"graph/projections/shapecache"
)

var (
	definitionsQuery = query[catalogview.Selection, map[string]catalogview.Revision]{"graph.query.catalog.current",
		func(v *Views, selection catalogview.Selection) (map[string]catalogview.Revision, error) {
			return v.Catalog.Current(selection)
		}}
)

func catalogQueries() []served {
	return []served{definitionsQuery}
}

// Definitions maps the selected tools to the revision of each that was recorded last.
func (c *Client) Definitions(ctx context.Context, selection catalogview.Selection) (map[string]catalogview.Revision, error) {
	return definitionsQuery.ask(ctx, c, selection)
}

// A Tool is a definition together with what its calls have shown.
type Tool struct {
	*catalog.Definition
	SeenCount int64
	// Observed is nil if the tool has never returned a result, or its shape was not asked for.
	Observed *shapecache.Observed
}

// BestSchema is the declared output schema, else the observed one, else nil.
func (t Tool) BestSchema() (schema jsontext.Value, declared bool) {
	if t.OutputSchema == nil && t.Observed != nil {
		return t.Observed.Schema, false
	}
	return t.OutputSchema, t.OutputSchema != nil
}

// Detail says how much [Client.Describe] fetches.
type Detail int

// The levels of detail.
const (
	CountsOnly Detail = iota
	WithShapes
)

// Describe joins definitions with their counts and shapes.
func (c *Client) Describe(ctx context.Context, definitions []*catalog.Definition, detail Detail) ([]Tool, error) {
	infos, err := c.ShapeInfos(ctx)
	if err != nil {
		return nil, err
	}
	seen := make(map[string]int64, len(infos))
	called := make(map[string]bool, len(infos))
	for _, info := range infos {
		seen[info.Key], called[info.Tool] = info.SeenCount, true
	}
	tools := make([]Tool, len(definitions))
	var refs []shapecache.Ref
	var owners []*Tool
	for i, definition := range definitions {
		tools[i].Definition = definition
		if called[definition.Name] {
			tools[i].SeenCount = seen[definition.ShapeKey()]
		}
		if detail == WithShapes && tools[i].SeenCount > 0 {
			refs, owners = append(refs, shapecache.Ref{Key: definition.ShapeKey()}), append(owners, &tools[i])
		}
	}
	observed, err := c.Shapes(ctx, refs...)
	for i, shape := range observed {
		owners[i].Observed = shape
	}
	return tools, err
}
