package shapes

import (
	"slices"
	"strings"
)

// ChangeKind says how a result differs from all those before it.
type ChangeKind string

// The kinds of change.
const (
	Added   ChangeKind = "added"   // a field never seen before
	Missing ChangeKind = "missing" // a field that was always there before
	Retyped ChangeKind = "retyped" // a type never seen there; a fraction after whole numbers is none
)

// Change is one difference, reported by the first result that shows it.
type Change struct {
	Path string // a template path such as "0.tagName"; the root is "", a map's members are "*"
	Kind ChangeKind
}

// Breaking reports whether a reader of the earlier results could fail on this one.
func (c Change) Breaking() bool { return c.Kind != Added }

// maxChanges holds for each kind apart, so additions can't crowd out a breaking change.
const maxChanges = 32

type drift struct {
	changes []Change
	counts  map[ChangeKind]int
}

// settle ends the folding of a result, and returns what it changed, sorted by path.
func (t *tree) settle() []Change {
	var d drift
	d.settle(append(make([]*node, 0, 16), &t.root))
	slices.SortStableFunc(d.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return d.changes
}

// settle visits the last node of trail, which leads there from the root.
func (d *drift) settle(trail []*node) {
	n := trail[len(trail)-1]
	if n.before.kinds != 0 && n.now.kinds.broad() != n.before.kinds.broad() {
		d.report(Retyped, trail)
	}
	for _, field := range n.fields {
		switch {
		case n.before.objects == 0: // the top of a new subtree speaks for all of it
		case field.before.present == 0:
			d.report(Added, append(trail, field))
		case field.before.present == n.before.objects && !n.requires(field):
			d.report(Missing, append(trail, field))
		}
	}
	for child := range n.children {
		if child.touched {
			d.settle(append(trail, child))
		}
	}
	n.before, n.touched = n.now, false
}

func (d *drift) report(kind ChangeKind, trail []*node) {
	if d.counts[kind] == maxChanges {
		return
	}
	if d.counts == nil {
		d.counts = map[ChangeKind]int{}
	}
	d.counts[kind]++
	path := ""
	for i, child := range trail[1:] {
		path = joinPath(path, trail[i].step(child))
	}
	d.changes = append(d.changes, Change{path, kind})
}

// broad takes all numbers as one type.
func (k kinds) broad() kinds {
	if k&numeric != 0 {
		k |= numeric
	}
	return k &^ precision
}
