package host

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// untilStopped is for a host that was taken over, and so has no socket. The context
// ends a short while after [Dir.stopDraining], which waits for done.
func (d Dir) untilStopped(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	lock := flock.New(d.path(drainLockFile))
	if err := lock.RLock(); err != nil {
		slog.Warn("graph stop will not reach this host", "error", err)
		return ctx, cancel
	}
	locked, _ := lock.Stat() // nil is the same as no file
	go func() {
		for isAt(locked, lock.Path()) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchInterval):
			}
		}
		time.AfterFunc(stopGrace, cancel)
	}()
	return ctx, func() {
		cancel()
		lock.Close()
	}
}

func isAt(file fs.FileInfo, path string) bool {
	present, err := os.Stat(path)
	return err == nil && os.SameFile(file, present)
}

// stopDraining returns once no host that was taken over has a server left. It needs the start lock.
func (d Dir) stopDraining(ctx context.Context) error {
	if err := os.Rename(d.path(drainLockFile), d.path(stopLockFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	lock, err := d.lock(ctx, stopLockFile)
	if err != nil {
		return err
	}
	return errors.Join(os.Remove(lock.Path()), lock.Close())
}
