package redact

import (
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// Past either limit, paths give way to their ancestors.
const (
	maxPaths     = 100
	maxPathBytes = 16 << 10
)

// changedPaths names the places of edits. It reads the clean value, so no path holds a secret.
func changedPaths(clean jsontext.Value, edits []edit) []string {
	list := pathList{depth: math.MaxInt}
	decoder := jsonvalue.NewDecoder(clean)
	growth, listed := 0, false
	for _, e := range edits {
		for decoder.InputOffset() <= int64(e.start+growth) {
			// Below the depth of the list, all tokens share one path.
			listed = listed && decoder.StackDepth() > list.depth
			if _, err := decoder.ReadToken(); err != nil {
				return []string{""}
			}
		}
		growth += e.growth()
		if !listed {
			list.add(slices.Collect(decoder.StackPointer().Tokens()))
			listed = true
		}
		if list.depth == 0 {
			break
		}
	}
	return list.joined()
}

func (l *pathList) joined() (paths []string) {
	for _, path := range l.paths {
		paths = append(paths, strings.Join(path, "."))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// A pathList holds paths in the order of the document, cut to a depth at which they fit.
type pathList struct {
	paths [][]string
	depth int
}

func (l *pathList) add(path []string) {
	path = path[:min(len(path), l.depth)]
	if len(l.paths) > 0 && slices.Equal(path, l.paths[len(l.paths)-1]) {
		return
	}
	l.paths = append(l.paths, path)
	for !l.fits() {
		l.depth = len(slices.MaxFunc(l.paths, func(a, b []string) int { return len(a) - len(b) })) - 1
		for i, path := range l.paths {
			l.paths[i] = path[:min(len(path), l.depth)]
		}
		l.paths = slices.CompactFunc(l.paths, slices.Equal)
	}
}

func (l *pathList) fits() bool {
	size := 0
	for _, path := range l.paths {
		for _, segment := range path {
			size += len(segment) + 1
		}
	}
	return len(l.paths) <= maxPaths && size <= maxPathBytes
}

// marks is a tree of JSON Pointers.
type marks struct {
	secret bool
	below  map[string]*marks
}

func newMarks(pointers []string) *marks {
	if len(pointers) == 0 {
		return nil
	}
	root := &marks{}
	for _, pointer := range pointers {
		m := root
		for token := range jsontext.Pointer(pointer).Tokens() {
			if m.below == nil {
				m.below = map[string]*marks{}
			}
			if m.below[token] == nil {
				m.below[token] = &marks{}
			}
			m = m.below[token]
		}
		m.secret = true
	}
	return root
}
