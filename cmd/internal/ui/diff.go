package ui

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsondiff"
	"graph/shapes/jsonvalue"
)

const (
	// Limits on a value, in characters: one that is replaced on a single line, and any.
	maxInlineValue = 30
	maxDiffValue   = 2000
	// diffContext is how much of what two long values share is kept before their first difference.
	diffContext = 40
)

// Diff prints a line for each change: + for a value that was added, - for one
// removed, ~ for one replaced. A very long value is cut, and says by how much.
func (s Stream) Diff(changes []jsondiff.Change, more int) error {
	var text strings.Builder
	line := func(style Style, format string, args ...any) {
		text.WriteString(s.Paint(style, fmt.Sprintf(format, args...)) + "\n")
	}
	for _, change := range changes {
		path, before, after := cmp.Or(change.Path, "(the whole value)"), characters(change.Before), characters(change.After)
		switch {
		case change.Before == nil:
			line(Green, "  + %s: %s", path, excerpt(after, 0))
		case change.After == nil:
			line(Red, "  - %s: %s", path, excerpt(before, 0))
		case max(len(before), len(after)) <= maxInlineValue:
			line(Yellow, "  ~ %s: %s → %s", path, string(before), string(after))
		default:
			from := excerptStart(before, after)
			line(Yellow, "  ~ %s:", path)
			line(Red, "      - %s", excerpt(before, from))
			line(Green, "      + %s", excerpt(after, from))
		}
	}
	if more > 0 {
		line(Faint, "  … and %d more", more)
	}
	_, err := io.WriteString(s, text.String())
	return err
}

func characters(value jsontext.Value) []rune {
	if sorted, err := jsonvalue.Sorted(value); err == nil {
		value = sorted
	}
	return []rune(string(value))
}

// excerptStart keeps the first difference in sight when the values have to be cut.
func excerptStart(before, after []rune) int {
	if max(len(before), len(after)) <= maxDiffValue {
		return 0
	}
	shared := 0
	for shared < min(len(before), len(after)) && before[shared] == after[shared] {
		shared++
	}
	return max(0, shared-diffContext)
}

func excerpt(value []rune, from int) string {
	if from > 0 {
		value = slices.Concat([]rune("…"), value[from:])
	}
	if len(value) > maxDiffValue {
		return fmt.Sprintf("%s… (%d more characters)", string(value[:maxDiffValue]), len(value)-maxDiffValue)
	}
	return string(value)
}
