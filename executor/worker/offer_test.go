package worker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"graph/events"
	"graph/executor"
	"graph/projections/ledger"
)

func queuedRequest(id events.ID, queue, input string) events.Draft {
	request := &events.Request{Tool: "test__tool", Queueing: events.Queueing{Queue: queue}}
	return events.Draft{Event: events.Event{ID: id, Kind: events.CallRequested, Request: request}, Payload: []byte(input)}
}

func echo(_ context.Context, call executor.Call) executor.Result {
	return executor.OK(call.Input)
}

func TestOnlyTheRequestThatCountsIsRunAndOnlyOnItsQueue(t *testing.T) {
	f := newFixture(t)
	e := f.process("tool", echo)
	foreign, own := events.NewID(), events.NewID()
	f.Append(queuedRequest(foreign, "other", `{}`), queuedRequest(own, "q", `{"n":1}`)) // neither is offered
	release := &events.Release{Attempt: events.Attempt{Call: foreign, Number: 1}, Queue: "q"}
	err := f.Log.Enqueue(t.Context(), queuedRequest(foreign, "q", `{}`),
		events.Draft{Event: events.Event{Kind: events.CallReleased, Release: release}}, queuedRequest(own, "q", `{"n":2}`))
	if err != nil {
		t.Fatal(err)
	}
	f.start(e, time.Minute)
	if call := f.ended(e, own); string(call.Result) != `{"n":1}` {
		t.Errorf("the call with the input %s ran with %s", call.Input, call.Result)
	}
	if standings, err := e.Queries.Verdicts(t.Context(), []events.ID{foreign}); err != nil || standings[0].Phase != ledger.Queued {
		t.Errorf("the call of another queue is %+v (%v)", standings, err)
	}
}

func TestATrueOfferNeedsNoSecondRead(t *testing.T) {
	f := newFixture(t)
	e := f.process("tool", nil)
	standings, err := e.Queries.Verdicts(t.Context(), []events.ID{f.submit(e)})
	var offered string
	pullErr := f.Log.Offers("q").Pull(t.Context(), 1, func(offer *events.Offer) { offered = ledger.Fingerprint(&offer.Record) })
	if err := errors.Join(err, pullErr); err != nil || standings[0].Fingerprint != offered {
		t.Errorf("%q was offered, and the ledger has %+v (%v)", offered, standings, err)
	}
}

// loseInput waits for the fold first: one that meets the loss itself stops all calls.
func (f *fixture) loseInput(e *executor.Executor, id events.ID) {
	_, foldErr := e.Queries.Verdicts(f.t.Context(), []events.ID{id})
	payloads, streamErr := f.Conn.JetStream.Stream(f.t.Context(), "OBJ_GRAPH_PAYLOADS")
	if err := errors.Join(foldErr, streamErr); err != nil {
		f.t.Fatal(err)
	}
	if err := payloads.Purge(f.t.Context()); err != nil {
		f.t.Fatal(err)
	}
}

func TestACallWhoseInputIsLostEnds(t *testing.T) {
	f := newFixture(t)
	e, id := f.process("tool", echo), events.NewID()
	if err := f.Log.Enqueue(t.Context(), queuedRequest(id, "q", `{"text":"`+strings.Repeat("long ", 100_000)+`"}`)); err != nil {
		t.Fatal(err)
	}
	f.loseInput(e, id)
	f.start(e, time.Minute)
	outcome, err := e.Await(t.Context(), id, f.Log.NewSecrets())
	if err != nil || outcome.Status != events.StatusRejected || !strings.Contains(string(outcome.Value), "is lost") {
		t.Errorf("the call is %s: %s (%v)", outcome.Status, outcome.Value, err)
	}
}

func TestTheSubmitterLearnsOnlyTheSecretsOfItsResult(t *testing.T) {
	const private, issued = "private-" + "4c1e9b07aa", "issued-" + "77e0c41f2a"
	f := newFixture(t)
	f.start(f.process("tool", func(_ context.Context, call executor.Call) executor.Result {
		call.Scope.Secrets.Learn(private) // as a step of a plan would
		return executor.OK([]byte(`{"api_key":"` + issued + `"}`))
	}), time.Minute)
	e, secrets := f.process("tool", nil), f.Log.NewSecrets()
	if _, err := e.Invoke(t.Context(), executor.Call{Tool: "test__tool", Scope: executor.Scope{Queue: "q", Secrets: secrets}}); err != nil {
		t.Fatal(err)
	}
	if learned := secrets.Learned(); slices.Contains(learned, private) || !slices.Contains(learned, issued) {
		t.Errorf("the submitter learned %q", learned)
	}
}

func TestAReleasedCallWhoseInputIsLostEnds(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	e := f.process("tool", nil)
	target, _ := e.Target(ctx, "q", "test__tool")
	input := executor.Input{Value: []byte(`{"text":"` + strings.Repeat("a ", 200<<10) + `"}`)}
	receipt, err := e.Submit(ctx, executor.Submission{Target: target, Inputs: []executor.Input{input}})
	if err != nil {
		t.Fatal(err)
	}
	attempt := events.Attempt{Call: receipt.Calls[0], Number: 1}
	f.Append(e.Claim(attempt, target.Tool, ""))
	release := events.Event{Kind: events.CallReleased, Release: &events.Release{Attempt: attempt, Queue: "q"}}
	if err := f.Log.Enqueue(ctx, events.Draft{Event: release}); err != nil {
		t.Fatal(err)
	}
	f.loseInput(e, attempt.Call)
	f.start(e, time.Minute)
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if outcome, err := e.Await(ctx, attempt.Call, f.Log.NewSecrets()); outcome.Status != events.StatusUnknown {
		t.Errorf("the call is %q: %v", outcome.Status, err)
	}
}
