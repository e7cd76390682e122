package executor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/nats-io/nats.go"

	"graph/events"
	"graph/events/broker"
)

// A Presence answers for this process's running calls, on a subject of its own that each request names.
type Presence struct {
	id       string
	handlers *broker.Handlers

	mu      sync.Mutex
	running map[events.ID]struct{}
}

func runningMethod(process string) broker.Method[struct{}, []events.ID] {
	return broker.Method[struct{}, []events.ID]("graph.process." + process + ".running")
}

// NewPresence starts answering. The subscription goes out ahead of any request on the same connection.
func NewPresence(conn *broker.Conn) *Presence {
	p := &Presence{id: events.NewID().String(), handlers: broker.NewHandlers(conn), running: map[events.ID]struct{}{}}
	runningMethod(p.id).Handle(p.handlers, func(context.Context, struct{}) ([]events.ID, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Collect(maps.Keys(p.running)), nil
	})
	return p
}

// ID names the process in the log.
func (p *Presence) ID() string {
	return p.id
}

// Close stops answering.
func (p *Presence) Close() {
	p.handlers.Close()
}

// Runs asks the process that a request names whether it is still running that call.
// An error means that it is there but silent, as a stopped process is.
func Runs(ctx context.Context, conn *broker.Conn, process string, call events.ID) (bool, error) {
	if _, err := events.ParseID(process); err != nil { // only an id may go into a subject
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, PingInterval)
	defer cancel()
	running, err := runningMethod(process).CallOnce(ctx, conn, struct{}{})
	if errors.Is(err, nats.ErrNoResponders) {
		return false, nil
	}
	return slices.Contains(running, call), err
}

func (p *Presence) enter(call events.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[call] = struct{}{}
}

func (p *Presence) leave(call events.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.running, call)
}
