package executor

import (
	"context"
	"crypto/hpke"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"graph/events"
	"graph/events/broker"
)

// A Presence answers for this process's calls, on subjects of its own that each request or claim names.
type Presence struct {
	id       string
	conn     *broker.Conn
	handlers *broker.Handlers
	key      func() hpke.PrivateKey

	mu      sync.Mutex
	running map[events.ID]context.CancelCauseFunc
	// awaited are the queued calls that this process waits for, and results those that it is handing over.
	awaited map[events.ID]*awaitedCall
	results map[events.Attempt]sealedValue
}

// A process's name is an id, after its role unless that is the administrator's: worker-01K5….
func newProcessName(role broker.Role) string {
	return strings.TrimPrefix(string(role)+"-"+events.NewID().String(), string(broker.Administrator)+"-")
}

func splitProcessName(process string) (broker.Role, string) {
	if role, id, ok := strings.Cut(process, "-"); ok {
		return broker.Role(role), id
	}
	return broker.Administrator, process
}

// isProcessName must hold before a name from the log goes into a subject.
func isProcessName(process string) bool {
	role, id := splitProcessName(process)
	_, err := events.ParseID(id)
	return err == nil && slices.Contains(broker.Roles(), role)
}

func processSubject(process, verb string) string {
	role, id := splitProcessName(process)
	return role.ProcessSubject(id, verb)
}

func runningMethod(process string) broker.Method[struct{}, []events.ID] {
	return broker.Method[struct{}, []events.ID](processSubject(process, "running"))
}

// NewPresence starts answering. The subscriptions go out ahead of any request on the same connection.
func NewPresence(conn *broker.Conn) *Presence {
	p := &Presence{
		id: newProcessName(conn.Role), conn: conn, handlers: broker.NewHandlers(conn), key: sync.OnceValue(newRecipient),
		running: map[events.ID]context.CancelCauseFunc{}, awaited: map[events.ID]*awaitedCall{},
		results: map[events.Attempt]sealedValue{},
	}
	runningMethod(p.id).Handle(p.handlers, func(context.Context, struct{}) ([]events.ID, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Collect(maps.Keys(p.running)), nil
	})
	cancelMethod(p.id).Handle(p.handlers, p.cancel)
	p.serveRealValues()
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
	if !isProcessName(process) {
		return false, errSilent
	}
	ctx, cancel := context.WithTimeout(ctx, PingInterval)
	defer cancel()
	running, err := runningMethod(process).CallOnce(ctx, conn, struct{}{})
	if errors.Is(err, nats.ErrNoResponders) {
		return false, nil
	}
	return slices.Contains(running, call), err
}

// Enter answers for a call until leave is called. The context ends if somebody cancels the call.
func (p *Presence) Enter(ctx context.Context, call events.ID) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running[call] = cancel
	return ctx, func() {
		cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, call)
	}
}

// Stop ends the context of a call, if this process answers for it.
func (p *Presence) Stop(call events.ID, cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.running[call]; cancel != nil {
		cancel(cause)
	}
}
