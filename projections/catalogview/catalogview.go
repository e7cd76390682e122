// Package catalogview is the view of the definitions that each project's tools have had.
package catalogview

import (
	"slices"
	"time"

	"graph/events"
	"graph/projections/ledger"
	"graph/projections/snapshot"
)

// A Revision is one change to one tool. The definition itself stays in the log.
type Revision struct {
	Seq        uint64          `json:"seq"`
	At         time.Time       `json:"at"`
	Source     string          `json:"source"`
	Definition string          `json:"definition"` // its digest; empty if the tool was removed
	Shape      string          `json:"shape,omitzero"`
	Location   events.Location `json:"location"`
	// Held is set if a pinned server offered it in place of the trusted definition.
	Held     bool      `json:"held,omitzero"`
	Approval *Approval `json:"approval,omitzero"`
	// Global is set if it shares its trust with other projects.
	Global bool `json:"global,omitzero"`
	// Submitted is set while only submitters have recorded it, whose word others don't redact by.
	Submitted bool `json:"submitted,omitzero"`
}

// A History is one tool's revisions, oldest first.
type History []Revision

// Latest is the zero revision if there is none.
func (h History) Latest() Revision {
	if len(h) == 0 {
		return Revision{}
	}
	return h[len(h)-1]
}

// A project maps each tool's name to its history.
type project map[string]History

// A View reads a project from the store when it is first needed.
type View struct {
	store   *snapshot.Store
	loaded  map[string]project
	changed map[string]bool
}

func projectKey(id string) string {
	return "catalog/" + id
}

// Restore starts the view from the store's last snapshot, if it has one.
func (v *View) Restore(store *snapshot.Store) error {
	*v = View{store: store, loaded: map[string]project{}, changed: map[string]bool{}}
	return nil
}

// Snapshot writes what has changed to the store.
func (v *View) Snapshot() error {
	for id := range v.changed {
		if err := v.store.PutJSON(projectKey(id), v.loaded[id]); err != nil {
			return err
		}
		delete(v.changed, id)
	}
	return nil
}

// Apply notes a change. Processes that saw the same change at once all record it, and it counts once.
func (v *View) Apply(entry *ledger.Entry) error {
	if entry.Kind != events.ToolDefined && entry.Kind != events.ToolRemoved && entry.Kind != events.ToolApproved {
		return nil
	}
	change := entry.Tool
	tools, err := v.project(change.Project)
	if err != nil {
		return err
	}
	global, err := v.project(Global)
	if err != nil {
		return err
	}
	history := tools[change.Name].under(global[change.Name])
	switch {
	case entry.Kind == events.ToolApproved:
		history.approve(change.Definition, entry.Record)
	case history.Latest().Definition != change.Definition:
		history = history.extend(entry, global[change.Name])
	case len(history) > 0 && !change.Pinned:
		// A rival saw part of a first listing that took several messages, and took the rest for new tools.
		history[len(history)-1].Held = false
	}
	if len(history) == 0 {
		return nil
	}
	if last := &history[len(history)-1]; last.Submitted && entry.Kind != events.ToolApproved && entry.Writer != events.BySubmitter {
		last.Submitted, last.Location = false, entry.Location // a digest doesn't vouch for the payload beside it
	}
	tools[change.Name], v.changed[change.Project] = history, true
	if trusted := history.Trusted(); change.Global && !change.Pinned && trusted.Definition == change.Definition {
		global[change.Name], v.changed[Global] = History{trusted}, true
	}
	return nil
}

// extend adds a definition or a removal. A project that first meets a tool under
// suspicion starts from the one that is trusted elsewhere, so that it can show the change.
func (h History) extend(entry *ledger.Entry, global History) History {
	change := entry.Tool
	revision := Revision{
		Seq: entry.Seq, At: entry.At, Source: change.Source, Definition: change.Definition, Shape: change.Shape,
		Location: entry.Location, Held: change.Pinned && change.Definition != h.Trusted().Definition, Global: change.Global,
		Submitted: entry.Writer == events.BySubmitter,
	}
	if len(h) == 0 && revision.Held && revision.Global && global.Latest().Definition != revision.Definition {
		h = slices.Clone(global)
	}
	return append(h, revision).under(global)
}

func (v *View) project(id string) (project, error) {
	if tools := v.loaded[id]; tools != nil {
		return tools, nil
	}
	tools := project{}
	if err := v.store.GetJSON(projectKey(id), &tools); err != nil {
		return nil, err
	}
	v.loaded[id] = tools
	return tools, nil
}

// A Selection is one tool of a project or, without a Tool, all of them.
type Selection struct {
	Project string `json:"project"`
	Tool    string `json:"tool,omitzero"`
	// WithGlobal asks for [Standings.Global] too, which only pinned tools need.
	WithGlobal bool `json:"with_global,omitzero"`
}

// Current maps the selected tools that have not been removed to their latest revisions.
func (v *View) Current(selection Selection) (map[string]Revision, error) {
	tools, err := v.selected(selection)
	current := make(map[string]Revision, len(tools))
	for name, history := range tools {
		if latest := history.Latest(); latest.Definition != "" {
			current[name] = latest
		}
	}
	return current, err
}

// History returns the revisions of the selected tool.
func (v *View) History(selection Selection) (History, error) {
	tools, err := v.selected(selection)
	return slices.Clone(tools[selection.Tool]), err
}

// selected returns the selected histories, with the approvals that other projects gave.
func (v *View) selected(selection Selection) (project, error) {
	tools, err := v.project(selection.Project)
	if err != nil {
		return nil, err
	}
	global, err := v.project(Global)
	picked := project{}
	for name, history := range tools {
		if selection.Tool == "" || selection.Tool == name {
			picked[name] = history.under(global[name])
		}
	}
	return picked, err
}
