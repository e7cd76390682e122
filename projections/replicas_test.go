package projections_test

import (
	"context"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"graph/events"
	"graph/events/logtest"
	"graph/projections"
)

// peer starts a replica that answers no query, so that every command reaches the fixture's own.
func (f *fixture) peer(dir string) (peer *projections.Service, stop func()) {
	peer = must(projections.Start(f.t.Context(), f.Log, projections.Files{
		Snapshots: filepath.Join(dir, "snapshots"), Witness: filepath.Join(dir, "witness"),
		Checkpoint: filepath.Join(dir, "checkpoint"), Key: filepath.Join(dir, "key"),
	}))
	ctx, cancel := context.WithCancel(f.t.Context())
	var following sync.WaitGroup
	following.Go(func() { _ = peer.FollowPeers(ctx, f.Conn) })
	stop = sync.OnceFunc(func() {
		cancel()
		following.Wait()
		_ = peer.Close()
	})
	f.t.Cleanup(stop)
	return peer, stop
}

func (f *fixture) until(peer *projections.Service, holds func(projections.Summary) bool) {
	f.t.Helper()
	for start := time.Now(); !holds(must(peer.Summary(f.t.Context()))); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			f.t.Fatalf("the replica stays at %+v", must(peer.Summary(f.t.Context())))
		}
	}
}

func TestEveryReplicaTakesAReplayAndAnAcceptance(t *testing.T) {
	f, dir := newFixture(t), t.TempDir()
	running, _ := f.peer(t.TempDir())
	stopped, stop := f.peer(dir)
	f.call("user__a", `"kept"`)
	f.call("user__a", `"doomed"`)
	must(running.Seal(t.Context()))
	must(stopped.Seal(t.Context()))
	stop()
	f.stopService()
	f.Stop()
	logtest.FlipBit(t, filepath.Join(f.Dir, "jetstream"), []byte("doomed"))
	f.Start()
	f.startService()

	f.until(running, func(s projections.Summary) bool {
		must(f.client.Replay(t.Context())) // it may have been reconnecting
		return s.Damage != nil
	})
	must(f.client.AcceptDamage(t.Context(), events.Origin{}))
	restarted, stop := f.peer(dir)
	for _, peer := range []*projections.Service{running, restarted} {
		f.until(peer, func(s projections.Summary) bool { return s.Damage == nil && s.AcceptedLosses == 1 })
		f.call("user__a", "{}")
		f.until(peer, func(projections.Summary) bool { _, err := peer.Seal(t.Context()); return err == nil })
	}
	if report := must(f.client.Verify(t.Context())); len(report.Losses) > 0 {
		t.Errorf("after their seals: %v", report.Losses)
	}

	// So that it excuses no later loss.
	stop()
	if _, evidence := projections.ReadEvidence(projections.Files{Witness: filepath.Join(dir, "witness")}); evidence.Accepted.IsZero() {
		t.Error("the replica does not remember the acceptance")
	}
}
