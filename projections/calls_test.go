package projections_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"graph/events"
	"graph/events/logtest"
	"graph/projections"
	"graph/projections/callindex"
)

func TestFiltersPickTheRightCalls(t *testing.T) {
	f := newFixture(t)
	const n = 2600
	requests := f.fill(n)
	all := f.list(callindex.Page{OldestFirst: true})
	minute := func(i int) callindex.Point { return callindex.Point{Time: epoch.Add(time.Duration(i) * time.Minute)} }
	cases := map[string]struct {
		filter callindex.Filter
		want   func(i int) bool
	}{
		"none":    {callindex.Filter{}, func(int) bool { return true }},
		"glob":    {callindex.Filter{Tool: "*t[12]"}, func(i int) bool { return i%7 == 1 || i%7 == 2 }},
		"running": {callindex.Filter{Status: events.StatusRunning}, func(i int) bool { return fillStatus(i) == events.StatusRunning }},
		"several": {
			callindex.Filter{Status: events.StatusError, Actor: "actor1", Project: "project2"},
			func(i int) bool { return fillStatus(i) == events.StatusError && i%3 == 1 && i%5 == 2 },
		},
		"labels":       {callindex.Filter{Labels: map[string]string{"job": "10", "odd": "true"}}, func(i int) bool { return i/100 == 10 && i%2 == 1 }},
		"parent":       {callindex.Filter{Parent: requests[1000].ID}, func(i int) bool { return i > 1000 && i < 1500 }},
		"times":        {callindex.Filter{Since: minute(1020), Until: minute(2050)}, func(i int) bool { return i >= 1020 && i <= 2050 }},
		"seqs":         {callindex.Filter{Since: callindex.Point{Seq: all[5].Seq}, Until: callindex.Point{Seq: all[1030].Seq}}, func(i int) bool { return i >= 5 && i <= 1030 }},
		"facets apart": {callindex.Filter{Actor: "project1"}, func(int) bool { return false }},
	}
	for _, from := range []string{"memory", "snapshots"} {
		for name, c := range cases {
			var want, got []string
			for i := range n {
				if c.want(i) {
					want = append(want, fmt.Sprintf(`{"i":%d}`, i))
				}
			}
			for _, call := range slices.Backward(f.list(callindex.Page{Filter: c.filter})) {
				got = append(got, string(call.Input))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s, from %s: %d calls, want %d", name, from, len(got), len(want))
			}
		}
		f.stopService()
		f.startService()
	}
	for _, limit := range []int{1, 1000, 1001} {
		if got := f.list(callindex.Page{Limit: limit}); len(got) != limit || got[0].ID != requests[n-1].ID {
			t.Errorf("limit %d gave %d calls", limit, len(got))
		}
	}
}

func TestAListingPreviewsWhatACallShowsWhole(t *testing.T) {
	f := newFixture(t)
	for _, size := range []int{10_000, 1 << 20} {
		text := longText(size)
		request := logtest.Request("user__a", text)
		f.Append(request, logtest.Ending(request, events.StatusOK, text))
		if listed := f.list(callindex.Page{Limit: 1})[0]; !listed.InputTruncated || len(listed.Input) > 2048 || listed.Result != nil {
			t.Errorf("listed with %d bytes of input", len(listed.Input))
		}
		if whole := must(f.client.Call(t.Context(), request.ID)); whole.InputTruncated || string(whole.Input) != text || string(whole.Result) != text {
			t.Errorf("shown with %d and %d of %d bytes", len(whole.Input), len(whole.Result), len(text))
		}
	}
	if seen := f.shape("user__a").SeenCount; seen != 2 {
		t.Errorf("seen %d", seen)
	}
	if _, err := f.client.Call(t.Context(), events.NewID()); !errors.Is(err, projections.ErrNoSuchCall) {
		t.Errorf("an unknown id: %v", err)
	}
}
