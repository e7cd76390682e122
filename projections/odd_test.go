package projections_test

import (
	"fmt"
	"testing"

	"graph/events"
	"graph/projections/callindex"
)

// Any role can write these, so none may break a fold, a snapshot or an answer.
func TestOddEventsBreakNothing(t *testing.T) {
	f := newFixture(t)
	f.call("user__a", "{}")
	line := func(id events.ID, at, kind, body string) {
		f.Publish(fmt.Appendf(nil, `{"event":{"v":1,"id":"%s","kind":"%s","at":"%s",%s}}`+"\n", id, kind, at, body))
	}
	var ids []events.ID
	for _, at := range []string{"0000-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2026-01-01T00:00:00Z"} {
		own, other, queued := events.NewID(), events.NewID(), events.NewID()
		ids = append(ids, own, other, queued)
		line(own, at, "call.requested", fmt.Sprintf(`"request":{"parent":"%s","resumes":"%[1]s","shape":"../x","labels":{"":""}}`, own))
		line(other, at, "call.requested", fmt.Sprintf(`"request":{"parent":"%s","shape":"s","definition":"d"}`, queued))
		line(queued, at, "call.requested", fmt.Sprintf(`"request":{"parent":"%s","queue":"q","key":"k","expires":"%s"}`, other, at))
		line(events.NewID(), at, "step.finished", fmt.Sprintf(`"step":{"call":"%s","status":"odd","items":-1}`, own))
		line(events.NewID(), at, "step.finished", `"step":{}`)
		line(events.NewID(), at, "call.ended", fmt.Sprintf(`"ending":{"call":"%s","status":"ok","duration_us":-9223372036854775808,"form":"mcp"}`, own))
		line(events.NewID(), at, "call.ended", fmt.Sprintf(`"ending":{"call":"%s","status":"ok","duration_us":9223372036854775807,"violations":[{}]}`, other))
		line(events.NewID(), at, "call.ended", fmt.Sprintf(`"ending":{"call":"%s","status":"cancelled","attempt":-1}`, own))
		line(events.NewID(), at, "tool.defined", `"tool":{"project":"../\u0000","definition":"`+at+`","global":true}`)
		line(events.NewID(), at, "tool.approved", `"tool":{"project":"(global)"}`)
		line(events.NewID(), at, "shape.reset", `"shape":{"key":"user__a"}`)
	}
	f.call("user__a", "{}")
	before := f.answers()
	for _, id := range ids {
		if call, err := f.client.Call(t.Context(), id); err == nil {
			must(f.client.Tree(t.Context(), call.ID))
		}
	}
	must(f.client.Stats(t.Context(), callindex.Survey{}))
	if comparison := must(f.client.Check(t.Context())); comparison.Count > 0 {
		t.Errorf("a replay differs: %+v", comparison)
	}
	f.stopService()
	if f.startService(); f.answers() != before {
		t.Error("the answers differ after a restart")
	}
}
