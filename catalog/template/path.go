package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"graph/catalog/suggest"
)

// Roots holds the values that paths start from, as jsonvalue.Decode or [Lazy] gives them. Rendering only reads them.
type Roots map[string]any

// The ways in which a path can fail.
var (
	// ErrUnknownRoot means that the path starts with a name that is no root.
	ErrUnknownRoot = errors.New("unknown root")
	// ErrBadPath means that the data has another shape than the path expects.
	ErrBadPath = errors.New("bad path")
	// ErrEmptyData means that nothing was found: an index is past the end, or a step leads into null.
	ErrEmptyData = errors.New("empty data")
)

// follow walks path down from value. It returns the last value reached and how many keys led there.
func (r *renderer) follow(value any, path []string) (reached any, steps int) {
	for i, key := range path {
		value = Open(r.note.unwrap(value))
		next, ok := child(value, key, i == len(path)-1)
		if !ok {
			return value, i
		}
		value = next
	}
	return r.note.unwrap(value), len(path)
}

func child(value any, key string, final bool) (any, bool) {
	counts := final && key == "length"
	switch v := value.(type) {
	case map[string]any:
		next, ok := v[key]
		return next, ok
	case []any:
		if counts {
			return number(len(v)), true
		}
		if !isIndex(key) {
			return nil, false
		}
		if i, err := strconv.Atoi(key); err == nil && i < len(v) {
			return v[i], true
		}
	case string:
		if counts {
			return number(utf8.RuneCountInString(v)), true
		}
	}
	return nil, false
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }

func isIndex(key string) bool { return strings.Trim(key, "0123456789") == "" }

func unknownRoot(n *node, roots Roots) error {
	return fmt.Errorf("%w %q in {{%s}} (roots: %s)%s", ErrUnknownRoot, clip(n.path[0]), clip(n.text),
		listKeys(roots), suggest.Hint(n.path[0], slices.Collect(maps.Keys(roots))))
}

// deadEnd explains why the key n.path[at] leads nowhere from value.
func deadEnd(n *node, at int, value any) error {
	tag, parent, key := clip(n.text), clip(strings.Join(n.path[:at], ".")), n.path[at]
	switch v := value.(type) {
	case nil:
		return fmt.Errorf("%w at {{%s}}: %s is null", ErrEmptyData, tag, parent)
	case map[string]any:
		return fmt.Errorf("%w {{%s}}: %s has no key %q (keys: %s)%s", ErrBadPath, tag, parent, clip(key),
			listKeys(v), suggest.Hint(key, slices.Collect(maps.Keys(v))))
	case []any:
		if isIndex(key) {
			return fmt.Errorf("%w at {{%s}}: %s has length %d", ErrEmptyData, tag, parent, len(v))
		}
		return fmt.Errorf("%w {{%s}}: %s is an array; use an index, a final length, or a section", ErrBadPath, tag, parent)
	case string:
		return fmt.Errorf("%w {{%s}}: %s is a string, which has only a length", ErrBadPath, tag, parent)
	case bool:
		return fmt.Errorf("%w {{%s}}: %s is a boolean, which has no keys", ErrBadPath, tag, parent)
	default:
		return fmt.Errorf("%w {{%s}}: %s is a number, which has no keys", ErrBadPath, tag, parent)
	}
}

func listKeys(object map[string]any) string {
	const most = 50
	if len(object) == 0 {
		return "none"
	}
	keys := slices.Sorted(maps.Keys(object))
	keys = keys[:min(len(keys), most)]
	for i, key := range keys {
		keys[i] = clip(key)
	}
	if len(object) > most {
		keys = append(keys, fmt.Sprintf("and %d more", len(object)-most))
	}
	return strings.Join(keys, ", ")
}
