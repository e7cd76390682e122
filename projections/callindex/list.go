package callindex

import (
	"bytes"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"graph/events"
)

// A Filter picks the calls that match all of its fields that are set.
type Filter struct {
	Tool    string            `json:"tool,omitzero"` // a glob
	Status  events.Status     `json:"status,omitzero"`
	Actor   string            `json:"actor,omitzero"`
	Project string            `json:"project,omitzero"`
	Labels  map[string]string `json:"labels,omitempty"`
	Batch   events.ID         `json:"batch,omitzero"`
	Parent  events.ID         `json:"parent,omitzero"`
	Resumes events.ID         `json:"resumes,omitzero"`
	Since   Point             `json:"since,omitzero"`
	Until   Point             `json:"until,omitzero"`
	// Internal lets in the calls that are otherwise left out, such as a plan's questions.
	Internal bool `json:"internal,omitzero"`
}

// A Point is a point in history: a sequence number or a time. Both ends of a range are inside it.
type Point struct {
	Seq  uint64    `json:"seq,omitzero"`
	Time time.Time `json:"time,omitzero"`
}

// A Page asks for part of a listing.
type Page struct {
	Filter      Filter `json:"filter"`
	Limit       int    `json:"limit"`
	OldestFirst bool   `json:"oldest_first,omitzero"`
	// After is the Seq of the last call on the page before.
	After uint64 `json:"after,omitzero"`
}

// A matcher is a filter made ready for a scan.
type matcher struct {
	within span
	status events.Status
	terms  []byte
	hidden []byte // a term that rules a call out
	glob   string
	globs  map[string]bool // the verdict for each tool name so far
}

func (f Filter) matcher() *matcher {
	m := &matcher{
		within: span{FirstSeq: f.Since.Seq, LastSeq: math.MaxUint64, Earliest: math.MinInt64, Latest: math.MaxInt64},
		status: f.Status,
		terms:  facets{actor: f.Actor, project: f.Project, labels: f.Labels, batch: f.Batch, parent: f.Parent, resumes: f.Resumes}.terms(),
		glob:   f.Tool,
		globs:  map[string]bool{},
	}
	if !f.Internal {
		m.hidden = internalTerm()
	}
	if f.Until.Seq > 0 {
		m.within.LastSeq = f.Until.Seq
	}
	if !f.Since.Time.IsZero() {
		m.within.Earliest = f.Since.Time.UnixMicro()
	}
	if !f.Until.Time.IsZero() {
		m.within.Latest = f.Until.Time.UnixMicro()
	}
	return m
}

func (s span) overlaps(other span) bool {
	return s.FirstSeq <= other.LastSeq && other.FirstSeq <= s.LastSeq && s.Earliest <= other.Latest && other.Earliest <= s.Latest
}

func (m *matcher) matches(b *brief) bool {
	if m.status != "" && b.status != m.status || !m.within.overlaps(span{b.seq, b.seq, b.at, b.at}) || !b.hasAll(m.terms) {
		return false
	}
	if m.hidden != nil && b.hasAll(m.hidden) {
		return false
	}
	if m.glob == "" {
		return true
	}
	verdict, known := m.globs[b.tool]
	if !known {
		verdict, _ = path.Match(m.glob, b.tool) // a malformed glob matches nothing
		m.globs[b.tool] = verdict
	}
	return verdict
}

// mayMatch looks at a block's encoded briefs, which spell out every term, status and tool name that they have.
func (m *matcher) mayMatch(blob []byte) bool {
	for wanted := range slices.Chunk(m.terms, len(term{})) {
		if !bytes.Contains(blob, wanted) {
			return false
		}
	}
	literal := strings.TrimLeft(m.glob, "*?")
	if end := strings.IndexAny(literal, `*?[\`); end >= 0 {
		literal = literal[:end]
	}
	return bytes.Contains(blob, []byte(m.status)) && bytes.Contains(blob, []byte(literal))
}

// scan visits the matching calls until visit returns false.
func (x *Index) scan(m *matcher, oldestFirst bool, visit func(block, row int, call *brief) bool) error {
	nth := func(i, of int) int {
		if oldestFirst {
			return i
		}
		return of - 1 - i
	}
	decoder := briefDecoder{only: m}
	for i := range x.spans {
		number := nth(i, len(x.spans))
		if !m.within.overlaps(x.spans[number]) {
			continue
		}
		briefs, err := x.briefs(number, &decoder)
		if err != nil {
			return err
		}
		for j := range briefs {
			if row := nth(j, len(briefs)); m.matches(&briefs[row]) && !visit(number, row, &briefs[row]) {
				return nil
			}
		}
	}
	return nil
}

// A storyReader keeps the block that it read last.
type storyReader struct {
	index   *Index
	decoder storyDecoder
	block   int
	stories []story
}

// stored returns bytes that last until another block is read.
func (r *storyReader) stored(block, row int) (_ story, err error) {
	if r.stories == nil || block != r.block {
		if r.stories, err = r.index.stories(block, &r.decoder); err != nil {
			return nil, err
		}
		r.block = block
	}
	return r.stories[row], nil
}

func (r *storyReader) read(block, row int) (Story, error) {
	stored, err := r.stored(block, row)
	return stored.parts(), err
}

// List returns up to page.Limit calls, the newest first unless the page says otherwise.
func (x *Index) List(page Page) (Packed, error) {
	m := page.Filter.matcher()
	if page.After > 0 && page.OldestFirst {
		m.within.FirstSeq = max(m.within.FirstSeq, page.After+1)
	} else if page.After > 0 {
		m.within.LastSeq = min(m.within.LastSeq, page.After-1)
	}
	reader := storyReader{index: x}
	var found Packed
	var unread error
	left := page.Limit
	err := x.scan(m, page.OldestFirst, func(block, row int, _ *brief) bool {
		var next story
		next, unread = reader.stored(block, row)
		found, left = found.with(next), left-1
		return unread == nil && left > 0
	})
	return found, errors.Join(err, unread)
}

// Pick returns a story for each of the ledger's numbers, nil where the filter leaves the call out.
func (x *Index) Pick(numbers []uint64, filter Filter) (_ []Story, err error) {
	m, reader := filter.matcher(), storyReader{index: x}
	var decoder briefDecoder
	var briefs []brief
	picked := make([]Story, len(numbers))
	for i, number := range numbers {
		block, row := int(number/callsPerBlock), int(number%callsPerBlock)
		if i == 0 || block != int(numbers[i-1]/callsPerBlock) {
			if briefs, err = x.briefs(block, &decoder); err != nil {
				return nil, err
			}
		}
		if m.matches(&briefs[row]) {
			if picked[i], err = reader.read(block, row); err != nil {
				return nil, err
			}
		}
	}
	return picked, nil
}

// Inside returns all that ran inside a call, at any depth, oldest first.
// A parent is always recorded before its children, so one pass finds them all.
func (x *Index) Inside(root Row) ([]Story, error) {
	parents := map[term]bool{term(facets{parent: root.Call.ID}.terms()): true}
	reader := storyReader{index: x}
	var found []Story
	var unread error
	while := Filter{Since: Point{Seq: root.Call.Seq + 1}, Until: Point{Seq: root.FinishedSeq}, Internal: true}
	err := x.scan(while.matcher(), true, func(block, row int, call *brief) bool {
		for have := range slices.Chunk(call.terms, len(term{})) {
			if !parents[term(have)] {
				continue
			}
			var child Story
			if child, unread = reader.read(block, row); unread != nil {
				return false
			}
			found = append(found, child)
			parents[term(facets{parent: child.Row().Call.ID}.terms())] = true
		}
		return true
	})
	return found, errors.Join(err, unread)
}
