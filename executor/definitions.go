package executor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"graph/catalog"
	"graph/events"
	"graph/projections"
	"graph/projections/catalogview"
	"graph/shapes/jsonvalue"
)

// Another process of the project may record another definition meanwhile, so what is known to be recorded goes stale.
const recordedFor = time.Minute

// Definitions records a project's catalog whenever it differs from the one that was recorded last.
type Definitions struct {
	Project string
	Log     *events.Log
	Queries *projections.Client

	recorded sync.Map // tool name → recordedDefinition
}

type recordedDefinition struct {
	digest string
	at     time.Time
}

// appendAfter appends drafts, in one sync with the tool's definition if that is new.
func (d *Definitions) appendAfter(ctx context.Context, tool *catalog.Definition, drafts []events.Draft) error {
	if tool == nil || d.isRecorded(tool) {
		return d.Log.Append(ctx, drafts...)
	}
	current, err := d.Queries.Definitions(ctx, catalogview.Selection{Project: d.Project, Tool: tool.Name})
	if err != nil {
		return err
	}
	if current[tool.Name].Definition != tool.Digest() {
		drafts = slices.Insert(drafts, 0, d.defined(tool))
	}
	if err := d.Log.Append(ctx, drafts...); err != nil {
		return err
	}
	d.recorded.Store(tool.Name, recordedDefinition{digest: tool.Digest(), at: time.Now()})
	return nil
}

func (d *Definitions) isRecorded(tool *catalog.Definition) bool {
	value, _ := d.recorded.Load(tool.Name)
	last, _ := value.(recordedDefinition)
	return last.digest == tool.Digest() && time.Since(last.at) < recordedFor
}

// Sync records how a whole listing differs from the log. A tool of a source
// that was only partly listed is not taken for removed.
func (d *Definitions) Sync(ctx context.Context, listing catalog.Listing) error {
	current, err := d.Queries.Definitions(ctx, catalogview.Selection{Project: d.Project})
	if err != nil {
		return err
	}
	var drafts []events.Draft
	for _, tool := range listing.Tools {
		if current[tool.Name].Definition != tool.Digest() {
			drafts = append(drafts, d.defined(tool))
		}
		delete(current, tool.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(current)) {
		source := current[name].Source
		if !slices.ContainsFunc(listing.Skipped, func(s catalog.Skipped) bool { return s.Source == source }) {
			change := &events.ToolChange{Project: d.Project, Name: name, Source: source}
			drafts = append(drafts, events.Draft{Event: events.Event{Kind: events.ToolRemoved, Tool: change}})
		}
	}
	if len(drafts) == 0 {
		return nil
	}
	return d.Log.Append(ctx, drafts...)
}

func (d *Definitions) defined(tool *catalog.Definition) events.Draft {
	change := &events.ToolChange{Project: d.Project, Name: tool.Name, Source: tool.Source, Definition: tool.Digest()}
	return events.Draft{Event: events.Event{Kind: events.ToolDefined, Tool: change}, Payload: jsonvalue.MustMarshal(tool)}
}
