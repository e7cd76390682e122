// Package host is the one process of a data directory that embeds the NATS
// server and runs the projections, and how other processes find or start it.
// On an outside server, any number of replicas run the projections in its place.
package host

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"graph/cmd/internal/build"
	"graph/events"
	"graph/events/broker"
	"graph/executor"
	"graph/projections"
)

// A host is the server and all that runs beside it.
type host struct {
	dir       Dir // "" in memory
	automatic bool
	stamp     build.Stamp

	// remote is set for a replica, and server for any other.
	remote   *Remote
	listener *broker.Listener
	server   *broker.Server
	conn     *broker.Conn
	log      *events.Log
	views    *projections.Service
	blocks   inventory

	// stopAsked is closed by `graph stop`, or by a successor.
	stopAsked chan struct{}
	stopOnce  sync.Once
	succeeded atomic.Bool // it was a successor that asked
	cleanups  []func() error
}

func newHost(dir Dir, automatic bool) *host {
	return &host{dir: dir, automatic: automatic, stamp: build.Current(), stopAsked: make(chan struct{})}
}

// start opens the log in dir, whose host lock the caller holds, or in memory if dir is "".
func start(ctx context.Context, dir Dir, automatic bool, listener *broker.Listener) (*host, error) {
	h := newHost(dir, automatic)
	h.listener = listener
	if err := h.start(ctx, h.inspectStore, h.openLog, h.startViews, h.startUpkeep, h.startReaper); err != nil {
		return nil, err
	}
	return h, nil
}

func (h *host) start(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return errors.Join(err, h.close())
		}
	}
	return nil
}

func (h *host) openLog(ctx context.Context) (err error) {
	root := string(h.dir)
	if h.dir == "" {
		// The server wants a directory even when it stores nothing. It is gone
		// again before any call is made, so that not even a kill leaves it behind.
		if root, err = os.MkdirTemp("", "graph"); err != nil {
			return err
		}
		defer os.RemoveAll(root)
	}
	if h.server, err = broker.StartListening(root, slog.Default(), h.listener); err != nil {
		return err
	}
	h.onClose(h.server.Close)
	if h.conn, err = broker.Connect(broker.Options{Dial: h.server.Dial}); err != nil {
		return err
	}
	h.onClose(h.conn.Close)
	h.log = events.Open(h.conn, events.Options{})
	return events.Create(ctx, h.conn, events.Storage{Memory: h.dir == ""})
}

func (h *host) startViews(ctx context.Context) (err error) {
	files := h.dir.files()
	if h.remote != nil {
		files.Store = "" // it is on other machines
	}
	if h.views, err = projections.Start(ctx, h.log, files); err != nil {
		return err
	}
	h.cleanups = append(h.cleanups, h.views.Close)
	if h.remote != nil { // until it has caught up, the others answer sooner
		if _, err := h.views.Summary(ctx); err != nil {
			return err
		}
	}
	handlers := broker.NewHandlers(h.conn)
	h.onClose(handlers.Close)
	h.views.Serve(handlers)
	statusMethod.Handle(handlers, h.status)
	if h.remote == nil {
		stopMethod.Handle(handlers, h.askStop)
	}
	return handlers.Ready()
}

func (h *host) startReaper(ctx context.Context) error {
	reaper := &executor.Reaper{Conn: h.conn, Log: h.log, Views: h.views}
	h.background(ctx, func(ctx context.Context) { reaper.Run(ctx, executor.PingInterval) })
	return nil
}

// background runs work until the host closes.
func (h *host) background(ctx context.Context, work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	h.onClose(func() {
		cancel()
		running.Wait()
	})
}

func (h *host) onClose(cleanup func()) {
	h.cleanups = append(h.cleanups, func() error {
		cleanup()
		return nil
	})
}

// close stops the parts in the reverse of the order in which they started.
func (h *host) close() (err error) {
	if h.server != nil && h.conn != nil {
		// After a failed write the server answers no other, and each part would wait in turn to record its last.
		closed := make(chan struct{})
		defer close(closed)
		go func() {
			select {
			case <-h.server.WriteFailed():
				h.conn.Close()
			case <-closed:
			}
		}()
	}
	for _, cleanup := range slices.Backward(h.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}
