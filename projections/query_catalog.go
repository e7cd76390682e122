package projections

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/projections/catalogview"
	"graph/projections/shapecache"
	"graph/shapes/jsonvalue"
)

// A recordedTool is the latest revision of a tool, and its count of results.
type recordedTool struct {
	Revision  catalogview.Revision `json:"revision"`
	SeenCount int64                `json:"seen_count"`
}

var (
	standingsQuery = query[catalogview.Selection, catalogview.Standings]{"graph.query.catalog.standings",
		func(v *Views, selection catalogview.Selection) (catalogview.Standings, error) {
			return v.Catalog.Standings(selection)
		}}

	historyQuery = query[catalogview.Selection, catalogview.History]{"graph.query.catalog.history",
		func(v *Views, selection catalogview.Selection) (catalogview.History, error) {
			return v.Catalog.History(selection)
		}}

	// One question for revisions and counts, since each question about the past is a fold.
	recordedQuery = query[string, []recordedTool]{"graph.query.catalog.recorded",
		func(v *Views, project string) (tools []recordedTool, err error) {
			seen := map[string]int64{}
			for _, info := range v.Shapes.Infos() {
				seen[info.Key] = info.SeenCount
			}
			current, err := v.Catalog.Current(catalogview.Selection{Project: project})
			for _, revision := range current {
				tools = append(tools, recordedTool{Revision: revision, SeenCount: seen[revision.Shape]})
			}
			slices.SortFunc(tools, func(a, b recordedTool) int { return cmp.Compare(a.Revision.Seq, b.Revision.Seq) })
			return tools, err
		}}
)

func catalogQueries() []served {
	return []served{standingsQuery, historyQuery, recordedQuery}
}

// Standings says which definitions of the selected tools were recorded last, and which are trusted.
func (c *Client) Standings(ctx context.Context, selection catalogview.Selection) (catalogview.Standings, error) {
	return standingsQuery.ask(ctx, c, selection)
}

// History returns the revisions of one tool of a project.
func (c *Client) History(ctx context.Context, project, tool string) (catalogview.History, error) {
	return historyQuery.ask(ctx, c, catalogview.Selection{Project: project, Tool: tool})
}

// ReadDefinitions reads from the log the definition of each revision: nil for a removal.
func (c *Client) ReadDefinitions(ctx context.Context, revisions ...catalogview.Revision) ([]jsontext.Value, error) {
	locations := make([]events.Location, len(revisions))
	for i, revision := range revisions {
		locations[i] = revision.Location
	}
	records, err := c.log.Fetch(ctx, locations...)
	if err != nil {
		return nil, fmt.Errorf("read a recorded definition: %w", err)
	}
	definitions := make([]jsontext.Value, len(records))
	for i, record := range records {
		definitions[i] = record.Payload
	}
	return definitions, nil
}

// ReadTool reads the redacted definition of a revision that is no removal.
func (c *Client) ReadTool(ctx context.Context, revision catalogview.Revision) (*catalog.Definition, error) {
	definitions, err := c.ReadDefinitions(ctx, revision)
	if err != nil {
		return nil, err
	}
	return decodeTool(revision, definitions[0])
}

func decodeTool(revision catalogview.Revision, definition jsontext.Value) (*catalog.Definition, error) {
	tool := new(catalog.Definition)
	if err := jsonvalue.Unmarshal(definition, tool); err != nil {
		return nil, fmt.Errorf("read the definition in event %d: %w", revision.Seq, err)
	}
	return tool, nil
}

// RecordedTools returns a project's catalog as the log has it, in the order of recording.
// The definitions are redacted, so they are for showing and never for running.
func (c *Client) RecordedTools(ctx context.Context, project string) ([]Tool, error) {
	recorded, err := recordedQuery.ask(ctx, c, project)
	if err != nil {
		return nil, err
	}
	revisions := make([]catalogview.Revision, len(recorded))
	for i, tool := range recorded {
		revisions[i] = tool.Revision
	}
	definitions, err := c.ReadDefinitions(ctx, revisions...)
	if err != nil {
		return nil, err
	}
	tools := make([]Tool, len(recorded))
	for i, tool := range recorded {
		tools[i] = Tool{SeenCount: tool.SeenCount, AwaitsApproval: !tool.Revision.Trusted()}
		if tools[i].Definition, err = decodeTool(tool.Revision, definitions[i]); err != nil {
			return nil, err
		}
	}
	return tools, nil
}

// RecordedTool returns the last definition of a tool that the project has recorded, or else
// that of a global server which another has. It is redacted, and nil if there is none.
func (c *Client) RecordedTool(ctx context.Context, project, name string) (*catalog.Definition, error) {
	for _, owner := range []string{project, catalogview.Global} {
		history, err := c.History(ctx, owner, name)
		if err != nil {
			return nil, err
		}
		history = slices.DeleteFunc(history, func(r catalogview.Revision) bool { return r.Definition == "" })
		if len(history) == 0 {
			continue
		}
		return c.ReadTool(ctx, history.Latest())
	}
	return nil, nil
}

// MarkUnapproved sets AwaitsApproval on the tools of a project. It asks nothing unless one is pinned.
func (c *Client) MarkUnapproved(ctx context.Context, project string, tools []Tool) error {
	if !slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Pinned }) {
		return nil
	}
	standings, err := c.Standings(ctx, catalogview.Selection{Project: project, WithGlobal: true})
	for i, tool := range tools {
		tools[i].AwaitsApproval = standings.AwaitsApproval(tool.Definition)
	}
	return err
}

// A Tool is a definition together with what its calls have shown.
type Tool struct {
	*catalog.Definition
	SeenCount int64
	// AwaitsApproval is set by [Client.MarkUnapproved].
	AwaitsApproval bool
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
