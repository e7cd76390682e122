package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/projections/callindex"
)

// write makes a call that must succeed.
func (r *round) write(tag string) {
	r.t.Helper()
	r.call(r.World, directJobs()[0], tag, 0, true).Exits(0)
}

// failWrite returns once a write of the host has failed with room left for so many bytes. A call is left waiting.
func (r *round) failWrite(room int) {
	for i := range 5 { // so that the block is longer than host.log will be
		r.write(strings.Repeat("x", i+1))
	}
	// The next host has events to seal, and the limit from its start
	r.withoutHost(func() bool {
		_, block := r.lastBlock(eventStream)
		r.impose(hostRole, func(c *conditions) { c.FileBytes = uint64(len(block) + room) })
		return true
	})
	r.t.Cleanup(r.callers.Wait)
	r.callers.Go(func() { r.call(r.World, directJobs()[0], "waiting", 0, false) })
	r.WaitFor("a write to fail", func() bool { return strings.Contains(r.Read(filepath.Join(r.DataDir, "host.log")), "write error") })
}

func TestHostTakesWritesAgainOnceThereIsRoom(t *testing.T) {
	r := newRound(t, 0, &tally{})
	r.failWrite(100)
	host := r.HostPID()
	r.Graph("call", "list").Prints("xxxxx")
	r.impose(hostRole, func(c *conditions) { c.FileBytes = 0 })
	r.write("after")
	r.Graph("log", "verify", "--strict")
	if r.HostPID() != host {
		t.Error("the host was replaced")
	}
}

func TestStopAfterAFailedWriteLosesNothing(t *testing.T) {
	r := newRound(t, 0, &tally{})
	r.failWrite(0)
	r.Graph("stop")
	if diagnostics := r.Read(filepath.Join(r.DataDir, "host.log")); strings.Contains(diagnostics, "no answer in") {
		t.Errorf("the host waited for its store before it stopped:\n%s", diagnostics)
	}
	if r.Read(filepath.Join(r.streamDir(payloadStream), "index.db")) != "" {
		t.Error("an index was kept, with which the store may not open on a full disk")
	}
	r.Graph("call", "list").Prints("xxxxx")
	r.impose(hostRole, func(c *conditions) { c.FileBytes = 0 })
	r.write("after")
	r.Graph("log", "verify", "--strict")
}

func TestTornLogOpensOnAFullDisk(t *testing.T) {
	r := newRound(t, 0, &tally{})
	r.write("before")
	host := r.HostPID()
	r.Must(syscall.Kill(host, syscall.SIGKILL))
	r.WaitGone(host)
	path, block := r.lastBlock(eventStream)
	r.Write(path, block+block[:100])
	r.impose(hostRole, func(c *conditions) { c.FileBytes = 1024 })
	r.Graph("call", "list").Prints("user__write")
	r.impose(hostRole, func(c *conditions) { c.FileBytes = 0 })
	r.Graph("log", "verify", "--strict")
}

func TestQueuedCallWhoseClaimIsLost(t *testing.T) {
	for i, want := range []struct {
		status events.Status
		runs   int
	}{{events.StatusUnknown, 1}, {events.StatusOK, 2}} {
		j := queuedJobs()[i]
		t.Run(j.name, func(t *testing.T) {
			r := newRound(t, 0, &tally{})
			r.startWorkers(1)
			id := strings.TrimSpace(r.call(r.World, j, "queued", 0, false).Exits(0).Stdout)
			r.Graph("call", "wait", id)
			r.stopWorkers()
			r.workers.Wait()
			r.Graph("stop") // so that the queue's consumer is on disk, with the offer settled
			path, block := r.lastBlock(eventStream)
			unclaimed, _, _ := strings.Cut(block, string(events.CallClaimed))
			r.Write(path, unclaimed)

			r.Graph("log", "accept-damage")
			r.startWorkers(1)
			call := graphtest.JSON[callindex.Call](r.Run("call", "wait", id))
			if runs := len(r.readRuns()["queued"]); call.Status != want.status || runs != want.runs {
				t.Errorf("it is %s after %d runs, want %+v", call.Status, runs, want)
			}
			r.Graph("log", "verify")
		})
	}
}

func TestHostWhoseStarterDiedIsFound(t *testing.T) {
	for _, command := range [][]string{{"stop"}, {"call", "list"}} {
		t.Run(command[0], func(t *testing.T) {
			r := newRound(t, 0, &tally{})
			r.write("before")
			// With its socket out of sight, a frozen host is as one that is still starting.
			host, socket := r.HostPID(), filepath.Join(r.DataDir, "host.sock")
			r.Must(syscall.Kill(host, syscall.SIGSTOP))
			t.Cleanup(func() { r.signalAll(hostRole, syscall.SIGCONT) })
			r.Must(os.Rename(socket, socket+".hidden"))
			asker := r.Start(command...)
			r.WaitFor("the start lock to be taken", func() bool {
				lock := flock.New(filepath.Join(r.DataDir, "start.lock"))
				defer lock.Close()
				free, _ := lock.TryLock()
				return !free
			})
			r.Must(os.Rename(socket+".hidden", socket))
			r.Must(syscall.Kill(host, syscall.SIGCONT))
			asker.Wait().Exits(0)
		})
	}
}
