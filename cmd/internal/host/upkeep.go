package host

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"graph/events"
	"graph/events/durable"
)

const (
	// upkeepInterval is the least time between two seals, and about the longest that an event stays without one.
	upkeepInterval = 10 * time.Second
	// lastSealWait keeps a host whose views are far behind from holding up a stop. The next one seals.
	lastSealWait = 3 * time.Second
)

// inspectStore must come before the server starts, so that its cleanup comes after the server has stopped.
func (h *host) inspectStore(context.Context) (err error) {
	if h.dir == "" {
		return nil
	}
	if h.blocks, err = h.dir.inspectStore(); err == nil {
		h.onClose(func() { h.dir.restock(h.blocks, true) })
	}
	return err
}

// recoverStore opens the store afresh if a write has failed and there is room again.
// Until then the server still answers reads, which one that had to open on a full disk might not.
func (h *host) recoverStore() error {
	select {
	case <-h.server.WriteFailed():
		if !h.dir.hasRoom() {
			h.server.DropIndexes() // the server goes on saving them, and the host may be killed
			return nil
		}
		return h.server.Reopen(func() error {
			_, err := h.dir.inspectStore()
			return err
		})
	default:
		return nil
	}
}

// hasRoom tries a write, since a quota doesn't show in the disk's free space.
func (d Dir) hasRoom() bool {
	const probeBytes = 1 << 20
	probe := d.path("room.partial")
	defer os.Remove(probe)
	return durable.WriteFile(probe, make([]byte, probeBytes)) == nil
}

func (h *host) startUpkeep(ctx context.Context) error {
	if h.dir == "" {
		return nil
	}
	h.onClose(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastSealWait)
		defer cancel()
		h.seal(ctx)
	})
	h.background(ctx, func(ctx context.Context) {
		for {
			select {
			case <-time.After(upkeepInterval):
				h.seal(ctx)
				if h.remote == nil {
					h.blocks = h.dir.restock(h.blocks, false)
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return nil
}

func (h *host) seal(ctx context.Context) {
	if _, err := h.views.Seal(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, events.ErrDamaged) {
		slog.Warn("the log was not sealed", "error", err)
	}
}
