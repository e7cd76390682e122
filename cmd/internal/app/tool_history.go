package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/search"
	"graph/catalog/suggest"
	"graph/events"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/catalogview"
	"graph/shapes/jsondiff"
)

// A ToolHistory is the JSON of `tool history`.
type ToolHistory struct {
	Tool        string         `json:"tool"`
	Definitions []ToolRevision `json:"definitions"` // oldest first
	Count       int            `json:"count"`
}

// RevisionKind says what became of a tool.
type RevisionKind string

// The kinds of revision.
const (
	RevisionAdded   RevisionKind = "added"
	RevisionChanged RevisionKind = "changed"
	RevisionRemoved RevisionKind = "removed"
)

// A ToolRevision is one entry of a tool's history.
type ToolRevision struct {
	Seq        uint64         `json:"seq"`
	At         time.Time      `json:"at"`
	Change     RevisionKind   `json:"change"`
	Digest     string         `json:"digest,omitzero"`
	Definition jsontext.Value `json:"definition"`
	// Difference is from the definition before, across any removal.
	Difference
	// Held is set if a pin asked for its approval.
	Held     bool                  `json:"held"`
	Approval *catalogview.Approval `json:"approval"`
}

// A Difference is how one definition differs from another.
type Difference struct {
	Changes     []jsondiff.Change `json:"changes"`
	MoreChanges int               `json:"more_changes,omitzero"`
}

// ToolHistory returns each definition that a tool has had in this project. It first records
// the tool's source as it is now; if that fails, warn is told and the log alone answers.
func (r *Runtime) ToolHistory(ctx context.Context, name string, warn func(string)) (ToolHistory, error) {
	source, _, _ := strings.Cut(name, catalog.Separator)
	listing := r.Catalog.Only(source).List(ctx)
	if err := r.Executor.Definitions.SyncSource(ctx, source, listing); errors.Is(err, events.ErrRefused) {
		warn("the history may lack the present definition: " + err.Error())
	} else if err != nil {
		return ToolHistory{}, err
	}
	if len(listing.Skipped) > 0 && !slices.ContainsFunc(listing.Tools, func(tool *catalog.Definition) bool { return tool.Name == name }) {
		warn("the history may lack the present definition: " + listing.Skipped[0].Error)
	}
	revisions, err := r.Queries.History(ctx, r.Config.ProjectID, name)
	if err != nil {
		return ToolHistory{}, err
	}
	if len(revisions) == 0 {
		standings, err := r.Queries.Standings(ctx, catalogview.Selection{Project: r.Config.ProjectID})
		hint := suggest.Hint(name, slices.Collect(maps.Keys(standings.Tools)))
		return ToolHistory{}, cmp.Or(err, fmt.Errorf("this project has never had a tool %s%s", name, hint))
	}
	definitions, err := r.Queries.ReadDefinitions(ctx, revisions...)
	if err != nil {
		return ToolHistory{}, err
	}
	return ToolHistory{Tool: name, Definitions: describeRevisions(revisions, definitions), Count: len(revisions)}, nil
}

func describeRevisions(revisions catalogview.History, definitions []jsontext.Value) []ToolRevision {
	described := make([]ToolRevision, len(revisions))
	var previous jsontext.Value
	for i, revision := range revisions {
		entry := &described[i]
		*entry = ToolRevision{
			Seq: revision.Seq, At: revision.At, Change: RevisionChanged, Digest: revision.Definition,
			Definition: definitions[i], Held: revision.Held, Approval: revision.Approval,
		}
		if revision.Definition == "" {
			entry.Change = RevisionRemoved
			continue
		}
		if revisions[:i].Latest().Definition == "" {
			entry.Change = RevisionAdded
		}
		if previous != nil {
			entry.Changes, entry.MoreChanges = jsondiff.Compare(previous, definitions[i])
		}
		previous = definitions[i]
	}
	return described
}

// ToolsAt lists the catalog as it was recorded at a point, with the counts of that time. It asks no source.
func (r *Runtime) ToolsAt(ctx context.Context, point callindex.Point) ([]projections.Tool, error) {
	tools, err := r.Queries.At(point).RecordedTools(ctx, r.Config.ProjectID)
	first := []string{catalog.SourceBuiltin, catalog.SourceUser} // in reverse, since all others have the index -1
	slices.SortFunc(tools, func(a, b projections.Tool) int {
		return cmp.Or(
			cmp.Compare(slices.Index(first, b.Source), slices.Index(first, a.Source)),
			cmp.Compare(a.Source, b.Source), cmp.Compare(a.Name, b.Name))
	})
	return tools, err
}

// RankTools returns the tools that match any of the words of query, the best first.
func RankTools(tools []projections.Tool, query string) []projections.Tool {
	definitions := make([]*catalog.Definition, len(tools))
	for i, tool := range tools {
		definitions[i] = tool.Definition
	}
	var ranked []projections.Tool
	for _, i := range search.New(definitions).Rank(query) {
		ranked = append(ranked, tools[i])
	}
	return ranked
}
