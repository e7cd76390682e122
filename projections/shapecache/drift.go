package shapecache

import (
	"slices"
	"time"

	"graph/events"
	"graph/projections/ledger"
	"graph/shapes"
)

// maxKept holds for additions, breaking changes and violations apart, so that none crowds out another.
const maxKept = 256

// A Sighting is the ending in which something showed.
type Sighting struct {
	Seq  uint64    `json:"seq"`
	At   time.Time `json:"at"`
	Call events.ID `json:"call"`
}

// A Change is how a result differed from all those before it.
type Change struct {
	Sighting
	Path     string            `json:"path"`
	Change   shapes.ChangeKind `json:"change"`
	Breaking bool              `json:"breaking"`
}

// A Violation is a rule of a declared schema that results broke. Its Sighting is the latest.
type Violation struct {
	Sighting
	events.Violation
	Results int64 `json:"results"`
}

// Drift is what a shape's results have changed and broken, oldest first.
type Drift struct {
	Changes    []Change    `json:"changes"`
	Violations []Violation `json:"violations"`
	// Dropped counts the changes that later ones have pushed out.
	Dropped int64 `json:"dropped"`
}

func (d *Drift) note(entry *ledger.Entry, changes []shapes.Change) {
	seen := Sighting{Seq: entry.Seq, At: entry.At, Call: entry.Call.ID}
	for _, change := range changes {
		d.addChange(Change{Sighting: seen, Path: change.Path, Change: change.Kind, Breaking: change.Breaking()})
	}
	for _, violation := range entry.Ending.Violations {
		d.addViolation(Violation{Sighting: seen, Violation: violation, Results: 1})
	}
}

func (d *Drift) addChange(next Change) {
	alike, oldest := 0, 0
	for i, change := range slices.Backward(d.Changes) {
		if change.Breaking == next.Breaking {
			alike, oldest = alike+1, i
		}
	}
	if alike == maxKept {
		d.Changes = slices.Delete(d.Changes, oldest, oldest+1)
		d.Dropped++
	}
	d.Changes = append(d.Changes, next)
}

func (d *Drift) addViolation(next Violation) {
	if i := slices.IndexFunc(d.Violations, func(v Violation) bool { return v.Violation == next.Violation }); i >= 0 {
		next.Results += d.Violations[i].Results
		d.Violations = slices.Delete(d.Violations, i, i+1)
	} else if len(d.Violations) == maxKept {
		d.Violations = slices.Delete(d.Violations, 0, 1)
	}
	d.Violations = append(d.Violations, next)
}

func driftKey(key string) string {
	return "drift/" + key
}

// Drift returns a copy of a shape's drift.
func (v *View) Drift(key string) (drift Drift, err error) {
	if unsaved := v.drifted[key]; unsaved != nil {
		return Drift{Changes: slices.Clone(unsaved.Changes), Violations: slices.Clone(unsaved.Violations), Dropped: unsaved.Dropped}, nil
	}
	err = v.store.GetJSON(driftKey(key), &drift)
	return drift, err
}

func (v *View) noteDrift(entry *ledger.Entry, changes []shapes.Change) error {
	request := entry.Call.Request
	if request.CallerShaped {
		changes = nil
	}
	if len(changes) == 0 && len(entry.Ending.Violations) == 0 {
		return nil
	}
	if v.drifted[request.Shape] == nil {
		saved, err := v.Drift(request.Shape)
		if err != nil {
			return err
		}
		v.drifted[request.Shape] = &saved
	}
	v.drifted[request.Shape].note(entry, changes)
	return nil
}
