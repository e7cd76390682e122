package gateway

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"graph/events"
)

// lingerQuiet is how long calls may go on without a word after the input has closed, as it does in a pipeline.
const lingerQuiet = 5 * time.Second

var errHungUp = errors.New("the client hung up")

// A pipe is the gateway on stdio, and its session for mcp-go. mcp-go's own loop would read a line of
// any length and refuse calls past its queue, where this one stops reading until there is room.
type pipe struct {
	*Gateway
	client        *client
	notifications chan mcp.JSONRPCNotification
	initialized   atomic.Bool
	// subscription is the id of a stateless client's request for notifications.
	subscription atomic.Pointer[json.RawMessage]

	hangUp   context.CancelCauseFunc
	handling sync.WaitGroup
	writing  sync.Mutex
	out      io.Writer
	written  atomic.Int64
}

func (p *pipe) SessionID() string                                   { return "stdio" }
func (p *pipe) Initialize()                                         { p.initialized.Store(true) }
func (p *pipe) Initialized() bool                                   { return p.initialized.Load() }
func (p *pipe) NotificationChannel() chan<- mcp.JSONRPCNotification { return p.notifications }

// ServeStdio serves one client until its input or ctx ends. It returns once every call is recorded.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	p := &pipe{
		Gateway: g, client: g.newClient(nil, events.NewID().String()), hangUp: hangUp, out: out,
		notifications: make(chan mcp.JSONRPCNotification, 16),
	}
	if err := g.server.RegisterSession(ctx, p); err != nil {
		return err
	}
	ctx = p.client.in(g.server.WithContext(ctx, p))
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()
	go p.notify(ctx)
	lines := make(chan line)
	go readLines(ctx, in, lines)

	var err error
	for err == nil {
		select {
		case next := <-lines:
			if err = next.err; err == nil {
				p.receive(ctx, listening, next)
			}
		case <-ctx.Done():
			err = io.EOF
		}
	}
	stopListening()
	p.linger(ctx)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// linger waits for the calls for as long as answers keep coming. A client that no longer reads must not keep the process.
func (p *pipe) linger(ctx context.Context) {
	handled := make(chan struct{})
	go func() {
		p.handling.Wait()
		close(handled)
	}()
	for {
		written, cancelled := p.written.Load(), ctx.Err() != nil
		select {
		case <-handled:
			return
		case <-time.After(lingerQuiet):
		}
		if p.written.Load() != written {
			continue
		}
		if p.hangUp(errHungUp); cancelled && p.load.idle() {
			return
		}
	}
}

// A line is a message, or why there are no more.
type line struct {
	text     []byte
	tooLarge bool
	err      error
}

func readLines(ctx context.Context, in io.Reader, lines chan<- line) {
	reader := bufio.NewReaderSize(in, smallMessage)
	for {
		next := readLine(reader)
		select {
		case lines <- next:
		case <-ctx.Done():
			return
		}
		if next.err != nil {
			return
		}
	}
}

// readLine passes over the rest of a line that is too long.
func readLine(reader *bufio.Reader) (next line) {
	for {
		part, err := reader.ReadSlice('\n')
		if next.tooLarge = next.tooLarge || len(next.text)+len(part) > maxMessageBytes; !next.tooLarge {
			next.text = append(next.text, part...)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(next.text) == 0 {
			next.err = err
		}
		next.text = bytes.TrimSpace(bytes.TrimPrefix(next.text, []byte("\ufeff")))
		return next
	}
}

func (p *pipe) receive(ctx, listening context.Context, next line) {
	m := parse(next.text)
	switch {
	case next.tooLarge:
		p.send(reply{code: mcp.INVALID_REQUEST, message: errTooLarge.Error()}.to(leadingID(next.text)))
	case isBatch(next.text):
		p.send(reply{code: mcp.INVALID_REQUEST, message: errBatch.Error()}.to(nil))
	case len(next.text) == 0, p.client.takes(m):
	case m.isCall():
		callCtx, done := p.client.track(ctx, m.ID)
		if done == nil {
			p.send(idInUse())
			return
		}
		p.whenThereIsRoom(ctx, next, func() {
			p.respond(callCtx, exchange{message: m, client: p.client, aside: p.send}, func(response []byte) {
				done()
				p.send(response)
			})
		})
	case m.ID == nil || m.Method == mcp.MethodInitialize: // what follows may depend on these
		p.delegate(ctx, next.text)
	case m.Method == mcp.MethodSubscriptionsListen:
		p.subscription.Store(new(json.RawMessage(m.ID)))
		p.Initialize()
		p.whenThereIsRoom(ctx, next, func() { p.delegate(listening, next.text) })
	default:
		p.whenThereIsRoom(ctx, next, func() { p.delegate(ctx, next.text) })
	}
}

func (p *pipe) whenThereIsRoom(ctx context.Context, next line, handle func()) {
	if held, err := p.client.share.hold(ctx, int64(len(next.text))); err == nil {
		p.handling.Go(func() {
			defer p.client.share.release(held)
			handle()
		})
	}
}

func (p *pipe) delegate(ctx context.Context, text []byte) {
	if response := p.server.HandleMessage(ctx, text); response != nil {
		p.sendTyped(response)
	}
}

func (p *pipe) notify(ctx context.Context) {
	for {
		select {
		case notification := <-p.notifications:
			if id := p.subscription.Load(); id != nil && notification.Params.Meta == nil {
				notification.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: *id}
			}
			p.sendTyped(notification)
		case <-ctx.Done():
			return
		}
	}
}

func (p *pipe) sendTyped(message mcp.JSONRPCMessage) {
	text, err := json.Marshal(message)
	if err != nil {
		text = reply{code: mcp.INTERNAL_ERROR, message: err.Error()}.to(nil)
	}
	p.send(text)
}

// send takes nil for a call that is owed no response.
func (p *pipe) send(message []byte) {
	if message == nil {
		return
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.out.Write(append(message, '\n')); err != nil {
		p.hangUp(errHungUp)
	}
	p.written.Add(1)
}
