package command

import (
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
	overflowed chan struct{} // gets a value when a stream passes the limit
	pipes      []*os.File
	readers    sync.WaitGroup
	output     output
}

// start uses pipes of its own: [exec.Cmd.WaitDelay] would drop output that was
// written in time but not yet read.
func start(cmd *exec.Cmd) (*run, error) {
	r := &run{overflowed: make(chan struct{}, 2)}
	stdout, err := r.capture(&r.output.stdout)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := r.capture(&r.output.stderr)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	r.group, err = process.Start(cmd)
	return r, err
}

// capture returns the writing end of a pipe that is read into text.
func (r *run) capture(text *[]byte) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.pipes = append(r.pipes, reader)
	r.readers.Go(func() {
		defer reader.Close()
		*text, _ = io.ReadAll(io.LimitReader(drainingPipe{reader}, jsonvalue.MaxBytes+1)) // a pipe only ever ends
		if len(*text) > jsonvalue.MaxBytes {
			r.overflowed <- struct{}{}
		}
	})
	return writer, nil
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
