package shapes

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Field describes the values at one template path.
type Field struct {
	Path  string   // as in [Change]
	Types []string // JSON Schema types, sorted
	// Of OutOf objects that could have had the field, Present did. For the root,
	// array elements and a map's members, both are the number of values.
	Present, OutOf int64
	// Sample is an early string, number or boolean from there, cut short, or else
	// null. Like the example, it is somebody's data.
	Sample jsontext.Value
}

// Fields lists every path, parents first and keys sorted. The root is listed
// only if nothing lies below it.
func (s *Shape) Fields() []Field {
	if s.seen == 0 {
		return nil
	}
	root := s.tree.view()
	fields := appendFields(nil, root, "", root.now.present)
	if len(fields) > 1 {
		return fields[1:]
	}
	return fields
}

func appendFields(fields []Field, n *node, path string, outOf int64) []Field {
	sample := jsontext.Value("null")
	if n.sample != nil {
		sample = bytes.Clone(n.sample)
	}
	fields = append(fields, Field{path, n.now.kinds.names(), n.now.present, outOf, sample})
	for child := range n.children {
		outOf := n.now.objects
		if child == n.items || child == n.values {
			outOf = child.now.present
		}
		fields = appendFields(fields, child, joinPath(path, n.step(child)), outOf)
	}
	return fields
}
