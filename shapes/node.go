package shapes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// kinds is a set of JSON types. Snapshots store these bits.
type kinds uint16

const (
	kindArray kinds = 1 << iota
	kindBoolean
	kindInteger
	kindNull
	kindNumber
	kindObject
	kindString
	pastFloat64 // some number may not survive a float64
	pastInt64   // some integer doesn't fit an int64

	numeric   = kindInteger | kindNumber
	precision = pastFloat64 | pastInt64
)

// names gives the JSON Schema types, sorted.
func (k kinds) names() []string {
	if k&kindNumber != 0 {
		k &^= kindInteger
	}
	var names []string
	for bit, name := range [...]string{"array", "boolean", "integer", "null", "number", "object", "string"} {
		if k&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// tally is what has been seen at one place.
type tally struct {
	kinds   kinds
	present int64 // values here; for a field, the objects that had it
	objects int64 // values here that were objects
}

func (t *tally) add(other tally) {
	t.kinds |= other.kinds
	t.present += other.present
	t.objects += other.objects
}

// node stands for all values at one path.
type node struct {
	key    string // set if the node is a field
	now    tally
	before tally // without the result being folded
	sample jsontext.Value

	items  *node   // all array elements
	values *node   // all members, once objects here count as maps
	fields []*node // until then, in order of first sight
	index  map[string]int

	lastOwner int64 // which of the parent's objects last had this field
	touched   bool  // by the result being folded
	cut       bool  // in a view: what lies below is not known
}

func (n *node) addField(field *node) {
	if n.index == nil {
		n.index = map[string]int{}
	}
	n.index[field.key] = len(n.fields)
	n.fields = append(n.fields, field)
}

func (n *node) requires(field *node) bool { return field.now.present == n.now.objects }

func (n *node) children(yield func(*node) bool) {
	if n.items != nil && !yield(n.items) || n.values != nil && !yield(n.values) {
		return
	}
	for _, field := range n.fields {
		if !yield(field) {
			return
		}
	}
}

// step is the part of a template path that leads to child. The members of a map
// are "*", and a key that would read as something else is quoted.
func (n *node) step(child *node) string {
	switch {
	case child == n.items:
		return "0"
	case child == n.values:
		return "*"
	case child.key == "" || child.key == "*" || strings.TrimSpace(child.key) != child.key,
		strings.ContainsFunc(child.key, func(r rune) bool { return r == '.' || r == '"' || !strconv.IsPrint(r) }):
		return strconv.Quote(child.key)
	}
	return child.key
}

func joinPath(path, step string) string {
	if path == "" {
		return step
	}
	return path + "." + step
}

// view copies n down to depth, with its fields sorted.
func (n *node) view(depth int) *node {
	if n == nil {
		return nil
	}
	view := &node{key: n.key, now: n.now, sample: n.sample, cut: depth == 0}
	if view.cut {
		return view
	}
	view.items, view.values = n.items.view(depth-1), n.values.view(depth-1)
	for _, field := range n.fields {
		view.fields = append(view.fields, field.view(depth-1))
	}
	slices.SortFunc(view.fields, func(a, b *node) int { return strings.Compare(a.key, b.key) })
	return view
}
