package audit

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

func TestFollowShowsEachEndingOnceAcrossHosts(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	call := func(n int) { w.Graph("tool", "test", "builtin__reshape", fmt.Sprintf(`{"shape": {"n": %d}}`, n)) }
	call(0)
	follower := w.Start("call", "list", "--follow", "--json")
	call(1)
	slow := w.Start("tool", "test", "user__gate")
	w.WaitFor("the open call", func() bool { return strings.Contains(follower.Stdout(), `"user__gate"`) })
	w.Graph("stop")
	call(2)
	w.Must(syscall.Kill(w.HostPID(), syscall.SIGKILL))
	gate.Open()
	slow.Wait().Exits(0)
	call(3)
	w.WaitFor("the last ending", func() bool { return strings.Count(follower.Stdout(), `"status":"ok"`) >= 5 })
	follower.Signal(syscall.SIGINT)

	var ended, want []events.ID
	for line := range strings.Lines(follower.Wait().Exits(0).Stdout) {
		var shown callindex.Call
		w.Must(jsonvalue.Unmarshal([]byte(line), &shown))
		if shown.Status.Ended() {
			ended = append(ended, shown.ID)
		}
	}
	for _, listed := range w.Calls() {
		want = append(want, listed.ID)
	}
	slices.SortFunc(ended, events.ID.Compare)
	slices.SortFunc(want, events.ID.Compare)
	if !slices.Equal(ended, want) {
		t.Errorf("the follower showed the endings of %v, want %v", ended, want)
	}
}
