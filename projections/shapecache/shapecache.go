// Package shapecache is the view of what each tool really returns, and how often it has.
package shapecache

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/projections/ledger"
	"graph/projections/snapshot"
	"graph/shapes"
	"graph/shapes/jsonvalue"
)

const directoryKey = "shapes"

// An Info names a shape and counts the results behind it.
type Info struct {
	Key        string `json:"key"`
	Tool       string `json:"tool"`
	Project    string `json:"project"`    // the one that defines the tool, if any does
	Definition string `json:"definition"` // the latest that fed it
	SeenCount  int64  `json:"seen_count"`
	LastSeq    uint64 `json:"last_seq"`
	// ExampleFrom is the project of the call that gave the example. A model may see it only there.
	ExampleFrom string `json:"example_from,omitzero"`
}

// An Observed is a shape as a query returns it.
type Observed struct {
	Info
	Schema  jsontext.Value `json:"schema"`
	Example jsontext.Value `json:"example"`
}

// A View reads a shape from the store when it is first needed.
type View struct {
	store     *snapshot.Store
	directory map[string]*Info
	loaded    map[string]*shapes.Shape
	changed   map[string]bool
	drifted   map[string]*Drift // since the last snapshot
}

func shapeKey(key string) string {
	return directoryKey + "/" + key
}

// Restore starts the view from the store's last snapshot, if it has one.
func (v *View) Restore(store *snapshot.Store) error {
	*v = View{
		store: store, directory: map[string]*Info{}, loaded: map[string]*shapes.Shape{},
		changed: map[string]bool{}, drifted: map[string]*Drift{},
	}
	return store.GetJSON(directoryKey, &v.directory)
}

// Snapshot writes what has changed to the store.
func (v *View) Snapshot() error {
	if len(v.changed) == 0 {
		return nil
	}
	for key := range v.changed {
		data, err := v.loaded[key].MarshalBinary()
		if err != nil {
			return err
		}
		if err := v.store.Put(shapeKey(key), data); err != nil {
			return err
		}
	}
	for key, drift := range v.drifted {
		if err := v.store.PutJSON(driftKey(key), drift); err != nil {
			return err
		}
		delete(v.drifted, key)
	}
	if err := v.store.PutJSON(directoryKey, v.directory); err != nil {
		return err
	}
	clear(v.changed)
	return nil
}

// Apply feeds the result of an ok call to its tool's shape, or resets a shape.
func (v *View) Apply(entry *ledger.Entry) error {
	if entry.Kind == events.ShapeReset {
		v.reset(entry.Shape.Key)
		return nil
	}
	if entry.Kind != events.CallEnded || entry.Late || entry.Ending.Status != events.StatusOK || entry.Payload == nil {
		return nil
	}
	request := entry.Call.Request
	if request.Internal {
		return nil
	}
	if entry.Object != "" && !entry.Payload.IsValid(jsonvalue.Lenient) { // any other was checked with its line
		return nil
	}
	shape, err := v.shape(request.Shape)
	if err != nil {
		return err
	}
	result := entry.Result()
	shown := shape.WouldShow(result)
	changes := shape.Add(result)
	info := v.directory[request.Shape]
	if info == nil {
		info = &Info{Key: request.Shape, Tool: request.Tool, Project: request.DefinedBy}
		v.directory[request.Shape] = info
	}
	info.Definition, info.SeenCount, info.LastSeq = request.Definition, shape.Seen(), entry.Seq
	if shown {
		info.ExampleFrom = request.Project
	}
	v.changed[request.Shape] = true
	return v.noteDrift(entry, changes)
}

func (v *View) reset(key string) {
	if v.directory[key] != nil {
		delete(v.directory, key)
		v.loaded[key], v.drifted[key], v.changed[key] = new(shapes.Shape), new(Drift), true
	}
}

func (v *View) shape(key string) (*shapes.Shape, error) {
	if shape := v.loaded[key]; shape != nil {
		return shape, nil
	}
	data, err := v.store.Get(shapeKey(key), nil)
	if err != nil {
		return nil, err
	}
	shape := new(shapes.Shape)
	if data != nil {
		if err := shape.UnmarshalBinary(data); err != nil {
			return nil, fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
		}
	}
	v.loaded[key] = shape
	return shape, nil
}

// Infos lists every shape by tool, then project, then age.
func (v *View) Infos() []Info {
	infos := make([]Info, 0, len(v.directory))
	for _, info := range v.directory {
		infos = append(infos, *info)
	}
	slices.SortFunc(infos, func(a, b Info) int {
		return cmp.Or(cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Project, b.Project), cmp.Compare(a.LastSeq, b.LastSeq))
	})
	return infos
}

// A Ref picks a shape: the one with Key, or without a Key the latest that was fed under the name Tool.
type Ref struct {
	Tool string `json:"tool"`
	Key  string `json:"key,omitzero"`
	// Project, if set, passes over the shapes of other projects' tools.
	Project string `json:"project,omitzero"`
}

// VisibleIn reports whether the shape's tool is a project's own, or no project's.
func (i Info) VisibleIn(project string) bool {
	return i.Project == "" || i.Project == project
}

// resolve returns nil if there is no such shape.
func (v *View) resolve(ref Ref) (info *Info) {
	if ref.Key != "" {
		return v.directory[ref.Key]
	}
	for _, other := range v.directory {
		if other.Tool == ref.Tool && (ref.Project == "" || other.VisibleIn(ref.Project)) && (info == nil || other.LastSeq > info.LastSeq) {
			info = other
		}
	}
	return info
}

// Find returns nil if there is no such shape.
func (v *View) Find(ref Ref) (*Observed, error) {
	info := v.resolve(ref)
	if info == nil {
		return nil, nil
	}
	shape, err := v.shape(info.Key)
	if err != nil {
		return nil, err
	}
	return &Observed{Info: *info, Schema: shape.Schema(), Example: shape.Example()}, nil
}

// Saved returns a shape in the form that [shapes.Shape.UnmarshalBinary] reads.
func (v *View) Saved(key string) ([]byte, error) {
	shape, err := v.shape(key)
	if err != nil {
		return nil, err
	}
	return shape.MarshalBinary()
}
