// Package mcpclient puts the tools of MCP servers in the catalog, and calls them.
//
// mcp-go carries the messages and makes the handshake. Lists and calls go
// straight to its transports, since its typed client would round numbers and
// refuse content that it doesn't know.
package mcpclient

import (
	"context"
	"crypto/sha256"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	idleExpiry = 15 * time.Minute
	// maxSends allows for a request that meets one session after another as they end.
	maxSends = 3
)

var errPoolClosed = errors.New("graph is stopping its servers")

// A Pool holds a session with each server that is in use, and starts each once
// however many ask. No server's process outlives it. The zero value is ready.
type Pool struct {
	// Version is graph's own, which servers are told.
	Version string
	// Host, if set, connects to the [Relay] that keeps stdio servers warm. Where it fails, the pool runs the server itself.
	Host func(context.Context) (net.Conn, error)
	// Elicits tells servers that they may put forms to the user.
	Elicits bool
	// Shared says that the callers are many and their servers' state is to last: a
	// server that lets a call time out is then replaced only if it answers nothing at all.
	Shared bool

	expiry time.Duration // 0 is idleExpiry

	mu       sync.Mutex
	current  map[[sha256.Size]byte]*session
	sessions map[*session]*use // those that are being replaced too
	holders  map[[sha256.Size]byte]int
	via      []string // the marks that this process was sent as a server itself
	closed   bool
	running  sync.WaitGroup
}

// use is what the pool knows of a session, under its lock.
type use struct {
	requests int
	// last ends the session as soon as it has no request.
	last bool
	// abandoned does too, but waits for its holders to let go.
	abandoned bool
	idle      *time.Timer
}

// acquire returns a session that is past its handshake. The caller releases it.
func (p *Pool) acquire(ctx context.Context, e *endpoint) (*session, error) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return nil, errPoolClosed
	}
	s := p.current[e.key]
	if s == nil || s.life.Err() != nil {
		s = p.start(e, s)
	}
	p.sessions[s].requests++
	p.mu.Unlock()

	select {
	case <-s.ready:
	case <-ctx.Done():
		p.release(s, s.starting() && !errors.Is(context.Cause(ctx), errSlow))
		return nil, context.Cause(ctx)
	}
	if s.startErr != nil {
		p.release(s, false)
		return nil, s.startErr
	}
	return s, nil
}

// start needs the lock. It lets an ending process go first, which may hold a port or a lock.
func (p *Pool) start(e *endpoint, ending *session) *session {
	if p.current == nil {
		p.current, p.sessions = map[[sha256.Size]byte]*session{}, map[*session]*use{}
	}
	s, u := newSession(p, e), &use{}
	p.current[e.key], p.sessions[s] = s, u
	p.running.Go(func() {
		if ending != nil {
			<-ending.stopped
		}
		s.run()
		p.mu.Lock()
		defer p.mu.Unlock()
		if u.idle != nil {
			u.idle.Stop()
		}
		delete(p.sessions, s)
		if p.current[e.key] == s {
			delete(p.current, e.key)
		}
	})
	return s
}

// release ends a request. With giveUp, the session ends once nobody else is using it.
func (p *Pool) release(s *session, giveUp bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	u := p.sessions[s]
	if u == nil {
		return
	}
	u.abandoned = u.abandoned || giveUp
	expiry := p.expiry
	if expiry == 0 {
		expiry = idleExpiry
	}
	switch u.requests--; {
	case u.requests > 0:
	case u.last, u.abandoned && p.holders[s.endpoint.key] == 0:
		s.end(errAbandoned)
	case u.idle == nil:
		u.idle = time.AfterFunc(expiry, func() { p.endIfIdle(s) })
	default:
		u.idle.Reset(expiry)
	}
}

// hold keeps a server from being stopped for another caller's giving up. Between two calls, it may have state of the holder's.
func (p *Pool) hold(e *endpoint) (letGo func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holders == nil {
		p.holders = map[[sha256.Size]byte]int{}
	}
	p.holders[e.key]++
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.holders[e.key]--; p.holders[e.key] > 0 {
			return
		}
		delete(p.holders, e.key)
		if s := p.current[e.key]; s != nil && p.sessions[s].abandoned && p.sessions[s].requests == 0 {
			s.end(errAbandoned)
		}
	})
}

func (p *Pool) endIfIdle(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if u := p.sessions[s]; u != nil && u.requests == 0 {
		s.end(errAbandoned)
	}
}

// retire gives a session no new request, and ends it after those that it has.
func (p *Pool) retire(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retireLocked(s)
}

func (p *Pool) retireLocked(s *session) {
	s.changes.Add(1)
	if p.current[s.endpoint.key] == s {
		delete(p.current, s.endpoint.key)
	}
	if u := p.sessions[s]; u != nil {
		if u.last = true; u.requests == 0 {
			s.end(errAbandoned)
		}
	}
}

func (p *Pool) retireAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for s := range p.sessions {
		p.retireLocked(s)
	}
}

// Close returns once every server that the pool started has exited.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for s := range p.sessions {
		s.end(errPoolClosed)
	}
	p.mu.Unlock()
	p.running.Wait()
}

// request repeats send, on a new session, only if it is certain not to have run.
func request[T any](ctx context.Context, p *Pool, e *endpoint, send func(*session) (T, error)) (result T, err error) {
	for range maxSends {
		var s *session
		if s, err = p.acquire(ctx, e); err != nil {
			break
		}
		result, err = send(s)
		resend := err != nil && asFailure(err).Fate == fateResend
		if resend && s.life.Err() == nil {
			p.retire(s)
		}
		giveUp := err != nil && s.process != nil && errors.Is(context.Cause(ctx), errAbandoned)
		if giveUp && p.Shared && !s.isResponsive() {
			p.retire(s) // with many callers, it might never be without one
		}
		p.release(s, giveUp && !p.Shared)
		if !resend {
			break
		}
	}
	return result, err
}

func (p *Pool) tools(ctx context.Context, e *endpoint) (*toolList, error) {
	return request(ctx, p, e, func(s *session) (*toolList, error) { return s.tools(ctx) })
}

func (p *Pool) call(ctx context.Context, e *endpoint, call toolCall) (jsontext.Value, error) {
	return request(ctx, p, e, func(s *session) (jsontext.Value, error) { return s.call(ctx, call) })
}
