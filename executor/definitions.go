package executor

import (
	"context"
	"log/slog"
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
	// Warn is told of each change to a server's tool that this process records. By default that is logged.
	Warn func(string)

	recorded  sync.Map   // tool name → recordedDefinition; never one that awaits approval
	reviewing sync.Map   // server → *sync.Mutex
	syncing   sync.Mutex // keeps calls that meet one change together from each mentioning it
}

type recordedDefinition struct {
	digest string
	pinned bool
	at     time.Time
}

// appendAfter appends drafts, in one sync with the tool's definition if that is new.
// A server's tool has been recorded by its review.
func (d *Definitions) appendAfter(ctx context.Context, tool *catalog.Definition, drafts []events.Draft) error {
	if tool == nil || tool.Kind == catalog.KindMCP || d.isRecorded(tool) {
		return d.Log.Append(ctx, drafts...)
	}
	standings, err := d.standing(ctx, tool)
	if err != nil {
		return err
	}
	if d.lacks(standings, tool) {
		drafts = slices.Insert(drafts, 0, d.defined(tool, standings))
	}
	if err := d.Log.Append(ctx, drafts...); err != nil {
		return err
	}
	d.noteRecorded(tool)
	return nil
}

func (d *Definitions) standing(ctx context.Context, tool *catalog.Definition) (catalogview.Standings, error) {
	return d.Queries.Standings(ctx, catalogview.Selection{Project: d.Project, Tool: tool.Name, WithGlobal: tool.Pinned})
}

// lacks reports whether this process has to record tool. It takes a submitter's word only if it is one itself.
func (d *Definitions) lacks(standings catalogview.Standings, tool *catalog.Definition) bool {
	standing := standings.Tools[tool.Name]
	return standing.Latest != tool.Digest() || standing.Submitted && d.Log.Writer() != events.BySubmitter
}

func (d *Definitions) noteRecorded(tool *catalog.Definition) {
	d.recorded.Store(tool.Name, recordedDefinition{digest: tool.Digest(), pinned: tool.Pinned, at: time.Now()})
}

func (d *Definitions) isRecorded(tool *catalog.Definition) bool {
	value, _ := d.recorded.Load(tool.Name)
	last, _ := value.(recordedDefinition)
	return last.digest == tool.Digest() && last.pinned == tool.Pinned && time.Since(last.at) < recordedFor
}

// Sync records how a whole listing differs from the log. A tool of a source
// that was only partly listed is not taken for removed.
func (d *Definitions) Sync(ctx context.Context, listing catalog.Listing) error {
	return d.sync(ctx, listing, func(string) bool { return true })
}

// SyncSource is Sync for the listing of one source.
func (d *Definitions) SyncSource(ctx context.Context, source string, listing catalog.Listing) error {
	return d.SyncSources(ctx, []string{source}, listing)
}

// SyncSources is Sync for the listing of some sources.
func (d *Definitions) SyncSources(ctx context.Context, sources []string, listing catalog.Listing) error {
	return d.sync(ctx, listing, func(name string) bool { return slices.Contains(sources, name) })
}

func (d *Definitions) sync(ctx context.Context, listing catalog.Listing, listed func(source string) bool) error {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	pinned := slices.ContainsFunc(listing.Tools, func(tool *catalog.Definition) bool { return tool.Pinned })
	standings, err := d.Queries.Standings(ctx, catalogview.Selection{Project: d.Project, WithGlobal: pinned})
	if err != nil {
		return err
	}
	var drafts []events.Draft
	var mentions []string
	unlisted := maps.Clone(standings.Tools)
	for _, tool := range listing.Tools {
		if d.lacks(standings, tool) {
			drafts = append(drafts, d.defined(tool, standings))
			if mention := describeChange(tool, standings); mention != "" && standings.Tools[tool.Name].Latest != tool.Digest() {
				mentions = append(mentions, mention)
			}
		}
		delete(unlisted, tool.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		source := unlisted[name].Source
		partly := slices.ContainsFunc(listing.Skipped, func(s catalog.Skipped) bool { return s.Source == source })
		if unlisted[name].Latest != "" && listed(source) && !partly {
			change := &events.ToolChange{Project: d.Project, Name: name, Source: source}
			drafts = append(drafts, events.Draft{Event: events.Event{Kind: events.ToolRemoved, Tool: change}})
		}
	}
	if len(drafts) == 0 {
		return nil
	}
	for _, draft := range drafts {
		d.recorded.Delete(draft.Tool.Name)
	}
	if err := d.Log.Append(ctx, drafts...); err != nil {
		return err
	}
	for _, mention := range mentions {
		if d.Warn == nil {
			slog.Warn(mention)
		} else {
			d.Warn(mention)
		}
	}
	return nil
}

func (d *Definitions) defined(tool *catalog.Definition, standings catalogview.Standings) events.Draft {
	change := &events.ToolChange{
		Project: d.Project, Name: tool.Name, Source: tool.Source,
		Definition: tool.Digest(), Shape: tool.ShapeKey(), Pinned: standings.Guards(tool), Global: tool.GlobalTrust,
	}
	return events.Draft{Event: events.Event{Kind: events.ToolDefined, Tool: change}, Payload: jsonvalue.MustMarshal(tool)}
}
