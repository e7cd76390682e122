// Package cli is graph's command line. A command parses, calls and prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events/wallclock"
)

// The exit codes that scripts rely on.
const (
	exitFailed = 1
	exitUsage  = 2
	exitCheck  = 4
)

// An exitError ends a command with a code other than exitFailed, or with nothing more to say.
type exitError struct {
	code  int
	cause error // nil if the command has printed its own report
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }
func (e exitError) Unwrap() error { return e.cause }

func usageErrorf(format string, args ...any) error {
	return exitError{code: exitUsage, cause: fmt.Errorf(format, args...)}
}

var errInterrupted = errors.New("interrupted")

// Main runs the process's command line and returns its exit code.
func Main() int {
	runtime.MemProfileRate = 0 // nats-server links the profiler, and nothing reads its samples
	postponeFirstCollection()
	console := ui.System(os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb")
	ctx, stop := untilInterrupted()
	defer stop()
	inv := &invocation{console: console, environ: os.Environ(), workDir: os.Getwd, now: wallclock.Now}
	return inv.execute(ctx, os.Args[1:])
}

// postponeFirstCollection lets a short command end without one. The libraries' own set-up
// all but fills the 4 MB at which it would start, and it costs a sixth of such a command's time.
func postponeFirstCollection() {
	const percent = 400 // 16 MB
	usual := debug.SetGCPercent(percent)
	if usual < 0 || usual > percent {
		debug.SetGCPercent(usual)
		return
	}
	runtime.AddCleanup(new(*int), func(usual int) { debug.SetGCPercent(usual) }, usual)
}

// spaceCollections makes them rarer in a server, whose heap is so small that they would take a tenth of its time under load.
// The collector counts these bytes as live, though they are never touched. A higher GOGC would multiply large results too.
func spaceCollections() (undo func()) {
	ballast := make([]byte, 32<<20)
	return func() { runtime.KeepAlive(ballast) }
}

// untilInterrupted ends at the first signal, so that a running call is stopped
// and recorded. A second signal ends the process at once.
func untilInterrupted() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := []os.Signal{syscall.SIGTERM}
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signals = append(signals, s)
		}
	}
	signalled, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(signalled, func() {
		cancel(errInterrupted)
		stop()
	})
	return ctx, stop
}

func (inv *invocation) execute(ctx context.Context, args []string) int {
	root := rootCommand(inv)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	inv.close()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	switch {
	case !inv.parsed:
		exit = exitError{code: exitUsage, cause: err}
	case !ok:
		exit = exitError{code: exitFailed, cause: err}
	}
	if exit.cause != nil {
		inv.console.Error(exit.cause)
	}
	if errors.Is(err, catalog.ErrUnknownTool) || errors.Is(err, app.ErrUnknownPlan) {
		inv.mentionProjectAbove()
	}
	if exit.code == exitUsage {
		inv.console.Notef("Usage: %s\nSee '%s --help'.", command.UseLine(), command.CommandPath())
	}
	return exit.code
}
