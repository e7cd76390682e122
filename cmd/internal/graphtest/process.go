package graphtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"graph/shapes/jsonvalue"
)

// stopGrace is how long a process that the test left running gets to end its own children.
const stopGrace = 10 * time.Second

// A Process is a command that runs beside the test, in a process group of its own.
type Process struct {
	PID int

	world          *World
	cmd            *exec.Cmd
	stdout, stderr output
	// done is closed once the process has exited and nothing holds its pipes.
	done chan struct{}
}

type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Command prepares any program to run in this world, for a test that needs its pipes.
func (w *World) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.Dir, w.env
	return cmd
}

// StartProgram starts any program.
func (w *World) StartProgram(program string, args ...string) *Process {
	w.t.Helper()
	p := &Process{world: w, cmd: w.Command(program, args...), done: make(chan struct{})}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(w.stdin), &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.Must(p.cmd.Start())
	p.PID = p.cmd.Process.Pid
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code
		close(p.done)
	}()
	w.t.Cleanup(p.stop)
	return p
}

// Start starts graph.
func (w *World) Start(args ...string) *Process {
	w.t.Helper()
	return w.StartProgram("graph", args...)
}

// Run runs graph to its end, whatever its exit code.
func (w *World) Run(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// Graph runs graph, which must succeed.
func (w *World) Graph(args ...string) Result {
	w.t.Helper()
	return w.Run(args...).Exits(0)
}

// Shell runs a script with sh, which must succeed.
func (w *World) Shell(script string) Result {
	w.t.Helper()
	return w.StartProgram("sh", "-ec", script).Wait().Exits(0)
}

// Signal signals the process's group, as a terminal does.
func (p *Process) Signal(signal syscall.Signal) {
	p.world.t.Helper()
	p.world.Must(syscall.Kill(-p.PID, signal))
}

// Stdout is what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what the process has printed on stderr so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait returns once the process has exited and its pipes are closed.
func (p *Process) Wait() Result {
	p.world.t.Helper()
	if !p.endsWithin(patience) {
		p.world.t.Fatalf("%q did not end; stderr:\n%s", p.cmd.Args, p.Stderr())
	}
	return Result{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode(), world: p.world, args: p.cmd.Args}
}

func (p *Process) endsWithin(limit time.Duration) bool {
	select {
	case <-p.done:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *Process) stop() {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-p.done:
			return
		default:
			_ = syscall.Kill(-p.PID, signal) // it may just have gone
			p.endsWithin(stopGrace)
		}
	}
}

// Alive reports whether a process is running. One that has exited is not, even if nobody reaps it.
func Alive(pid int) bool {
	if syscall.Kill(pid, 0) != nil {
		return false
	}
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // Linux only, where a container's init may reap nothing
	return !bytes.Contains(stat, []byte(") Z "))
}

// A Result is how a command ended. Its checks return it, so that they chain.
type Result struct {
	Stdout, Stderr string
	// Code is -1 if a signal ended the process.
	Code int

	world *World
	args  []string
}

func (r Result) String() string {
	return fmt.Sprintf("%.200q exited %d\nstdout:\n%.2000s\nstderr:\n%.2000s", r.args, r.Code, r.Stdout, r.Stderr)
}

// Exits ends the test unless the exit code is code.
func (r Result) Exits(code int) Result {
	r.world.t.Helper()
	if r.Code != code {
		r.world.t.Fatalf("want exit code %d: %s", code, r)
	}
	return r
}

// Is checks the whole of stdout.
func (r Result) Is(stdout string) Result {
	r.world.t.Helper()
	if r.Stdout != stdout {
		r.world.t.Errorf("want stdout:\n%.2000s\n%s", stdout, r)
	}
	return r
}

// Prints checks that stdout holds each part.
func (r Result) Prints(parts ...string) Result {
	r.world.t.Helper()
	return r.holds("stdout", r.Stdout, parts)
}

// Says checks that stderr holds each part.
func (r Result) Says(parts ...string) Result {
	r.world.t.Helper()
	return r.holds("stderr", r.Stderr, parts)
}

func (r Result) holds(stream, text string, parts []string) Result {
	r.world.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.world.t.Errorf("want %q in %s: %s", part, stream, r)
		}
	}
	return r
}

// JSON decodes a command's stdout.
func JSON[T any](r Result) (value T) {
	r.world.t.Helper()
	if err := jsonvalue.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.world.t.Fatalf("%v: %s", err, r)
	}
	return value
}
