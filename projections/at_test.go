package projections_test

import (
	"testing"
	"time"

	"graph/events"
	"graph/events/logtest"
	"graph/projections/callindex"
	"graph/projections/shapecache"
)

func TestAQueryAboutThePast(t *testing.T) {
	f := newFixture(t)
	for _, call := range []struct {
		hour   time.Duration
		result string
	}{{1, `{"a":1}`}, {9, `{"fast_clock":1}`}, {2, `{"b":1}`}} {
		request := logtest.Request("user__a", "{}")
		ending := logtest.Ending(request, events.StatusOK, call.result)
		request.At, ending.At = epoch.Add(call.hour*time.Hour), epoch.Add(call.hour*time.Hour)
		f.Append(request, ending)
	}
	for want, point := range map[string]callindex.Point{
		`{"a":1}`:          {Seq: 3},
		`{"fast_clock":1}`: {Seq: 4},
		`{"b":1}`:          {Time: epoch.Add(2 * time.Hour)},
	} {
		if shape := must(f.client.At(point).Shapes(t.Context(), shapecache.Ref{Tool: "user__a"}))[0]; string(shape.Example) != want || shape.SeenCount > 2 {
			t.Errorf("at %+v: %s, seen %d", point, shape.Example, shape.SeenCount)
		}
	}
	if seen := f.shape("user__a").SeenCount; seen != 3 {
		t.Errorf("now seen %d", seen)
	}
}
