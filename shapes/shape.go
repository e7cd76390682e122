// Package shapes learns the structure of a tool's results, reports how it
// drifts, and exports it as types. Output depends only on the results given.
package shapes

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

const maxExampleBytes = 16 << 10

// Shape covers every result added so far. The zero value is ready to use, and
// must not be copied after that. Only Add and UnmarshalBinary change it.
type Shape struct {
	seen    int64
	tree    tree
	example jsontext.Value // cut only when read, unless it came too large to hold
}

// Add folds in one result, which must be valid JSON, and returns how it differs from all earlier ones.
// A repeated key is present once, and all its values are covered, whichever of them a reader takes.
func (s *Shape) Add(result jsontext.Value) []Change {
	result = bytes.TrimSpace(result)
	s.seen++
	s.keepExample(result)
	s.tree.fold(result)
	return s.tree.settle()
}

// Seen is the number of results added.
func (s *Shape) Seen() int64 { return s.seen }

// Example is the latest result that isn't null, "", [] or {}, cut by [Preview].
// Failing that it is the latest result, or null.
func (s *Shape) Example() jsontext.Value {
	return Preview(s.example, maxExampleBytes)
}

// WouldShow reports whether adding result would make it the example.
func (s *Shape) WouldShow(result jsontext.Value) bool {
	return !isEmpty(result) || isEmpty(s.example)
}

func (s *Shape) keepExample(result jsontext.Value) {
	switch {
	case !s.WouldShow(result):
	case len(result) > maxExampleBytes:
		s.example = Preview(result, maxExampleBytes)
	default:
		s.example = append(s.example[:0], result...)
	}
}

// isEmpty takes valid JSON with no space around it, or nothing.
func isEmpty(value []byte) bool {
	if len(value) == 0 {
		return true
	}
	switch value[0] {
	case '[', '{':
		return skipSpace(value, 1) == len(value)-1
	case '"':
		return len(value) == 2
	}
	return value[0] == 'n'
}
