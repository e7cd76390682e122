package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"graph/events"
	"graph/projections"
)

// What graph keeps in a data directory. Anything else there is left alone.
const (
	formatFile     = "log-format" // the original graph keeps a FORMAT here, and some disks ignore case
	storeDir       = "jetstream"  // the name is nats-server's
	snapshotsDir   = "log-snapshots"
	witnessFile    = "witness.json"
	checkpointFile = "checkpoint"
	damageFile     = "damage.json"
	keyFile        = "seal.key"
	inventoryFile  = "blocks.json"
	credentialsDir = "credentials"
	damagedDir     = "damaged-blocks"
	hostLockFile   = "host.lock"  // held by the host for its life, and holds its process id
	startLockFile  = "start.lock" // held by whoever is starting, stopping or replacing the host
	drainLockFile  = "drain.lock" // shared by hosts that were taken over, and still see out calls
	stopLockFile   = "stop.lock"  // the same file, once they have been told to stop
	hostSocket     = "host.sock"
	hostLogFile    = "host.log"

	lockPoll = 5 * time.Millisecond
)

// A Dir is the absolute path of a data directory.
type Dir string

func (d Dir) path(name string) string {
	return filepath.Join(string(d), name)
}

func (d Dir) files() projections.Files {
	if d == "" {
		return projections.Files{}
	}
	return projections.Files{
		Snapshots: d.path(snapshotsDir), Witness: d.path(witnessFile),
		Checkpoint: d.path(checkpointFile), Damage: d.path(damageFile), Store: d.path(storeDir), Key: d.path(keyFile), Inventory: d.path(inventoryFile),
	}
}

// prepare makes the directory, private to this user. One of a newer format is refused untouched.
func (d Dir) prepare() error {
	stored, err := os.ReadFile(d.path(formatFile))
	if text := strings.TrimSpace(string(stored)); err == nil && text != "" && text != strconv.Itoa(events.Format) {
		return fmt.Errorf("the data directory %s has format %.20s, and this graph reads format %d; upgrade graph", d, text, events.Format)
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return fmt.Errorf("make the data directory: %w", err)
	}
	info, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Getuid() || info.Mode()&fs.ModeSticky != 0 {
		return fmt.Errorf("the data directory %s is shared or belongs to another user; set GRAPH_DATA_DIR to one of your own", d)
	}
	if info.Mode().Perm() != 0o700 {
		if err := os.Chmod(string(d), 0o700); err != nil {
			return fmt.Errorf("make the data directory private: %w", err)
		}
	}
	if len(stored) == 0 {
		return os.WriteFile(d.path(formatFile), fmt.Appendln(nil, events.Format), 0o600)
	}
	return nil
}

// lock waits for the named lock until ctx ends.
func (d Dir) lock(ctx context.Context, name string) (*flock.Flock, error) {
	lock := flock.New(d.path(name))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		if errors.Is(err, context.DeadlineExceeded) {
			err = d.unanswered(errors.New("another graph process holds it"))
		}
		return nil, fmt.Errorf("lock %s: %w", d.path(name), err)
	}
	return lock, nil
}

// unanswered names the host that err is about, so that a frozen one can be found.
func (d Dir) unanswered(err error) error {
	pid, _ := os.ReadFile(d.path(hostLockFile))
	return fmt.Errorf("%w; the host is process %s, and it is safe to kill if it is stuck", err, pid)
}

// storedBytes adds up the store's message blocks, for when no host is there to ask.
func (d Dir) storedBytes() (total int64) {
	for _, block := range d.blocks() {
		total += block.Size
	}
	return total
}

func (d Dir) freeBytes() (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(string(d), &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // the types differ between systems
}
