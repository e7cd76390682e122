package planrun

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// moves is the part of a record that finds a call which an earlier run made under another key.
type moves struct {
	// byContent finds an item's call after the item has moved in its array.
	byContent map[string][]*entry
	// stayed has, under the key of each item, those of its calls that were found in their old place.
	stayed map[string][]*entry
	// writes are the writing calls that had, or may have had, their effect, by tool and by what the log has of their input.
	writes map[string][]*entry
	// masks are, for each tool among the writes, the lists of paths that were redacted in its inputs.
	masks map[string][][]string
}

func newMoves() moves {
	return moves{byContent: map[string][]*entry{}, stayed: map[string][]*entry{}, writes: map[string][]*entry{}, masks: map[string][][]string{}}
}

func isIndex(part string) bool { return strings.Trim(part, "0123456789") == "" }

// withoutIndexes is the key of a step, whatever the item.
func withoutIndexes(key string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(key, "/"), isIndex), "/")
}

func contentKey(key, tool string, input jsontext.Value) string {
	sorted, _ := jsonvalue.Sorted(input) // fails only on invalid JSON
	return withoutIndexes(key) + " " + tool + " " + string(sorted)
}

func (r *record) noteStayed(e *entry) {
	if r.replanned { // each attempt has loops of its own
		return
	}
	start := 0
	for part := range strings.SplitSeq(e.key, "/") {
		if end := start + len(part); isIndex(part) {
			r.stayed[e.key[:end]] = append(r.stayed[e.key[:end]], e)
		}
		start += len(part) + 1
	}
}

// ofAnotherItem reports whether the calls before e show that its item is not the one now at key.
// Two items may make the same call, such as one for a fresh id, and each must keep its own result.
func (r *record) ofAnotherItem(key string, e *entry) bool {
	mine, theirs, i := strings.Split(key, "/"), strings.Split(e.key, "/"), 0
	for i < min(len(mine), len(theirs)) && mine[i] == theirs[i] {
		i++
	}
	if i == min(len(mine), len(theirs)) || !isIndex(mine[i]) || len(r.byKey[key]) > 0 {
		return false
	}
	item, other := strings.Join(mine[:i+1], "/"), strings.Join(theirs[:i+1], "/")
	return slices.ContainsFunc(r.stayed[item], func(own *entry) bool {
		atThatStep := r.byKey[other+own.key[len(item):]]
		return len(atThatStep) > 0 && !slices.ContainsFunc(atThatStep, func(their *entry) bool {
			return contentKey("", "", their.input) == contentKey("", "", own.input)
		})
	})
}

// moved finds the same call at the same step, for another index. A failure counts only
// if there is no other, since an earlier resume may have made up for it elsewhere.
func (r *record) moved(key string, call executor.Call) (found *entry) {
	for _, e := range r.byContent[r.contentOf(key, call.Tool, call.Input)] {
		switch {
		case e.used || len(e.inputRedacted) > 0 || r.ofAnotherItem(key, e):
		case e.outcome.Status == events.StatusOK:
			return e
		case found == nil || e.inDoubt():
			found = e
		}
	}
	return found
}

func (r *record) indexWrites() {
	for _, e := range r.ordered {
		if !e.wrote() {
			continue
		}
		if !slices.ContainsFunc(r.masks[e.tool], func(mask []string) bool { return slices.Equal(mask, e.inputRedacted) }) {
			r.masks[e.tool] = append(r.masks[e.tool], e.inputRedacted)
		}
		content := maskedKey(e.tool, e.input, e.inputRedacted)
		r.writes[content] = append(r.writes[content], e)
	}
}

// twin finds a write that is like the call, but not surely the same: it was made
// at another step, or for what seems another item. An item that has moved seems so too, if an earlier step reads index.
func (r *record) twin(call executor.Call) *entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, mask := range r.masks[call.Tool] {
		for _, e := range r.writes[maskedKey(call.Tool, call.Input, mask)] {
			if !e.used && !e.again && e.matches(call.Tool, call.Input, false) {
				return e
			}
		}
	}
	return nil
}

// claim reports false if another step has taken the entry meanwhile.
func (r *record) claim(e *entry) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	free := !e.used
	e.used = true
	return free
}

// maskedKey is the same for an input and for what the log has of it.
func maskedKey(tool string, input jsontext.Value, redacted []string) string {
	if len(redacted) > 0 {
		input = jsonvalue.MustMarshal(masked(decode(input, nil, ""), "", redacted))
	}
	return contentKey("", tool, input)
}

func masked(tree any, path string, redacted []string) any {
	switch v := tree.(type) {
	case map[string]any:
		for key, member := range v {
			v[key] = masked(member, path+"."+key, redacted)
		}
	case []any:
		for i, item := range v {
			v[i] = masked(item, path+"."+strconv.Itoa(i), redacted)
		}
	default:
		if redact.Touches(redacted, strings.TrimPrefix(path, ".")) {
			return nil
		}
	}
	return tree
}
