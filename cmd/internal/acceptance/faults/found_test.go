package faults

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// write makes a call that must succeed.
func (r *round) write(tag string) {
	r.t.Helper()
	r.call(r.World, directJobs()[0], tag, 0, true).Exits(0)
}

func TestHostTakesWritesAgainOnceThereIsRoom(t *testing.T) {
	r := newRound(t, 0, &tally{})
	for i := range 5 { // so that the block is longer than host.log will be
		r.write(strings.Repeat("x", i+1))
	}
	host := r.HostPID()
	_, block := r.lastBlock(eventStream)
	r.impose(hostRole, func(c *conditions) { c.FileBytes = uint64(len(block) + 100) })
	r.callers.Go(func() {
		for !strings.Contains(r.Read(filepath.Join(r.DataDir, "host.log")), "write error") {
			r.call(r.World, directJobs()[0], "refused", 0, false)
		}
	})
	r.WaitFor("a write to fail", func() bool { return strings.Contains(r.Read(filepath.Join(r.DataDir, "host.log")), "write error") })
	r.impose(hostRole, func(c *conditions) { c.FileBytes = 0 })
	r.write("after")
	r.callers.Wait()
	r.Graph("log", "verify", "--strict")
	if r.HostPID() != host {
		t.Error("the host was replaced")
	}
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
