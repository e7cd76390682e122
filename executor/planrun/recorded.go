package planrun

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// recorded is the [executor.Invoker] that answers from a record by step key. What the record can't answer goes to next.
type recorded struct {
	next   executor.Invoker
	person executor.Person
}

func (v recorded) Invoke(ctx context.Context, call executor.Call) (executor.Outcome, error) {
	at := placeOf(ctx)
	r, key := at.record, at.prefix+call.Step
	same, other := r.take(key, call, len(at.withheld) > 0)
	if r.replay != nil {
		return r.replay.answer(ctx, v.next, call, same, other)
	}
	if same != nil && !same.again && (same.outcome.Status == events.StatusOK || same.failed() && at.tolerated || r.stands(same)) {
		return r.reuse(same), nil
	}
	if err := r.rewritten(call, other); err != nil {
		return executor.Outcome{Result: executor.Failed(err)}, nil
	}
	if len(at.withheld) > 0 {
		return executor.Outcome{}, r.need(at.withheld)
	}
	switch done, err := v.countsAsDone(ctx, call, same, other); {
	case err != nil:
		return executor.Outcome{}, err
	case done != nil && done.inDoubt():
		return v.skip(ctx, call, done)
	case done != nil:
		return r.reuse(done), nil
	}
	outcome, err := v.next.Invoke(ctx, call)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		repeatable := outcome.Tool != nil && (outcome.Tool.ReadOnly || outcome.Tool.Idempotent)
		r.add(&entry{key: key, tool: call.Tool, input: call.Input, outcome: outcome, repeatable: repeatable, used: true})
	}
	return outcome, err
}

func (r *record) reuse(e *entry) executor.Outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reused++
	return e.outcome
}

// countsAsDone asks, where running the call could have an effect twice. It returns the earlier call that is to stand for it, if any.
func (v recorded) countsAsDone(ctx context.Context, call executor.Call, same, other *entry) (*entry, error) {
	at := placeOf(ctx)
	var twin *entry
	if same == nil {
		twin = at.record.twin(call)
	}
	earlier, choices, why := same, []Consent{Repeat, Skip}, "may have had its effect"
	switch {
	case same != nil && !same.again && same.inDoubt():
	case twin != nil:
		earlier, why = twin, "may have done what this step would do"
	case other != nil && (other.inDoubt() || at.record.isRefreshed() && other.wrote()):
		earlier, choices, why = other, []Consent{Repeat}, "may have had its effect, with other input than the step has now"
	default:
		return nil, nil
	}
	choice, err := at.consent(ctx, v.person, choices, fmt.Sprintf("call %s of %s at step %s %s", earlier.outcome.ID, earlier.tool, earlier.key, why))
	if choice != Skip || twin != nil && !at.record.claim(twin) {
		return nil, err
	}
	return earlier, nil
}

func (r *record) isRefreshed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refreshed
}

func (v recorded) skip(ctx context.Context, call executor.Call, e *entry) (executor.Outcome, error) {
	outcome, err := v.next.Invoke(ctx, internal(skipTool, call.Step, skipInput{e.outcome.ID}, func(context.Context, executor.Call) executor.Result {
		return executor.OK(jsontext.Value("null"))
	}))
	r := placeOf(ctx).record
	r.mu.Lock()
	defer r.mu.Unlock()
	e.skip()
	return outcome, err
}

// Consent is a person's word on a call that a resume would repeat.
type Consent string

// The words that let a resume go on.
const (
	Repeat Consent = "repeat"
	Skip   Consent = "skip" // the call counts as done, and its result is null
)

// consent returns one of the choices, as given beforehand or by the person.
func (s *session) consent(ctx context.Context, person executor.Person, choices []Consent, doubt string) (Consent, error) {
	r := s.record
	if slices.Contains(choices, r.given) {
		return r.given, nil
	}
	r.mu.Lock()
	stopped := r.unconfirmed
	r.mu.Unlock()
	var answer struct {
		Action Consent `json:"action"`
	}
	if !stopped {
		schema := fmt.Sprintf(`{"type":"object","required":["action"],"properties":{"action":{"type":"string","enum":%s}}}`,
			jsonvalue.MustMarshal(append(slices.Clip(choices), "stop")))
		text, err := s.put(ctx, person, executor.Question{Prompt: "The " + doubt + ". Repeat it?", Schema: jsontext.Value(schema)})
		if err == nil && jsonvalue.Unmarshal(text, &answer) == nil && slices.Contains(choices, answer.Action) {
			return answer.Action, nil
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unconfirmed = true
	advice := "; resume with --yes to repeat it"
	if slices.Contains(choices, Skip) {
		advice += ", or with --skip to count it as done"
	}
	return "", errors.New(doubt + advice)
}

// need notes that a step can't go on without the real values from these sources.
func (r *record) need(sources []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, source := range sources {
		r.needed[source] = true
	}
	if sources[0] == inputSource {
		return errors.New("it would read a part of the run's input that the log has redacted")
	}
	return fmt.Errorf("it would read a value from step %s that the log has redacted", sources[0])
}
