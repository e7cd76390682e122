package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"graph/catalog"
	"graph/events"
	"graph/projections/catalogview"
)

// ErrUnapproved is the reason for rejecting a pinned tool whose definition is not the trusted one.
var ErrUnapproved = errors.New("awaits approval")

// review records a server's tool if it has changed, and reports whether it awaits approval. Only
// a tool that may run is remembered, so calls ask nothing and yet an approval counts at once.
func (d *Definitions) review(ctx context.Context, tools *catalog.Catalog, tool *catalog.Definition) (held bool, err error) {
	if tool.Kind != catalog.KindMCP || d.isRecorded(tool) {
		return false, nil
	}
	// A flood of first calls would otherwise each ask the log, and each wait in turn to record the same listing.
	turn, _ := d.reviewing.LoadOrStore(tool.Source, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	if d.isRecorded(tool) {
		return false, nil
	}
	standings, err := d.Record(ctx, tools, tool)
	if err != nil {
		return false, err
	}
	if held = standings.AwaitsApproval(tool); !held {
		d.noteRecorded(tool)
	}
	return held, nil
}

// Record makes tool the latest definition in the log, and returns its standing then. If it differs, all of its
// source is recorded: a first use must cover every tool, or the others would look new when they are called.
func (d *Definitions) Record(ctx context.Context, tools *catalog.Catalog, tool *catalog.Definition) (catalogview.Standings, error) {
	standings, err := d.standing(ctx, tool)
	if err != nil || !d.lacks(standings, tool) {
		return standings, err
	}
	listing := tools.Only(tool.Source).List(ctx)
	// The server may have changed again since tool was looked up.
	if i := slices.IndexFunc(listing.Tools, func(other *catalog.Definition) bool { return other.Name == tool.Name }); i >= 0 {
		listing.Tools[i] = tool
	} else {
		listing.Tools = append(listing.Tools, tool)
	}
	if err := d.SyncSource(ctx, tool.Source, listing); err != nil {
		return standings, err
	}
	return d.standing(ctx, tool)
}

// Approve trusts exactly this definition, which must have been recorded.
func (d *Definitions) Approve(ctx context.Context, tool *catalog.Definition, by events.Origin) error {
	change := &events.ToolChange{Project: d.Project, Name: tool.Name, Source: tool.Source, Definition: tool.Digest(), Global: tool.GlobalTrust}
	return d.Log.Append(ctx, events.Draft{Event: events.Event{Kind: events.ToolApproved, Tool: change, By: &by}})
}

// describeChange words a definition that is about to be recorded, or returns "" if it is not worth a word.
func describeChange(tool *catalog.Definition, standings catalogview.Standings) string {
	changed := standings.Replaces(tool)
	switch held := standings.AwaitsApproval(tool); {
	case held && changed:
		return fmt.Sprintf("the definition of %s has changed, and its calls are rejected; %s", tool.Name, approvalAdvice(tool.Name))
	case held:
		return fmt.Sprintf("%s is new on a pinned server, and its calls are rejected; %s", tool.Name, approvalAdvice(tool.Name))
	case changed && tool.Kind == catalog.KindMCP:
		return fmt.Sprintf("the definition of %s has changed; see `graph tool history %[1]s`", tool.Name)
	default:
		return ""
	}
}

func approvalAdvice(name string) string {
	return fmt.Sprintf("read `graph tool history %s`, then run `graph tool approve %[1]s`", name)
}
