package gateway

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/cmd/internal/web"
	"graph/events"
	"graph/executor"
)

const maxClientName = 200

// errCancelled is the cause of a call that is owed no answer.
var errCancelled = errors.New("the client cancelled the call")

// A client is one connection: stdio, an HTTP session, or a single request of the stateless revision.
type client struct {
	bearer     *web.Bearer // nil on stdio
	share      *share
	connection string
	identity   atomic.Pointer[identity]
	// loop is set by the handshake if the client is this gateway itself.
	loop error

	mu        sync.Mutex
	calls     map[string]context.CancelCauseFunc // by request id
	questions map[string]chan<- jsontext.Value   // by the id that was given to each
	asked     int
}

// An identity is what a client says of itself.
type identity struct {
	name string
	// answers is set if it can put a form to its user.
	answers bool
}

func newIdentity(name string, asks *mcp.ElicitationCapability) *identity {
	answers := asks != nil && (asks.Form != nil || asks.URL == nil)
	return &identity{name: strings.ToValidUTF8(name[:min(len(name), maxClientName)], ""), answers: answers}
}

func (g *Gateway) newClient(bearer *web.Bearer, connection string) *client {
	c := &client{bearer: bearer, share: g.load.shareOf(bearer), connection: connection, calls: map[string]context.CancelCauseFunc{}}
	c.identity.Store(&identity{})
	return c
}

type clientKey struct{}

// in passes the client to mcp-go's hooks.
func (c *client) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

func clientOf(ctx context.Context) *client {
	return ctx.Value(clientKey{}).(*client)
}

func (c *client) grant() executor.Grant {
	if c.bearer == nil {
		return nil
	}
	return c.bearer.Grant
}

// identityIn is that of the handshake, unless the message carries its own.
func (c *client) identityIn(m *message) *identity {
	if !m.isStateless() {
		return c.identity.Load()
	}
	return newIdentity(m.Params.Meta.Client.Name, m.Params.Meta.Capabilities.Elicitation)
}

func (c *client) scope(b *backend, who *identity) executor.Scope {
	scope := executor.Scope{Origin: b.origin, Grant: c.grant()}
	scope.Origin.Client, scope.Origin.Connection = who.name, c.connection
	if c.bearer != nil {
		scope.Origin.Actor, scope.Origin.ActorKind = c.bearer.Name, events.ActorToken
	}
	return scope
}

// track makes a call one that the client can cancel, until done. done is nil if the id is in use.
func (c *client) track(ctx context.Context, id jsontext.Value) (_ context.Context, done func()) {
	key := string(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls[key] != nil {
		return ctx, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c.calls[key] = cancel
	return ctx, func() {
		cancel(nil)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.calls, key)
	}
}

func (c *client) cancelAll(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cancel := range c.calls {
		cancel(cause)
	}
}

// takes reports whether m cancels one of the client's calls or answers one of their questions, and acts on it.
func (c *client) takes(m *message) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.calls[string(m.Params.RequestID)]; cancel != nil && m.isCancellation() {
		cancel(errCancelled)
		return true
	}
	if answer := c.questions[string(m.ID)]; answer != nil && m.Method == "" {
		delete(c.questions, string(m.ID))
		answer <- m.Result
		return true
	}
	return false
}

// expect returns the id for a question, whose result goes to answer. That needs room for one.
func (c *client) expect(answer chan<- jsontext.Value) (id jsontext.Value, forget func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.questions == nil {
		c.questions = map[string]chan<- jsontext.Value{}
	}
	c.asked++
	key := strconv.Itoa(c.asked)
	c.questions[key] = answer
	return jsontext.Value(key), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.questions, key)
	}
}
