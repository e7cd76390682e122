package faults

import (
	"os"
	"syscall"
	"time"
)

// A fault reports whether it struck.
type fault struct {
	name   string
	strike func(*round) bool
}

func deck() []fault {
	faults := []fault{
		{"graph stop", (*round).stopHost},
		{"fill the disk", (*round).fillDisk},
		{"tear a write", (*round).tearWrite},
		{"cut acknowledged data", (*round).cutAcknowledged},
		{"step a clock", (*round).stepClock},
	}
	for _, victim := range []role{hostRole, callerRole, workerRole, serverRole} {
		faults = append(faults,
			fault{"kill a " + string(victim), func(r *round) bool { return r.signalOne(victim, syscall.SIGKILL) != nil }},
			fault{"freeze a " + string(victim), func(r *round) bool { return r.freeze(victim) }})
	}
	return faults
}

// signalOne returns the process that it signalled, or nil if none turned up.
func (r *round) signalOne(of role, signal syscall.Signal) *os.Process {
	pick := r.random.Int()
	for range 3 {
		if processes := r.live(of); len(processes) > 0 && processes[pick%len(processes)].Signal(signal) == nil {
			return processes[pick%len(processes)]
		}
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

func (r *round) freeze(victim role) bool {
	length := r.upTo(400 * time.Millisecond)
	if rare := r.random.IntN(8) == 0; rare && r.long && victim == hostRole {
		length += 6 * time.Second // a caller sends again after 5 s
	} else if rare && r.long {
		length += 25 * time.Second // it is given up after 15 s of one host
	}
	process := r.signalOne(victim, syscall.SIGSTOP)
	if process == nil {
		return false
	}
	if length > time.Second {
		r.totals.add("long freezes of a %s", victim)
	}
	r.thaws.Go(func() {
		time.Sleep(length)
		_ = process.Signal(syscall.SIGCONT) // it may have been killed since
	})
	return true
}

func (r *round) stopHost() bool {
	result := r.Run("stop")
	r.heard("stop", result)
	return result.Code == 0
}

func (r *round) stepClock() bool {
	const day = 24 * 60 * 60
	steps := []int{-400 * day, -2 * day, -3600, -20, 20, 3600, 2 * day, 400 * day}
	victim := []role{hostRole, callerRole, workerRole}[r.random.IntN(3)]
	r.impose(victim, func(c *conditions) { c.ClockSeconds += steps[r.random.IntN(len(steps))] })
	return true
}

// fillDisk limits the size of the host's files, so that a write stops part of the way and fails, as on a full disk.
// The host may also be killed or stopped, and the next one has to start so.
func (r *round) fillDisk() bool {
	const sector = 512 // a full disk still lets a small file be overwritten
	_, block := r.lastBlock(eventStream)
	room, then := r.random.IntN(2)*len(block)+r.random.IntN(2000), r.random.IntN(4)
	r.impose(hostRole, func(c *conditions) { c.FileBytes = uint64(sector + room) })
	r.pause()
	switch then {
	case 0:
		r.signalAll(hostRole, syscall.SIGKILL)
	case 1:
		r.stopHost()
	}
	r.pause()
	r.impose(hostRole, func(c *conditions) { c.FileBytes = 0 })
	return true
}
