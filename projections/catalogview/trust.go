package catalogview

import (
	"slices"
	"time"

	"graph/catalog"
	"graph/events"
)

// Global stands in a project's place for the servers of the global config. Each
// of its histories is the one revision that was trusted last, in whichever project.
const Global = "(global)"

// An Approval is a person's acceptance of a definition.
type Approval struct {
	Seq   uint64    `json:"seq"`
	At    time.Time `json:"at"`
	Actor string    `json:"actor"`
}

// Trusted reports whether the revision is a definition that needed no approval, or got it.
func (r Revision) Trusted() bool {
	return r.Definition != "" && (!r.Held || r.Approval != nil)
}

// Trusted is the one definition that a pinned server may offer: the latest to have been trusted.
// It outlasts the tool's removal. If there is none, the revision is the zero one.
func (h History) Trusted() Revision {
	for _, revision := range slices.Backward(h) {
		if revision.Trusted() {
			return revision
		}
	}
	return Revision{}
}

// under returns h with the trust that its latest revision has got in another project.
func (h History) under(global History) History {
	latest, trusted := h.Latest(), global.Latest()
	if !latest.Global || latest.Trusted() || latest.Definition != trusted.Definition {
		return h
	}
	h = slices.Clone(h)
	h[len(h)-1].Held, h[len(h)-1].Approval = trusted.Held, trusted.Approval
	return h
}

// approve names a digest, so it never covers a change that came after the person looked.
func (h History) approve(digest string, event *events.Record) {
	for i, revision := range slices.Backward(h) {
		if revision.Definition != digest {
			continue
		}
		if revision.Held && revision.Approval == nil {
			h[i].Approval = &Approval{Seq: event.Seq, At: event.At}
			if event.By != nil {
				h[i].Approval.Actor = event.By.Actor
			}
		}
		return
	}
}

// A Standing is what the log says of one tool now.
type Standing struct {
	Source  string `json:"source"`
	Latest  string `json:"latest,omitzero"`  // a digest; empty if the tool was removed
	Trusted string `json:"trusted,omitzero"` // a digest; empty if none ever was
	// Submitted is that of the latest revision.
	Submitted bool `json:"submitted,omitzero"`
}

// Standings are those of tools by name, removed ones included.
type Standings struct {
	Tools map[string]Standing `json:"tools"`
	// Sources are all that the project has ever had a tool from, whichever tools were selected.
	Sources map[string]bool `json:"sources"`
	// Global are the standings that all projects share.
	Global *Standings `json:"global,omitzero"`
}

// shared returns the standings that count for tool beside the project's own.
func (s Standings) shared(tool *catalog.Definition) Standings {
	if !tool.GlobalTrust || s.Global == nil {
		return Standings{}
	}
	return *s.Global
}

// Guards reports whether tool is past its server's first use, which is taken on trust, and pinned.
func (s Standings) Guards(tool *catalog.Definition) bool {
	return tool.Pinned && (s.Sources[tool.Source] || s.shared(tool).Sources[tool.Source])
}

// AwaitsApproval reports whether calls of tool are rejected. It holds whether or not tool has been recorded yet.
func (s Standings) AwaitsApproval(tool *catalog.Definition) bool {
	return s.Guards(tool) && s.Tools[tool.Name].Trusted != tool.Digest() && s.shared(tool).Tools[tool.Name].Trusted != tool.Digest()
}

// Replaces reports whether tool, which is yet to be recorded, takes the place of another definition.
func (s Standings) Replaces(tool *catalog.Definition) bool {
	before := s.Tools[tool.Name]
	if before == (Standing{}) && s.AwaitsApproval(tool) {
		before = s.shared(tool).Tools[tool.Name]
	}
	return before.Latest != "" || before.Trusted != "" && before.Trusted != tool.Digest()
}

// Standings returns those of the selected tools.
func (v *View) Standings(selection Selection) (Standings, error) {
	selected, err := v.selected(selection)
	if err != nil {
		return Standings{}, err
	}
	standings := Standings{Tools: make(map[string]Standing, len(selected)), Sources: map[string]bool{}}
	for _, history := range v.loaded[selection.Project] {
		standings.Sources[history.Latest().Source] = true
	}
	for name, history := range selected {
		latest := history.Latest()
		standings.Tools[name] = Standing{Source: latest.Source, Latest: latest.Definition, Trusted: history.Trusted().Definition, Submitted: latest.Submitted}
	}
	if selection.WithGlobal {
		standings.Global = new(Standings)
		*standings.Global, err = v.Standings(Selection{Project: Global, Tool: selection.Tool})
	}
	return standings, err
}
