package command

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"graph/executor/process"
	"graph/shapes/jsonvalue"
)

// linger is how long a command's background children may go on writing after it has exited.
const linger = 500 * time.Millisecond

// output is what a command printed. A stream longer than jsonvalue.MaxBytes was cut off.
type output struct {
	stdout, stderr []byte
}

// A run is a started command whose output is being read.
type run struct {
	group      *process.Group
	overflowed chan struct{} // gets a value when a stream passes the limit, or its reader wants no more
	pipes      []*os.File
	readers    sync.WaitGroup
	output     output
}

// start uses pipes of its own: [exec.Cmd.WaitDelay] would drop output that was
// written in time but not yet read. With no consume, stdout is kept.
func start(cmd *exec.Cmd, consume Consumer) (*run, error) {
	r := &run{overflowed: make(chan struct{}, 2)}
	if consume == nil {
		consume = keep(&r.output.stdout)
	}
	stdout, err := r.capture(consume)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := r.capture(keep(&r.output.stderr))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	r.group, err = process.Start(cmd)
	return r, err
}

func keep(text *[]byte) Consumer {
	return func(stream io.Reader) bool {
		*text, _ = io.ReadAll(io.LimitReader(stream, jsonvalue.MaxBytes+1)) // a pipe only ever ends
		return len(*text) > jsonvalue.MaxBytes
	}
}

// capture returns the writing end of a pipe that consume reads.
func (r *run) capture(consume Consumer) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.pipes = append(r.pipes, reader)
	r.readers.Go(func() {
		defer reader.Close()
		if consume(drainingPipe{reader}) {
			r.overflowed <- struct{}{}
		}
	})
	return writer, nil
}

// An ending is why the wait for a command was over.
type ending int

const (
	exited ending = iota
	overflowed
	timedOut
	cancelled
)

// wait returns the command's output once it has exited or been stopped.
func (r *run) wait(ctx context.Context, limit time.Duration) (output, ending) {
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	select {
	case <-r.group.Exited():
		return r.collect(), exited
	case <-r.overflowed:
		return r.stop(), overflowed
	case <-timeout.C:
		return r.stop(), timedOut
	case <-ctx.Done():
		return r.stop(), cancelled
	}
}

// collect returns the output of a command that has exited.
func (r *run) collect() output {
	r.readUntil(time.Now().Add(linger))
	if len(r.overflowed) > 0 {
		r.group.Stop()
	}
	return r.output
}

// stop ends the command and its children, and returns their output so far.
func (r *run) stop() output {
	r.group.Stop()
	r.readUntil(time.Now())
	return r.output
}

func (r *run) readUntil(deadline time.Time) {
	for _, pipe := range r.pipes {
		_ = pipe.SetReadDeadline(deadline) // fails only if the pipe has been read to its end
	}
	r.readers.Wait()
}

// A drainingPipe stops waiting at its deadline, but still yields what is in it.
type drainingPipe struct {
	file *os.File
}

func (p drainingPipe) Read(buf []byte) (int, error) {
	n, err := p.file.Read(buf)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := p.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	// The descriptor is non-blocking: an empty pipe fails with EAGAIN.
	if err := raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buf) }); err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
