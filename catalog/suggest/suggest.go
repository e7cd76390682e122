// Package suggest finds the names that a mistyped one probably meant.
package suggest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxMatches = 3
	maxNameLen = 200 // edit distance is quadratic
)

// Nearest returns up to three of the known names that are close to name, the closest first.
func Nearest(name string, known []string) []string {
	if name == "" || len(name) > maxNameLen {
		return nil
	}
	distances := map[string]int{}
	var matches []string
	for _, candidate := range known {
		if _, seen := distances[candidate]; seen || len(candidate) > maxNameLen {
			continue
		}
		if distance, near := compare(strings.ToLower(name), strings.ToLower(candidate)); near {
			distances[candidate] = distance
			matches = append(matches, candidate)
		}
	}
	slices.SortFunc(matches, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return matches[:min(len(matches), maxMatches)]
}

func compare(typed, candidate string) (distance int, near bool) {
	distance = levenshtein.ComputeDistance(typed, candidate)
	if _, bare, prefixed := strings.Cut(candidate, "__"); prefixed {
		distance = min(distance, levenshtein.ComputeDistance(typed, bare))
	}
	allowed := min(1+len(typed)/4, 3, max(len(typed), len(candidate))-1) // something must be left of the name
	return distance, distance <= allowed || len(typed) >= 3 && strings.Contains(candidate, typed)
}

// Hint is "; did you mean …?" to end an error with, or "" if no known name is close.
func Hint(name string, known []string) string {
	matches := Nearest(name, known)
	if len(matches) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(matches, " or ") + "?"
}
