package redact

import (
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// Differences returns the paths, as [Scope.JSON] does, at which clean differs from original.
// It is for values that were derived from one that was redacted.
func Differences(original, clean jsontext.Value) []string {
	list := pathList{depth: math.MaxInt}
	before, after := jsonvalue.NewDecoder(original), jsonvalue.NewDecoder(clean)
	for list.depth > 0 {
		was, wasErr := before.ReadToken()
		is, isErr := after.ReadToken()
		switch {
		case wasErr != nil && isErr != nil:
			return list.joined()
		case wasErr != nil || isErr != nil || before.StackDepth() != after.StackDepth():
			return []string{""}
		case was.Kind() != is.Kind() || was.String() != is.String():
			list.add(slices.Collect(after.StackPointer().Tokens()))
		}
	}
	return list.joined()
}

// Touches reports whether one of the redacted paths is path, or lies above or below it. "" is the root.
func Touches(redacted []string, path string) bool {
	return slices.ContainsFunc(redacted, func(other string) bool { return holds(path, other) || holds(other, path) })
}

func holds(outer, inner string) bool {
	return outer == "" || strings.HasPrefix(inner+".", outer+".")
}
