package catalogview

import (
	"slices"
	"time"

	"graph/catalog"
	"graph/events"
)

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
}

// Standings are those of tools by name, removed ones included.
type Standings struct {
	Tools map[string]Standing `json:"tools"`
	// Sources are all that the project has ever had a tool from, whichever tools were selected.
	Sources map[string]bool `json:"sources"`
}

// Guards reports whether tool is past its server's first use, which is taken on trust, and pinned.
func (s Standings) Guards(tool *catalog.Definition) bool {
	return tool.Pinned && s.Sources[tool.Source]
}

// AwaitsApproval reports whether calls of tool are rejected. It holds whether or not tool has been recorded yet.
func (s Standings) AwaitsApproval(tool *catalog.Definition) bool {
	return s.Guards(tool) && s.Tools[tool.Name].Trusted != tool.Digest()
}

// Standings returns those of the selected tools.
func (v *View) Standings(selection Selection) (Standings, error) {
	tools, err := v.project(selection.Project)
	standings := Standings{Tools: map[string]Standing{}, Sources: map[string]bool{}}
	for name, history := range tools {
		latest := history.Latest()
		standings.Sources[latest.Source] = true
		if selection.Tool == "" || selection.Tool == name {
			standings.Tools[name] = Standing{Source: latest.Source, Latest: latest.Definition, Trusted: history.Trusted().Definition}
		}
	}
	return standings, err
}
