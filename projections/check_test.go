package projections_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/projections"
	"graph/projections/ledger"
)

func TestCheckAgreesWhileCallsAndSealsGoOn(t *testing.T) {
	f := newFixture(t)
	f.Append(toolChange("user__a", "one"))
	f.fill(1100)
	var checks sync.WaitGroup
	defer checks.Wait()
	for range 3 {
		checks.Go(func() {
			if comparison := must(f.client.Check(t.Context())); comparison.Count > 0 {
				t.Errorf("%+v", comparison)
			}
		})
	}
	for range 20 {
		f.call("user__a", "{}")
		must(f.client.Seal(t.Context()))
	}
}

func TestCheckNamesWhatDiffers(t *testing.T) {
	f := newFixture(t)
	request := f.call("user__a", "{}")
	must(0, f.service.Read(t.Context(), func(v *projections.Views) error {
		ending, change := logtest.Ending(request, events.StatusOK, `{"made_up":1}`), toolChange("user__b", "one")
		entry := &ledger.Entry{
			Record: &events.Record{Event: ending.Event, Payload: ending.Payload, Leaf: []byte("{}")},
			Call:   &ledger.Call{ID: request.ID, Request: request.Request},
		}
		must(0, v.Shapes.Apply(entry))
		must(0, v.Calls.Apply(entry))
		token := events.Event{Kind: events.TokenCreated, Token: &events.Token{Name: "ci"}, By: &events.Origin{}}
		must(0, v.Tokens.Apply(&ledger.Entry{Record: &events.Record{Event: token}}))
		return v.Catalog.Apply(&ledger.Entry{Record: &events.Record{Event: change.Event}})
	}))
	differences := must(f.client.Check(t.Context())).Differences
	for _, want := range []string{"the shape of user__a", "the history of user__b", "the tokens", "call " + request.ID.String()} {
		if !slices.ContainsFunc(differences, func(name string) bool { return strings.HasPrefix(name, want) }) {
			t.Errorf("%q is not among %q", want, differences)
		}
	}
	must(f.client.Replay(t.Context()))
	if comparison := must(f.client.Check(t.Context())); comparison.Count > 0 {
		t.Errorf("after a replay: %+v", comparison)
	}
}

func TestWorkEndsWhenItsCallerLeaves(t *testing.T) {
	f := newFixture(t)
	const slow broker.Method[int, int] = "test.slow"
	ctx, leave := context.WithCancel(t.Context())
	handlers, ended := broker.NewHandlers(f.Conn), make(chan struct{})
	defer handlers.Close()
	slow.Handle(handlers, func(ctx context.Context, _ int) (int, error) {
		leave()
		<-ctx.Done()
		close(ended)
		return 0, ctx.Err()
	})
	_, _ = slow.Call(ctx, f.Conn, 0)
	<-ended
}
