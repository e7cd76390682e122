package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// AutomaticCommand is the hidden command, taking a data directory, that must call [ServeAutomatic].
const AutomaticCommand = "automatic-host"

const (
	// The new host writes readyWord, or why it failed, to this descriptor and closes it.
	readyFD   = 3
	readyWord = "ready"

	maxHostLogBytes = 1 << 20
)

// ensure returns once the directory has a host. Of many callers, one starts it and the others wait.
func (d Dir) ensure(ctx context.Context) error {
	if d.isUp() {
		return nil
	}
	if err := d.prepare(); err != nil {
		return err
	}
	return d.withStartLock(ctx, func(ctx context.Context) error {
		if d.isUp() {
			return nil
		}
		return d.spawn(ctx)
	})
}

// spawn needs the start lock.
func (d Dir) spawn(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	diagnostics, err := d.openHostLog()
	if err != nil {
		return err
	}
	defer diagnostics.Close()
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()

	// The host outlives this command, so it gets none of its directory, terminal, pipes or secrets.
	cmd := exec.Command(program, AutomaticCommand, string(d))
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.ExtraFiles = "/", hostEnviron(), diagnostics, []*os.File{readyEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	readyEnd.Close()
	if err != nil {
		return fmt.Errorf("start the host: %w", err)
	}
	go cmd.Wait() //nolint:errcheck // only so that a long-lived starter keeps no zombie

	defer context.AfterFunc(ctx, func() { ready.Close() })()
	switch word, _ := io.ReadAll(ready); {
	case string(word) == readyWord:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("wait for the host to start: %w", context.Cause(ctx))
	case len(word) == 0:
		return fmt.Errorf("%w; see %s", errDiedStarting, diagnostics.Name())
	default:
		return fmt.Errorf("start the host: %s", word)
	}
}

var errDiedStarting = errors.New("the host died while starting")

func (d Dir) openHostLog() (*os.File, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(d.path(hostLogFile)); err == nil && info.Size() > maxHostLogBytes {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(d.path(hostLogFile), flags, 0o600)
}

// hostEnviron keeps only the settings of diagnostics and of the Go runtime.
func hostEnviron() []string {
	kept := []string{"GRAPH_LOG", "GOMAXPROCS", "GOMEMLIMIT", "GOGC", "GODEBUG", "GORACE", "GOCOVERDIR"}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(kept, name)
	})
}

// ServeAutomatic is the process that another command has started as its host.
func ServeAutomatic(ctx context.Context, dir Dir) error {
	ready := os.NewFile(readyFD, "ready")
	defer ready.Close()
	syscall.CloseOnExec(readyFD)
	closeInherited()
	err := Serve(ctx, Options{Dir: dir, IdleExit: IdleExit, Ready: func() {
		_, _ = ready.WriteString(readyWord)
		ready.Close()
	}})
	if err != nil {
		_, _ = ready.WriteString(err.Error())
	}
	return err
}

// closeInherited closes what the starter's shell left open, as with 9>&1: whoever
// reads such a pipe would wait for the host. Go marks its own descriptors close-on-exec.
func closeInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > readyFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}
