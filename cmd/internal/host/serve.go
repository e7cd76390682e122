package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"graph/events/broker"
)

const (
	// IdleExit is how long an automatic host stays with no client and no running call.
	IdleExit = 5 * time.Minute

	watchInterval = 500 * time.Millisecond
)

// Options configure [Serve].
type Options struct {
	Dir Dir
	// IdleExit, if set, makes the host an automatic one: it exits when it has
	// been idle so long, and gives way to `graph serve` and to newer binaries.
	IdleExit time.Duration
	// Listener, if set, admits other machines.
	Listener *broker.Listener
	// Remote, if set, is the log, and the host is one of its replicas.
	Remote *Remote
	// Ready is called once clients can connect.
	Ready func()
	// Beside, if set, runs in the host's process with a connection that needs no socket. Its
	// context ends when the host is to stop, and the log stays open until it has returned.
	Beside func(context.Context, *Client) error
}

// Serve is the host of a data directory until ctx ends or it is asked to stop.
func Serve(ctx context.Context, options Options) error {
	if err := options.Dir.prepare(); err != nil {
		return err
	}
	if options.Remote != nil {
		return serveReplica(ctx, options)
	}
	var s serving
	defer s.close(ctx)
	open := func(ctx context.Context) error { return s.open(ctx, options) }
	var err error
	if options.IdleExit > 0 {
		if err = open(ctx); errors.Is(err, errHostCameUp) { // its starter holds the start lock
			options.Ready()
			return nil
		}
	} else {
		err = options.Dir.withStartLock(ctx, func(ctx context.Context) error {
			if running, gone, err := options.Dir.stopHost(ctx, stopRequest{OnlyAutomatic: true}); err != nil {
				return err
			} else if !gone {
				return fmt.Errorf("graph serve is already running for %s, as process %d", options.Dir, running.PID)
			}
			return open(ctx)
		})
	}
	if err != nil {
		return err
	}
	options.Ready()
	if options.Beside != nil {
		return s.waitBeside(ctx, options.Beside)
	}
	return s.wait(ctx, options.IdleExit)
}

// NewListener keeps its credentials in the directory.
func (d Dir) NewListener(address string, names []string) (*broker.Listener, error) {
	if err := d.prepare(); err != nil {
		return nil, err
	}
	return broker.NewListener(address, names, d.path(credentialsDir))
}

// serving is a host with the lock and the socket of its directory.
type serving struct {
	lock *flock.Flock
	host *host
	door *door
	warm *warmServers
}

func (s *serving) open(ctx context.Context, options Options) (err error) {
	waiting, cancel := context.WithTimeout(ctx, handoverWait)
	defer cancel()
	if s.lock, err = options.Dir.lockHost(waiting, true); err != nil {
		return err
	}
	if err := os.WriteFile(s.lock.Path(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		slog.Warn("process id not saved", "error", err) // a full disk must not keep the log from being read
	}
	if s.host, err = start(ctx, options.Dir, options.IdleExit > 0, options.Listener); err != nil {
		return err
	}
	// First, so that whoever finds the host up finds this open too.
	if s.warm, err = openWarmServers(options.Dir); err != nil {
		return err
	}
	s.door, err = openDoor(options.Dir, hostSocket, s.host.server.Attach)
	return err
}

// close sees out the calls on warm servers. A successor gets the log at once, and
// their callers record the endings there, so those calls may take as long as they
// need. Otherwise they get a short while, and the lock is held until no server is left.
func (s *serving) close(ctx context.Context) {
	if s.warm == nil {
		s.closeLog()
		return
	}
	s.warm.leave()
	if s.host.succeeded.Load() {
		ctx, done := s.host.dir.untilStopped(ctx)
		defer done()
		s.closeLog()
		s.warm.drain(ctx)
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	s.warm.drain(ctx)
	s.closeLog()
}

func (s *serving) closeLog() {
	if s.door != nil {
		s.door.close()
	}
	if s.host != nil {
		if err := s.host.close(); err != nil {
			slog.Warn("the host did not close cleanly", "error", err)
		}
	}
	if s.lock != nil {
		s.lock.Close()
	}
}

var errDirectoryGone = errors.New("the data directory was removed or replaced")

func (s *serving) wait(ctx context.Context, idleExit time.Duration) error {
	locked, err := s.lock.Stat()
	if err != nil {
		return err
	}
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.host.stopAsked:
			return nil
		case <-ticker.C:
		}
		if !isAt(locked, s.lock.Path()) {
			return errDirectoryGone
		}
		if err := s.host.recoverStore(); err != nil {
			return err
		}
		if _, err := os.Stat(s.host.dir.path(hostSocket)); err != nil {
			return fmt.Errorf("nobody can reach this host any more: %w", err)
		}
		if idleExit > 0 && s.door.idleFor() >= idleExit {
			if summary, err := s.host.views.Summary(ctx); err != nil || summary.OpenCalls == 0 {
				return nil // a host that can't tell is of no use to stay
			}
		}
	}
}
