package callindex

import (
	"testing"

	"graph/events"
)

func TestABlockIsPassedOverOnlyIfNoCallInItMatches(t *testing.T) {
	call := brief{seq: 1, tool: "user__a*b", status: events.StatusOK, terms: facets{actor: "ci", project: "p"}.terms()}
	blob := encodeBriefs([]brief{call})
	for _, c := range []struct {
		filter Filter
		want   bool
	}{
		{Filter{}, true},
		{Filter{Actor: "ci", Project: "p", Status: events.StatusOK}, true},
		{Filter{Tool: "user__*"}, true},
		{Filter{Tool: "*?__a*"}, true},
		{Filter{Tool: "[t-v]ser*"}, true},
		{Filter{Tool: `user__a\*b`}, true},
		{Filter{Tool: `\user__a??`}, true},
		{Filter{Actor: "ci", Project: "q"}, false},
		{Filter{Status: events.StatusError}, false},
		{Filter{Tool: "*__c*"}, false},
	} {
		if m := c.filter.matcher(); m.mayMatch(blob) != c.want || m.matches(&call) != c.want {
			t.Errorf("%+v: the block may match: %t; the call does: %t", c.filter, m.mayMatch(blob), m.matches(&call))
		}
	}
}
