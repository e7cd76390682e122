package executor_test

import (
	"errors"
	"testing"

	"graph/catalog"
	"graph/events"
	"graph/executor"
)

// A long-lived process keeps one executor while its server changes.
func TestAPinnedToolInALongLivedProcess(t *testing.T) {
	f := newFixture(t)
	f.Runners[catalog.KindMCP] = f.script
	mentions := 0
	f.Definitions.Warn = func(string) { mentions++ }
	offer := func(description string) *catalog.Definition {
		offered := tool("test__a")
		offered.Kind, offered.Pinned, offered.Description = catalog.KindMCP, true, description
		f.Catalog = catalog.New(catalog.Static("test", offered))
		return offered
	}
	expect := func(want events.Status, wantMentions int) {
		t.Helper()
		outcome := f.invoke(executor.Call{Tool: "test__a"})
		if outcome.Status != want || mentions != wantMentions || errors.Is(outcome.Reason, executor.ErrUnapproved) != (want == events.StatusRejected) {
			t.Fatalf("%s (%v) after %d mentions, want %s after %d", outcome.Status, outcome.Reason, mentions, want, wantMentions)
		}
	}
	approveElsewhere := func(offered *catalog.Definition) {
		other := &executor.Definitions{Project: "p", Log: f.Executor.Log, Queries: f.Queries}
		if err := other.Approve(t.Context(), offered, events.Origin{Actor: "admin"}); err != nil {
			t.Fatal(err)
		}
	}

	offer("one")
	expect(events.StatusOK, 0)
	two := offer("two")
	expect(events.StatusRejected, 1)
	expect(events.StatusRejected, 1)
	offer("one")
	expect(events.StatusOK, 2)
	three := offer("three")
	expect(events.StatusRejected, 3)
	approveElsewhere(two)
	expect(events.StatusRejected, 3)
	approveElsewhere(three)
	expect(events.StatusOK, 3)

	sent := f.Conn.NATS.Stats().OutMsgs
	expect(events.StatusOK, 3)
	pinned := f.Conn.NATS.Stats().OutMsgs - sent
	f.Definitions = &executor.Definitions{Project: "p", Log: f.Executor.Log, Queries: f.Queries}
	sent = f.Conn.NATS.Stats().OutMsgs
	expect(events.StatusOK, 3)
	if first := f.Conn.NATS.Stats().OutMsgs - sent; pinned >= first {
		t.Errorf("a later call sent %d messages, and a first one %d: it should not ask again", pinned, first)
	}
}
