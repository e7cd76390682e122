package jq

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/executor/command"
)

// ChildCommand is the argument with which this program is started to call [ServeChild].
const ChildCommand = "jq-child"

const (
	baseMemory         = 512 << 20
	memoryPerInputByte = 32 // decoded JSON takes many times its text
	memoryInterval     = 2 * time.Millisecond
	exitQueryFailed    = 5
)

func timeLimit(input []byte) time.Duration {
	return 10*time.Second + time.Duration(len(input)>>20)*time.Second
}

func runInChild(ctx context.Context, input jsontext.Value, limit time.Duration) (jsontext.Value, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	// The child gets no secrets, and a second thread with which to watch the first.
	child := command.Runner{Dir: "/", Environ: []string{"GOMAXPROCS=2"}}
	for _, name := range []string{"TZ", "GORACE", "GOCOVERDIR"} {
		if value, set := os.LookupEnv(name); set {
			child.Environ = append(child.Environ, name+"="+value)
		}
	}
	value, err := child.Exec(ctx, command.Program{Name: self, Args: []string{ChildCommand}, Stdin: input, Timeout: limit})
	if exit, ok := errors.AsType[*command.ExitError](err); ok && exit.Exit.ExitCode() == exitQueryFailed {
		return nil, errors.New(exit.Stderr)
	}
	if errors.Is(err, command.ErrTimedOut) {
		return nil, tooSlow(limit)
	}
	return value, err
}

func tooSlow(limit time.Duration) error {
	return fmt.Errorf("jq: the query ran past the limit of %v", limit)
}

// ServeChild runs one query. The process must then exit with the code that it returns, since the query may still be running.
func ServeChild(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) int {
	input, err := io.ReadAll(stdin)
	var value jsontext.Value
	if err == nil {
		value, err = supervise(ctx, input)
	}
	if err == nil {
		_, err = stdout.Write(value)
	}
	if err != nil {
		fmt.Fprint(stderr, err)
		return exitQueryFailed
	}
	return 0
}

// supervise keeps the time limit too, in case the parent has died.
func supervise(ctx context.Context, input jsontext.Value) (jsontext.Value, error) {
	allowance := uint64(baseMemory + memoryPerInputByte*len(input))
	debug.SetMemoryLimit(int64(allowance / 4 * 3)) // so that garbage is collected before it counts

	var value jsontext.Value
	done := make(chan error, 1)
	go func() {
		j, err := parse(input)
		if err == nil {
			value, err = j.evaluate(context.WithoutCancel(ctx))
		}
		done <- err
	}()
	timeout, check := time.After(timeLimit(input)), time.Tick(memoryInterval)
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for {
		select {
		case err := <-done:
			return value, err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-timeout:
			return nil, tooSlow(timeLimit(input))
		case <-check:
			if metrics.Read(used); used[0].Value.Uint64()+used[1].Value.Uint64() > allowance {
				return nil, fmt.Errorf("jq: the query needs more memory than the limit of %d MiB", allowance>>20)
			}
		}
	}
}
