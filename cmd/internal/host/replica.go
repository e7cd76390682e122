package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strconv"

	"github.com/gofrs/flock"

	"graph/events"
	"graph/events/broker"
	"graph/events/durable"
)

// A replica keeps its files apart, since its evidence would make an embedded log in the same data directory look damaged.
const (
	replicaDir      = "replica"
	replicaLockFile = "replica.lock"
	logIDFile       = "log-id"
	// stopSocket stops the replica when it is connected to. Nothing on the network can.
	stopSocket = "stop.sock"
)

func (d Dir) replica() Dir {
	return Dir(d.path(replicaDir))
}

// serveReplica keeps the projections of an outside log, beside any number of others that do.
func serveReplica(ctx context.Context, options Options) error {
	h := newHost(options.Dir.replica(), false)
	h.remote = options.Remote
	if err := h.dir.prepare(); err != nil {
		return err
	}
	lock := flock.New(h.dir.path(replicaLockFile))
	defer lock.Close()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("graph serve is already running for %s; give each replica a GRAPH_DATA_DIR of its own", options.Dir)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	door, err := openDoor(h.dir, stopSocket, func(asker net.Conn) {
		_, _ = fmt.Fprint(asker, os.Getpid())
		asker.Close()
		stop()
	})
	if err != nil {
		return err
	}
	defer door.close()
	if err := h.start(ctx, h.joinLog, h.startViews, h.startUpkeep, h.startReaper, h.followPeers); err != nil {
		return err
	}
	if options.Ready(); options.Beside == nil {
		<-ctx.Done()
		return h.close()
	}
	client, err := h.remote.Client(ctx)
	if err == nil {
		defer client.Close()
		err = options.Beside(ctx, client)
	}
	return errors.Join(err, h.close())
}

func (h *host) joinLog(ctx context.Context) error {
	storage, err := h.remote.storage()
	if err != nil {
		return err
	}
	if h.conn, err = h.remote.Connect(); err != nil {
		return err
	}
	h.onClose(h.conn.Close)
	if h.conn.Embedded() {
		return fmt.Errorf("%s is a host, which keeps the projections itself; unset GRAPH_NATS_URL", h.remote)
	}
	if role := h.conn.Role; role != broker.Replica && role != broker.Administrator {
		return fmt.Errorf("%w: the role %s can't answer queries; set GRAPH_NATS_CREDS to serve.creds", broker.ErrForbidden, role)
	}
	h.log = events.Open(h.conn, events.Options{})
	if err := h.openKnownLog(ctx, storage); err != nil {
		return err
	}
	h.conn.WarnUnlessSynced(ctx)
	return nil
}

func (h *host) followPeers(ctx context.Context) error {
	h.background(ctx, func(ctx context.Context) {
		if err := h.views.FollowPeers(ctx, h.conn); err != nil {
			slog.Warn("this replica will not follow the replays of others", "error", err)
		}
	})
	return nil
}

// openKnownLog refuses any log but the one that the directory was first used with. Its
// evidence would stop the calls of another, and a log that has vanished must not be quietly made anew.
func (h *host) openKnownLog(ctx context.Context, storage events.Storage) error {
	known, err := os.ReadFile(h.dir.path(logIDFile))
	isNew := errors.Is(err, fs.ErrNotExist)
	if !isNew {
		var extent events.Extent
		if err == nil {
			extent, err = h.log.Extent(ctx)
		}
		if errors.Is(err, events.ErrNoLog) || err == nil && extent.ID != string(known) {
			return fmt.Errorf("%s belongs to a log that is not at %s; if that log was replaced on purpose, move the folder away, "+
				"and for another log set another GRAPH_DATA_DIR", h.dir, h.remote)
		} else if err != nil {
			return err
		}
	}
	if err := events.Create(ctx, h.conn, storage); err != nil {
		return err
	}
	extent, err := h.log.Extent(ctx)
	if err != nil {
		return err
	}
	if h.conn.Clustered() && extent.Copies == 1 {
		slog.Warn("the log has one copy, so it stops with its node; see GRAPH_NATS_REPLICAS")
	}
	if isNew {
		return durable.WriteFile(h.dir.path(logIDFile), []byte(extent.ID))
	}
	return nil
}

// StopReplica returns once the directory's replica has stopped, with its process id, or 0 if none was running.
func StopReplica(ctx context.Context, dir Dir) (pid int, err error) {
	conn, err := dir.replica().dial(stopSocket)
	if nobodyListens(err) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, handoverWait)
	defer cancel()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	answer, _ := io.ReadAll(conn) // one that is stopping anyway may say nothing
	pid, _ = strconv.Atoi(string(answer))
	lock := flock.New(dir.replica().path(replicaLockFile))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return pid, fmt.Errorf("wait for the replica to stop: %w", err)
	}
	return pid, lock.Close()
}
