package projections_test

import (
	"testing"

	"graph/events"
	"graph/events/logtest"
	"graph/projections/callindex"
)

func TestAResentEventCountsOnceHoweverLate(t *testing.T) {
	f := newFixture(t)
	f.Append(toolChange("user__a", "one"))
	call := f.call("user__a", `{"a":1}`)
	f.Append(toolChange("user__a", "two"))
	resend := func() {
		for message := range uint64(3) {
			f.Publish(must(f.Log.MessageData(t.Context(), message+1)))
		}
	}
	resend()
	f.fill(5000) // more than the ledger and the index keep in memory
	f.stopService()
	f.startService()
	resend()

	got := must(f.client.Call(t.Context(), call.ID))
	if got.Status != events.StatusOK || len(got.Notes) != 0 {
		t.Errorf("the call is %s, with notes %v", got.Status, got.Notes)
	}
	if listed := f.list(callindex.Page{Filter: callindex.Filter{Tool: "user__a"}}); len(listed) != 1 {
		t.Errorf("it is listed %d times", len(listed))
	}
	if seen := f.shape("user__a").SeenCount; seen != 1 {
		t.Errorf("it was seen %d times", seen)
	}
	if current := must(f.client.History(t.Context(), "p", "user__a")).Latest(); current.Definition != "two" {
		t.Errorf("an old definition came back: %v", current)
	}
}

func TestALaterEndingIsOnlyANote(t *testing.T) {
	f := newFixture(t)
	request := logtest.Request("user__a", "{}")
	f.Append(request, logtest.Ending(request, events.StatusUnknown, `{"error":"lost"}`))
	f.Append(logtest.Ending(request, events.StatusOK, `{"a":1}`))
	f.Publish(must(f.Log.MessageData(t.Context(), 2)))

	got := must(f.client.Call(t.Context(), request.ID))
	if got.Status != events.StatusUnknown || string(got.Result) != `{"error":"lost"}` || len(got.Notes) != 1 || got.Notes[0].Status != events.StatusOK {
		t.Errorf("got %+v", got)
	}
	if shape := f.shape("user__a"); shape != nil {
		t.Errorf("the note fed a shape: %s", shape.Schema)
	}
}

func TestTheFoldSkipsWhatItCannotRead(t *testing.T) {
	f := newFixture(t)
	f.Publish([]byte("rubbish\n"))
	f.Append(logtest.Ending(logtest.Request("user__never", "{}"), events.StatusOK, "{}"))
	f.call("user__a", `{"a":1,"a":"\ud800"}`)
	if summary := f.summary(); summary.Events != 4 || summary.Unreadable != 1 || summary.Calls != 1 || summary.Damage != nil {
		t.Errorf("got %+v", summary)
	}
	if shape := f.shape("user__a"); shape == nil || shape.SeenCount != 1 {
		t.Errorf("got %+v", shape)
	}
}

func TestTheCatalogViewFollowsChanges(t *testing.T) {
	f := newFixture(t)
	f.Append(toolChange("user__a", "one"), toolChange("user__a", "one"), toolChange("user__b", "one"), toolChange("user__b", ""))
	current := must(f.client.RecordedTools(t.Context(), "p"))
	if len(current) != 1 || must(f.client.History(t.Context(), "p", "user__a")).Latest().Seq != 1 {
		t.Errorf("got %+v", current)
	}
	if other := must(f.client.RecordedTools(t.Context(), "q")); len(other) != 0 {
		t.Errorf("another project has %+v", other)
	}
}
