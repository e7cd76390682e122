// Package jsondiff says where two JSON values differ.
package jsondiff

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxChanges is the most changes that [Compare] returns.
const MaxChanges = 200

// A Change is one value that was added, removed or replaced.
type Change struct {
	// Path is keys and indexes joined by dots, such as items.0.name, and empty for the whole value.
	// An odd key is quoted. The index of a removed element is the one that it had.
	Path   string         `json:"path"`
	Before jsontext.Value `json:"before,omitzero"` // nil if absent
	After  jsontext.Value `json:"after,omitzero"`  // nil if absent
}

// Compare returns the first changes, by key and index, and counts the rest. They share
// the memory of its arguments, either of which may be nil.
//
// Spacing, the order of keys and the spelling of escapes make no difference. A number's
// digits do. An element that enters or leaves an array is one change, not a shift of all that follow.
func Compare(before, after jsontext.Value) (changes []Change, more int) {
	var c comparison
	c.values(parse(before), parse(after))
	return c.changes, c.more
}

type comparison struct {
	path    []string
	changes []Change
	more    int
}

func (c *comparison) values(before, after node) {
	switch {
	case before.sum == after.sum:
	case before.members != nil && after.members != nil:
		c.objects(before.members, after.members)
	case before.text.Kind() == '[' && after.text.Kind() == '[':
		c.arrays(before.elements, after.elements)
	case len(c.changes) == MaxChanges:
		c.more++
	default:
		c.changes = append(c.changes, Change{Path: strings.Join(c.path, "."), Before: before.text, After: after.text})
	}
}

func (c *comparison) under(step string, before, after node) {
	c.path = append(c.path, step)
	c.values(before, after)
	c.path = c.path[:len(c.path)-1]
}

func (c *comparison) objects(before, after map[string]node) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		step := key
		if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == '.' || r == '"' || r == ' ' || !unicode.IsPrint(r) }) {
			step = strconv.Quote(key)
		}
		c.under(step, before[key], after[key])
	}
}

// arrays pairs elements in order, but passes over one if that lets its partner meet an equal later on.
func (c *comparison) arrays(before, after []node) {
	leftBefore, leftAfter := map[checksum]int{}, map[checksum]int{}
	for _, element := range before {
		leftBefore[element.sum]++
	}
	for _, element := range after {
		leftAfter[element.sum]++
	}
	for i, j := 0, 0; i < len(before) || j < len(after); {
		var old, now node
		if i < len(before) {
			old = before[i]
		}
		if j < len(after) {
			now = after[j]
		}
		oldStays, nowWasThere := leftAfter[old.sum] >= leftBefore[old.sum], leftBefore[now.sum] >= leftAfter[now.sum]
		if old.text != nil && now.text != nil && old.sum != now.sum && oldStays != nowWasThere {
			if oldStays {
				old = node{}
			} else {
				now = node{}
			}
		}
		index := j
		if now.text == nil {
			index = i
		}
		c.under(strconv.Itoa(index), old, now)
		if old.text != nil {
			leftBefore[old.sum]--
			i++
		}
		if now.text != nil {
			leftAfter[now.sum]--
			j++
		}
	}
}
