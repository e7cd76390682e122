package broker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"graph/shapes/jsonvalue"
)

// A reply is a series of frames, told apart by a header.
const (
	frameHeader  = "Graph-Frame"
	frameWorking = "working" // the handler is alive; holds a Progress
	framePart    = "part"
	frameLast    = "last"
	frameError   = "error"

	partBytes       = 512 << 10
	workingInterval = 200 * time.Millisecond
	replicaGroup    = "graph"
)

// ErrNoReplica means that an outside server is up, and nothing answers queries there.
var ErrNoReplica = errors.New("no replica of the projections is up; run 'graph serve' with the same GRAPH_NATS_URL")

// A Method is a subject on which a Request gets a Reply, both sent as JSON.
// Nothing of it is stored. The reply may be of any size and take any time.
type Method[Request, Reply any] string

// Progress says how far a slow reply has come.
type Progress struct {
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

type progressKey struct{}

// WithProgress has watch told of the progress of the work done under ctx,
// whether here or in the handler of a [Method.Call].
func WithProgress(ctx context.Context, watch func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, watch)
}

// ReportProgress tells whoever watches ctx.
func ReportProgress(ctx context.Context, progress Progress) {
	if watch, ok := ctx.Value(progressKey{}).(func(Progress)); ok {
		watch(progress)
	}
}

// Call asks until a handler answers, so the handler must be safe to repeat.
func (m Method[Request, Reply]) Call(ctx context.Context, conn *Conn, request Request) (reply Reply, err error) {
	err = conn.Do(ctx, func(ctx context.Context) error {
		reply, err = m.CallOnce(ctx, conn, request)
		if errors.Is(err, nats.ErrNoResponders) && conn.options.Dial == nil && !conn.Embedded() && !strings.HasPrefix(string(m), processSubjects) {
			return ErrNoReplica
		}
		return err
	})
	return reply, err
}

// CallOnce asks once. If nobody handles m, it fails at once with [nats.ErrNoResponders].
func (m Method[Request, Reply]) CallOnce(ctx context.Context, conn *Conn, request Request) (reply Reply, err error) {
	inbox, err := conn.Ask(string(m), &nats.Msg{Data: jsonvalue.MustMarshal(request)})
	if err != nil {
		return reply, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // it ends with the connection anyway
	body, err := readFrames(ctx, inbox)
	if err != nil {
		return reply, err
	}
	return reply, jsonvalue.Unmarshal(body, &reply)
}

// Ask sends request, and returns the subscription to its replies. Whoever answers
// learns the inbox, and from one of the library's own could work out the next.
func (c *Conn) Ask(subject string, request *nats.Msg) (*nats.Subscription, error) {
	if err := c.Permit(subject); err != nil {
		return nil, err
	}
	inbox, err := c.NATS.SubscribeSync(c.Role.inbox() + "." + rand.Text())
	if err != nil {
		return nil, err
	}
	_ = inbox.SetPendingLimits(-1, -1) // by default, parts past 64 MiB are dropped; fails only once it is closed
	request.Subject, request.Reply = subject, inbox.Subject
	if err := c.NATS.PublishMsg(request); err != nil {
		_ = inbox.Unsubscribe()
		return nil, err
	}
	return inbox, nil
}

// hasGone sends frame as a request, so that the server says if nobody listens. A caller that is there never replies.
func (c *Conn) hasGone(caller string, frame *nats.Msg) bool {
	inbox, err := c.Ask(caller, frame)
	if err != nil {
		return false
	}
	defer inbox.Unsubscribe() //nolint:errcheck // it ends with the connection anyway
	_, err = inbox.NextMsg(workingInterval / 4)
	return errors.Is(err, nats.ErrNoResponders)
}

func readFrames(ctx context.Context, inbox *nats.Subscription) ([]byte, error) {
	var parts [][]byte
	for {
		wait, cancel := context.WithTimeout(ctx, ReplyTimeout)
		frame, err := inbox.NextMsgWithContext(wait)
		cancel()
		if err != nil {
			return nil, err
		}
		switch frame.Header.Get(frameHeader) {
		case frameWorking:
			var progress Progress
			if jsonvalue.Unmarshal(frame.Data, &progress) == nil && progress.Total > 0 {
				ReportProgress(ctx, progress)
			}
		case framePart:
			parts = append(parts, frame.Data)
		case frameLast:
			return slices.Concat(append(parts, frame.Data)...), nil
		default:
			return nil, errors.New(string(frame.Data))
		}
	}
}

// Handlers answer methods on one connection, each request in a goroutine of its own.
type Handlers struct {
	conn    *Conn
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	subs    []*nats.Subscription
	err     error
	running sync.WaitGroup
}

// NewHandlers starts an empty set.
func NewHandlers(conn *Conn) *Handlers {
	ctx, cancel := context.WithCancel(context.Background())
	return &Handlers{conn: conn, ctx: ctx, cancel: cancel}
}

// Conn is the connection that they answer on.
func (h *Handlers) Conn() *Conn {
	return h.conn
}

// Ready returns once the server knows of every handler added so far.
func (h *Handlers) Ready() error {
	return errors.Join(h.err, h.conn.NATS.Flush())
}

// Close cancels the running handlers and waits for them. Their callers get no
// answer, and ask the next host.
func (h *Handlers) Close() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	for _, sub := range h.subs {
		_ = sub.Unsubscribe()
	}
	h.running.Wait()
}

// Handle adds a handler, whose context ends if its caller goes away.
// Of several processes that handle m, one answers each request.
func (m Method[Request, Reply]) Handle(h *Handlers, handler func(context.Context, Request) (Reply, error)) {
	answer := func(ctx context.Context, body []byte) ([]byte, error) {
		var request Request
		if err := jsonvalue.Unmarshal(body, &request); err != nil {
			return nil, fmt.Errorf("unreadable request to %s: %w", m, err)
		}
		reply, err := handler(ctx, request)
		if err != nil {
			return nil, err
		}
		return jsonvalue.Marshal(reply)
	}
	sub, err := h.conn.NATS.QueueSubscribe(string(m), replicaGroup, func(request *nats.Msg) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.ctx.Err() == nil && IsInbox(request.Reply) {
			h.running.Go(func() { h.respond(request, answer) })
		}
	})
	if err != nil {
		h.err = errors.Join(h.err, err)
		return
	}
	h.subs = append(h.subs, sub)
}

func (h *Handlers) respond(request *nats.Msg, answer func(context.Context, []byte) ([]byte, error)) {
	send := func(frame string, data []byte) {
		// A caller that misses a frame times out and asks again.
		_ = request.RespondMsg(&nats.Msg{Header: nats.Header{frameHeader: {frame}}, Data: data})
	}
	var progress atomic.Pointer[Progress]
	progress.Store(&Progress{})
	ctx, abandon := context.WithCancel(h.ctx)
	defer abandon()
	stop := every(workingInterval, func() {
		working := &nats.Msg{Header: nats.Header{frameHeader: {frameWorking}}, Data: jsonvalue.MustMarshal(progress.Load())}
		if h.conn.hasGone(request.Reply, working) {
			abandon()
		}
	})
	body, err := answer(WithProgress(ctx, func(p Progress) { progress.Store(&p) }), request.Data)
	stop()
	switch {
	case err == nil:
		parts := slices.Collect(slices.Chunk(body, partBytes))
		for _, part := range parts[:len(parts)-1] {
			send(framePart, part)
		}
		send(frameLast, parts[len(parts)-1])
	case h.ctx.Err() == nil:
		send(frameError, []byte(err.Error()))
	}
}

// every calls tick until stop is called. Quick work costs no goroutine.
func every(interval time.Duration, tick func()) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(interval, func() {
		for {
			tick()
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
	}
}
