package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"graph/executor/process"
)

const (
	// exitWait is how long a server has to exit of its own accord once its stdin is closed.
	exitWait = 300 * time.Millisecond
	// pipeWait is how long the children of a server that has exited may keep its pipes open.
	pipeWait = 100 * time.Millisecond
	// keptStderr is far more than is shown, so that no secret is cut in two before it is redacted.
	keptStderr = 16 << 10
)

// A serverProcess is a stdio server. mcp-go would give it the whole environment and leave its children behind.
type serverProcess struct {
	group         *process.Group
	stdin, stdout *os.File
	stderr        tail
}

func startProcess(id identity) (*serverProcess, error) {
	p := &serverProcess{}
	stdin, ourStdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	ourStdout, stdout, err := os.Pipe()
	if err != nil {
		ourStdin.Close()
		return nil, err
	}
	defer stdout.Close()
	p.stdin, p.stdout = ourStdin, ourStdout
	p.group, err = process.StartGuarded(&exec.Cmd{
		Path: id.Path, Args: id.Args, Dir: id.Dir, Env: append([]string{}, id.Environ...), // nil would inherit
		Stdin: stdin, Stdout: stdout, Stderr: &p.stderr, WaitDelay: pipeWait,
	})
	if err != nil {
		p.stdin.Close()
		p.stdout.Close()
		return nil, fmt.Errorf("failed to run '%s': %w", id.Args[0], err)
	}
	go func() {
		<-p.group.Exited()
		_ = p.stdout.SetReadDeadline(time.Now().Add(pipeWait)) // fails only if it is closed already
	}()
	return p, nil
}

// stop follows the closing of stdin.
func (p *serverProcess) stop() {
	waitFor(p.group.Exited(), exitWait)
	p.group.Stop()
	p.stdout.Close()
}

func (p *serverProcess) exit() string {
	select {
	case <-p.group.Exited():
	default:
		return "it could not be stopped"
	}
	if exit, ok := errors.AsType[*exec.ExitError](p.group.Wait()); ok {
		return exit.Error()
	}
	return "exit status 0"
}

func (s *session) connectProcess(ctx context.Context) (err error) {
	if s.process, err = startProcess(s.endpoint.Identity); err != nil {
		return err
	}
	stdio := newPipes(s.process.stdout, newOutbox(s.process.stdin, func() { s.end(errHungUp) }), s.end)
	s.hangUp = func() {
		_ = stdio.Close()
		s.process.stop()
	}
	if err := s.use(stdio); err != nil {
		return err
	}
	if err = s.handshake(ctx, false); err != nil && ctx.Err() == nil {
		err = s.handshake(ctx, true)
	}
	return err
}

// lost explains a request whose pipe or socket closed under it.
func (s *session) lost() *failure {
	alone := s.inFlight.Load() == 1
	s.end(errHungUp)
	<-s.stopped
	switch cause := context.Cause(s.life); {
	case errors.Is(cause, errTooLarge) && alone: // among several, there is no telling whose reply it was
		return failuref(fateFailed, "%v", cause)
	case !errors.Is(cause, errHungUp):
		return failuref(fateLost, "%v", cause)
	case s.relayed:
		return failuref(fateLost, "the host that ran it went away before it answered")
	default:
		f := failuref(fateLost, "it exited before it answered (%s)", s.process.exit())
		f.Stderr = s.process.stderr.String()
		return f
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, data...); len(t.text) > 2*keptStderr {
		t.text = append(t.text[:0], t.text[len(t.text)-keptStderr:]...)
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
