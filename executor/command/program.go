package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"graph/catalog/config"
	"graph/executor/process"
	"graph/shapes/jsonvalue"
)

// Errors of [Runner.Exec].
var (
	ErrNotStarted = errors.New("failed to run")
	ErrTimedOut   = errors.New("timed out")
)

// A Consumer reads a stream to its end, or reports that it has had enough, which stops the program.
type Consumer func(stream io.Reader) (enough bool)

// A Program is a command that a built-in tool runs.
type Program struct {
	Name    string
	Args    []string
	Env     []string // on top of the runner's
	Stdin   []byte
	Timeout time.Duration
	// Consume, if set, gets stdout as it comes, with no limit on its size.
	Consume Consumer
}

// An ExitError says that a program ended by itself, and badly.
type ExitError struct {
	Program string
	Stderr  string // its start
	Exit    *exec.ExitError
}

func (e *ExitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("'%s' exited with %s: %s", e.Program, describeExit(e.Exit), e.Stderr), ": ")
}

// Getenv reads a variable of the caller's environment.
func (r Runner) Getenv(name string) string {
	value, _ := config.Env{Environ: r.Environ}.Lookup(name)
	return value
}

// Exec runs a program as an exec tool's is run. It returns stdout even with an [ExitError].
func (r Runner) Exec(ctx context.Context, p Program) ([]byte, error) {
	enough := false
	var consume Consumer
	if p.Consume != nil {
		consume = func(stream io.Reader) bool {
			enough = p.Consume(stream)
			return enough
		}
	}
	running, err := r.startProgram(ctx, p, consume)
	if err != nil {
		return nil, fmt.Errorf("%w '%s': %w", ErrNotStarted, p.Name, err)
	}
	switch out, how := running.wait(ctx, p.Timeout); {
	case how == cancelled:
		return nil, context.Cause(ctx)
	case how == timedOut:
		return nil, fmt.Errorf("'%s' %w after %v", p.Name, ErrTimedOut, p.Timeout)
	case max(len(out.stdout), len(out.stderr)) > jsonvalue.MaxBytes:
		return nil, fmt.Errorf("'%s' was stopped: its output is %w", p.Name, jsonvalue.ErrTooLarge)
	case enough:
		return nil, nil
	default:
		err := running.group.Wait()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = &ExitError{Program: p.Name, Stderr: head(out.stderr), Exit: exit}
		}
		return out.stdout, err
	}
}

func (r Runner) startProgram(ctx context.Context, p Program, consume Consumer) (*run, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if slices.ContainsFunc(p.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return nil, errors.New("the input holds a NUL character, which no command can be given")
	}
	path, err := process.LookPath(p.Name, r.Getenv("PATH"), r.Dir)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{p.Name}, p.Args...), Dir: r.Dir, Env: append(r.inherited(r.Dir), p.Env...)}
	if p.Stdin != nil {
		cmd.Stdin = bytes.NewReader(p.Stdin)
	}
	return start(cmd, consume)
}
