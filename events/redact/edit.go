package redact

import (
	"cmp"
	"slices"
)

// An edit replaces a range of bytes. What it puts there never needs escaping,
// so it is the same however deep in strings the range lies.
type edit struct {
	start, end int
	with       string
}

// merge sorts edits in place and joins those that overlap, and placeholders that touch.
func merge(edits []edit) []edit {
	if len(edits) < 2 {
		return edits
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := edits[:1]
	for _, next := range edits[1:] {
		last := &merged[len(merged)-1]
		switch {
		case next == *last:
		case next.start < last.end, next.start == last.end && next.with == Placeholder && last.with == Placeholder:
			if next.end > last.end || next.end == last.end && next.with == Placeholder {
				last.end, last.with = next.end, Placeholder
			}
		default:
			merged = append(merged, next)
		}
	}
	return merged
}

// apply returns a copy of data with merged edits made.
func apply(data []byte, edits []edit) []byte {
	size := len(data)
	for _, e := range edits {
		size += e.growth()
	}
	out, done := make([]byte, 0, size), 0
	for _, e := range edits {
		out = append(append(out, data[done:e.start]...), e.with...)
		done = e.end
	}
	return append(out, data[done:]...)
}

func (e edit) growth() int { return len(e.with) - (e.end - e.start) }

func move(edits []edit, by int) {
	for i := range edits {
		edits[i].start += by
		edits[i].end += by
	}
}
