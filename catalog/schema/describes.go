package schema

import (
	"slices"
	"strconv"
	"strings"
)

// Describes reports whether the schema gives a type to the values at a path of
// a shape: keys and indexes joined by dots, with odd keys quoted.
func (o *Outline) Describes(path string) bool {
	nodes := expand(o.root, possible)
	for path != "" {
		var step string
		if quoted, err := strconv.QuotedPrefix(path); err == nil && path[0] == '"' {
			step, _ = strconv.Unquote(quoted)
			path = strings.TrimPrefix(path[len(quoted):], ".")
		} else {
			step, path, _ = strings.Cut(path, ".")
		}
		nodes = below(nodes, step)
	}
	return slices.ContainsFunc(nodes, func(n *node) bool { return n.types != 0 })
}
