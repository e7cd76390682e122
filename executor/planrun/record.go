package planrun

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/catalog/template"
	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// skipTool is the internal call that records a person's word that a call in doubt is not to be repeated.
const skipTool = "skip"

type skipInput struct {
	Call events.ID `json:"call"`
}

// An entry is a call that an earlier run made.
type entry struct {
	key, tool     string
	input         jsontext.Value
	inputRedacted []string
	outcome       executor.Outcome
	repeatable    bool
	// parent is the call that made it, unless that is the run. wroteInside is set if a call below it has had, or may have had, an effect.
	parent      *entry
	wroteInside bool
	// again is set once a person has agreed to its being repeated.
	again bool
	used  bool
}

func (e *entry) isPlan() bool { return strings.HasPrefix(e.tool, plan.Prefix) }

// inDoubt reports whether a writing call may have had its effect without ending ok.
func (e *entry) inDoubt() bool {
	status := e.outcome.Status
	return !e.repeatable && !e.isPlan() && (e.outcome.TimedOut || status != events.StatusOK && (!e.failed() || e.wroteInside))
}

// wrote reports whether running the call again could have an effect twice.
func (e *entry) wrote() bool {
	return e.inDoubt() || !e.repeatable && !e.isPlan() && e.outcome.Status == events.StatusOK
}

func (e *entry) failed() bool {
	return e.outcome.Status == events.StatusError || e.outcome.Status == events.StatusRejected
}

func (e *entry) skip() {
	e.outcome.Result, e.outcome.Redacted = executor.OK(jsontext.Value("null")), nil
}

// A record holds the calls of a chain of runs, by their keys under the outermost plan.
type record struct {
	// replay is set where no call may be made.
	replay *replay
	resumption
	// replanned is set where the runs are a planner's attempts.
	replanned bool

	mu      sync.Mutex
	ordered []*entry
	byKey   map[string][]*entry // the newest last
	moves
	// needed are the sources of the stand-ins that have halted this round.
	needed map[string]bool
	// refreshed is set once a finished call is repeated, since later inputs may then change by themselves.
	refreshed bool
	// unconfirmed is set once a call has been held back for want of a person's word.
	unconfirmed bool
	reused      int
}

func newRecord() *record {
	return &record{byKey: map[string][]*entry{}, moves: newMoves(), needed: map[string]bool{}}
}

// load reads the calls of a chain of runs, the oldest first.
func (r *record) load(ctx context.Context, queries *projections.Client, chain []*projections.Recorded) error {
	byID := map[events.ID]*entry{}
	for _, run := range chain {
		calls, err := queries.RecordedInside(ctx, run.Request.ID)
		if err != nil {
			return err
		}
		for _, call := range calls {
			request := call.Request.Request
			var skipped skipInput
			if request.Internal && request.Tool == skipTool && jsonvalue.Unmarshal(call.Input, &skipped) == nil && byID[skipped.Call] != nil {
				byID[skipped.Call].skip()
				continue
			}
			e := entryOf(call)
			if e.parent = byID[request.Parent]; e.parent != nil {
				e.key = e.parent.key + "/" + e.key
			}
			for above := e.parent; above != nil && e.wrote(); above = above.parent {
				above.wroteInside = true
			}
			byID[call.Request.ID] = r.add(e)
		}
	}
	if r.replay == nil {
		r.indexWrites()
	}
	return nil
}

func entryOf(call *projections.Recorded) *entry {
	request := call.Request.Request
	e := &entry{key: request.Step, tool: request.Tool, input: call.Input, inputRedacted: call.Request.Redacted, repeatable: request.Repeatable}
	e.outcome = executor.Outcome{ID: call.Request.ID, Redacted: call.Ending.Redacted}
	e.outcome.Status, e.outcome.Value = call.Status(), call.Result
	if ending := call.Ending.Ending; ending != nil {
		e.outcome.TimedOut = ending.TimedOut
		if request.Queue != "" && ending.Attempt == 0 {
			e.repeatable = true // it ended on its queue, where only a call that is safe to start ever waits
		}
	}
	return e
}

// add supersedes an earlier attempt at the same call.
func (r *record) add(e *entry) *entry {
	for _, earlier := range r.byKey[e.key] {
		if earlier.matches(e.tool, e.input, len(e.inputRedacted) > 0) {
			r.refreshed = r.refreshed || !r.replanned && earlier.outcome.Status == events.StatusOK
			*earlier = *e
			return earlier
		}
	}
	content := r.contentOf(e.key, e.tool, e.input)
	r.ordered, r.byKey[e.key], r.byContent[content] = append(r.ordered, e), append(r.byKey[e.key], e), append(r.byContent[content], e)
	return e
}

// take returns the entry of the same call, at most once a round. Failing that, other is a call of that tool at that key.
func (r *record) take(key string, call executor.Call, hasStandIns bool) (same, other *entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.byKey[key] {
		if !e.used && e.matches(call.Tool, call.Input, hasStandIns) {
			e.used = true
			r.noteStayed(e)
			return e, nil
		} else if !e.used && e.tool == call.Tool {
			other = e
		}
	}
	if r.replay != nil && !r.replay.resumed {
		return nil, other
	}
	if same = r.moved(key, call); same != nil {
		same.used = true
		return same, nil
	}
	return nil, other
}

func (e *entry) matches(tool string, input jsontext.Value, hasStandIns bool) bool {
	if e.tool != tool || bytes.Equal(e.input, input) {
		return e.tool == tool
	}
	var redacted []string
	if hasStandIns {
		redacted = []string{""}
	}
	return alike(decode(e.input, e.inputRedacted, ""), decode(input, redacted, ""))
}

// alike compares decoded values, in which a stand-in is like whatever it could stand for.
func alike(a, b any) bool {
	if w, ok := b.(template.Withheld); ok {
		a, b = w, a
	}
	switch a := a.(type) {
	case template.Withheld:
		pattern, isText := a.Value.(string)
		text, toText := b.(string)
		before, _, found := strings.Cut(pattern, redact.Placeholder)
		if !isText || !toText || !found {
			return true
		}
		after := pattern[strings.LastIndex(pattern, redact.Placeholder)+len(redact.Placeholder):]
		return strings.HasPrefix(text, before) && strings.HasSuffix(text, after)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, alike)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, alike)
	default:
		return a == b
	}
}
