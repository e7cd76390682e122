// Package process starts a program so that it can be ended together with all its children.
package process

import (
	"os/exec"
	"syscall"
	"time"
)

const (
	grace         = time.Second // between SIGTERM and SIGKILL
	checkInterval = 5 * time.Millisecond
)

// A Group is a started program and whatever it starts in turn.
type Group struct {
	pid    int
	exited chan struct{}
	err    error
	guard  *Group // nil unless it was started guarded
}

// Start starts cmd as the leader of a new process group. The group has no
// terminal, so a password prompt fails at once instead of hanging.
func Start(cmd *exec.Cmd) (*Group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &Group{pid: cmd.Process.Pid, exited: make(chan struct{})}
	go func() {
		g.err = cmd.Wait()
		close(g.exited)
	}()
	return g, nil
}

// Exited is closed once the leader has exited. Its children may live on.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Wait waits for the leader and returns what [exec.Cmd.Wait] did.
func (g *Group) Wait() error {
	<-g.exited
	return g.err
}

// Stop asks the whole group to end, kills what is left of it after a second,
// and returns once the leader has exited.
func (g *Group) Stop() {
	g.signal(syscall.SIGTERM)
	// Nothing announces that a group is empty, so ask.
	for deadline := time.Now().Add(grace); g.signal(0); time.Sleep(checkInterval) {
		if time.Now().After(deadline) {
			g.signal(syscall.SIGKILL)
			break
		}
	}
	// A leader that changed its user, as sudo does, may be beyond our signals.
	select {
	case <-g.exited:
	case <-time.After(grace):
	}
	if g.guard != nil {
		g.guard.signal(syscall.SIGKILL)
		<-g.guard.exited
	}
}

// signal reports whether any member was there to get it.
func (g *Group) signal(sig syscall.Signal) bool {
	return syscall.Kill(-g.pid, sig) == nil
}
