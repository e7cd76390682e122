package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"

	"graph/cmd/internal/build"
	"graph/events/broker"
)

const (
	// handoverWait bounds the wait for a host to start or to finish stopping.
	handoverWait = time.Minute
	exitPolls    = 10
)

// A stopRequest with no field set stops any host.
type stopRequest struct {
	OnlyAutomatic bool `json:"only_automatic"`
	// OnlyOlderThan spares a host that another newer binary has just started.
	OnlyOlderThan *build.Stamp `json:"only_older_than"`
}

func (r stopRequest) appliesTo(host Identity) bool {
	return (host.Automatic || !r.OnlyAutomatic) && (r.OnlyOlderThan == nil || r.OnlyOlderThan.NewerThan(host.Build))
}

// stopDelay lets the answer get out before the socket closes.
const stopDelay = 20 * time.Millisecond

func (h *host) askStop(_ context.Context, request stopRequest) (Identity, error) {
	if request.appliesTo(h.identity()) {
		h.succeeded.Store(request.OnlyAutomatic)
		time.AfterFunc(stopDelay, func() { h.stopOnce.Do(func() { close(h.stopAsked) }) })
	}
	return h.identity(), nil
}

// Stop returns once the host has exited, with its process id, or 0 if none was running.
func Stop(ctx context.Context, dir Dir) (pid int, err error) {
	if _, err := os.Stat(dir.path(hostLockFile)); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	err = dir.withStartLock(ctx, func(ctx context.Context) error {
		// First, so that the present host records how their calls end.
		drained := dir.stopDraining(ctx)
		stopped, _, err := dir.stopHost(ctx, stopRequest{})
		pid = stopped.PID
		return errors.Join(drained, err)
	})
	// The lock goes a moment before the process does. One that its parent doesn't reap stays visible, hence the bound.
	for range exitPolls {
		if pid == 0 || syscall.Kill(pid, 0) != nil {
			break
		}
		time.Sleep(lockPoll)
	}
	return pid, err
}

// withStartLock keeps everybody else from starting a host while change runs.
func (d Dir) withStartLock(ctx context.Context, change func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, handoverWait)
	defer cancel()
	lock, err := d.lock(ctx, startLockFile)
	if err != nil {
		return err
	}
	defer lock.Close()
	return change(ctx)
}

// stopHost needs the start lock. It reports whether the directory is now without a host.
func (d Dir) stopHost(ctx context.Context, request stopRequest) (host Identity, gone bool, err error) {
	conn, err := d.connectIfUp()
	if conn != nil {
		host, err = stopMethod.CallOnce(ctx, conn, request)
		conn.Close()
		if err == nil && !request.appliesTo(host) {
			return host, false, nil
		}
	}
	if errors.Is(err, nats.ErrNoResponders) && ctx.Err() == nil { // it is closing, or opening its store afresh
		time.Sleep(10 * lockPoll)
		return d.stopHost(ctx, request)
	}
	if err != nil && d.isUp() {
		return host, false, fmt.Errorf("stop the host: %w", err)
	}
	lock, err := d.lockHost(ctx, conn == nil)
	if errors.Is(err, errHostCameUp) {
		return d.stopHost(ctx, request)
	} else if err != nil {
		return host, false, err
	}
	return host, true, lock.Close()
}

var errHostCameUp = errors.New("another host has just started")

// lockHost waits for the host lock or, if unlessUp is set, until a host is up.
// The start lock doesn't rule that out: a host goes on starting when its starter is killed.
func (d Dir) lockHost(ctx context.Context, unlessUp bool) (*flock.Flock, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for unlessUp && ctx.Err() == nil {
			if time.Sleep(10 * lockPoll); ctx.Err() == nil && d.isUp() {
				cancel(errHostCameUp)
			}
		}
	}()
	lock, err := d.lock(ctx, hostLockFile)
	if err != nil && errors.Is(context.Cause(ctx), errHostCameUp) {
		return nil, errHostCameUp
	}
	return lock, err
}

func (d Dir) isUp() bool {
	conn, err := d.dial(hostSocket)
	if err == nil {
		conn.Close()
	}
	return !nobodyListens(err)
}

func nobodyListens(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// connectIfUp returns nil if there is no host.
func (d Dir) connectIfUp() (*broker.Conn, error) {
	conn, err := broker.Connect(d.brokerOptions())
	switch {
	case err == nil:
		return conn, nil
	case d.isUp():
		return nil, d.unanswered(err)
	default:
		return nil, nil
	}
}
