package projections_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"graph/events"
	"graph/events/logtest"
	"graph/projections"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

func TestExportAndSearchAgreeWithSingleCalls(t *testing.T) {
	f := newFixture(t)
	early := logtest.Request("user__large", longText(300<<10))
	f.Append(early)
	requests := f.fill(4200)
	ending := logtest.Ending(early, events.StatusOK, `[`+longText(300<<10)+`,"n\u00e9edle"]`)
	f.Append(requests[1], ending, logtest.Ending(early, events.StatusError, `"too late"`))

	exported := 0
	for call, err := range f.client.WholeCalls(t.Context(), projections.Search{Page: callindex.Page{OldestFirst: true}}) {
		if call = must(call, err); exported > 0 && call.ID != requests[exported-1].ID {
			t.Fatalf("call %d is out of order", exported)
		}
		if exported%500 == 0 || exported == 10 {
			if want := must(f.client.Call(t.Context(), call.ID)); !slices.Equal(jsonvalue.MustMarshal(call), jsonvalue.MustMarshal(want)) {
				t.Errorf("call %d is not as it is shown alone", exported)
			}
		}
		exported++
	}
	if exported != len(requests)+1 {
		t.Errorf("exported %d calls", exported)
	}

	for text, want := range map[string][]events.ID{
		"néedle": {early.ID}, "too late": nil, `"n":12,`: {requests[12].ID}, `"k1"`: {requests[4197].ID, requests[4193].ID},
	} {
		var got []events.ID
		for call, err := range f.client.Search(t.Context(), projections.Search{Page: callindex.Page{Limit: 2}, Grep: text}) {
			got = append(got, must(call, err).ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: found %v, want %v", text, got, want)
		}
	}
}

func TestFollowShowsOnlyWhatCountsAndMatches(t *testing.T) {
	f := newFixture(t)
	f.call("user__a", `"x0"`)
	f.call("user__a", `"x1"`)
	open := logtest.Request("user__a", `{"x":2}`)
	f.Append(open)
	ending := logtest.Ending(open, events.StatusOK, "2")

	var got []string
	search := projections.Search{Page: callindex.Page{Limit: 2, Filter: callindex.Filter{Tool: "user__a"}}, Grep: "x"}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := f.client.Follow(ctx, search, func(calls []callindex.Call) error {
		if got == nil {
			f.Append(ending, ending, open, logtest.Ending(open, events.StatusUnknown, "2"))
			f.call("user__b", `"x"`)
			f.call("user__a", `"y"`)
			f.Append(logtest.Request("user__a", `{"x":3}`))
		}
		for _, call := range calls {
			if got = append(got, fmt.Sprint(call.Status, " ", call.Input)); string(call.Input) == `{"x":3}` {
				cancel()
			}
		}
		return nil
	})
	if want := []string{`ok {}`, `running {"x":2}`, `ok {"x":2}`, `running {"x":3}`}; !errors.Is(err, context.Canceled) || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTreeHoldsEveryLevel(t *testing.T) {
	f := newFixture(t)
	inside := func(parent events.ID, tool string) events.ID {
		request := logtest.Request(tool, "{}")
		request.Request.Parent = parent
		f.Append(request, logtest.Ending(request, events.StatusOK, `"`+tool+`"`))
		return request.ID
	}
	// A process that was given up for dead may wake and go on making calls.
	lost := logtest.Request("root", "{}")
	f.Append(lost, logtest.Ending(lost, events.StatusUnknown, `"root"`))
	root := lost.ID
	first := inside(root, "a")
	inside(f.call("other", "1").ID, "stray")
	inside(root, "b")
	f.fill(1100)
	inside(inside(first, "aa"), "aaa")

	var draw func(*projections.Tree) string
	draw = func(tree *projections.Tree) string {
		text := strings.Trim(string(tree.Result), `"`) + "("
		for _, child := range tree.Children {
			text += draw(child)
		}
		return text + ")"
	}
	if got := draw(must(f.client.Tree(t.Context(), root))); got != "root(a(aa(aaa()))b())" {
		t.Errorf("got %s", got)
	}
}

func TestStatsCountByToolAndHour(t *testing.T) {
	f := newFixture(t)
	unknown := logtest.Request("user__typo", "{}")
	unknown.Request.Binding, unknown.At = events.Binding{}, epoch
	drafts := []events.Draft{unknown}
	for i := range 100 {
		request := logtest.Request("user__a", "{}")
		request.At = epoch.Add(time.Duration(i) * time.Minute)
		ending := logtest.Ending(request, events.StatusOK, "1")
		if ending.Ending.DurationUS = int64(i+1) * 13_000; i >= 90 {
			ending.Ending.Status = events.StatusError
		}
		drafts = append(drafts, request, ending)
	}
	f.Append(drafts...)

	hours := `[{"calls":60,"errors":0},{"calls":40,"errors":10}]`
	want := `{"tools":[{"name":"user__a","calls":100,"errors":10,"p50_ms":650,"p99_ms":1290,"last_called_at":"2026-09-01T01:39:00Z",` +
		`"activity":` + hours + `}],"start":"2026-09-01T00:00:00Z","step_seconds":3600,"activity":` + hours + `}`
	if got := jsonvalue.MustMarshal(must(f.client.Stats(t.Context(), callindex.Survey{Buckets: 3}))); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAdditionsCannotCrowdOutABreakingChange(t *testing.T) {
	f := newFixture(t)
	f.call("user__a", `{"id":1,"a":{},"b":{}}`)
	f.call("user__a", `{"a":{},"b":{}}`)
	var drafts []events.Draft
	for i := range 150 {
		request := logtest.Request("user__a", "{}")
		drafts = append(drafts, request, logtest.Ending(request, events.StatusOK, fmt.Sprintf(`{"a":{"k%d":1},"b":{"k%[1]d":1}}`, i)))
	}
	f.Append(drafts...)
	drift := must(f.client.Drift(t.Context(), "user__a"))
	if first := drift.Changes[0]; len(drift.Changes) != 257 || drift.Dropped != 44 || first.Path != "id" || !first.Breaking {
		t.Errorf("kept %d changes from %+v on, and dropped %d", len(drift.Changes), first, drift.Dropped)
	}
}
