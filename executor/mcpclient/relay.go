package mcpclient

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/executor"
	"graph/shapes/jsonvalue"
)

// The relay speaks MCP, but for these. An error's message is a [failure] as JSON.
const (
	// methodAttach stands in for the handshake, and names the connection's server without starting it.
	methodAttach mcp.MCPMethod = "graph/attach"
	// methodLeaving asks a caller to hang up once its requests are answered. If the relay
	// hung up first, a call that was just then on its way could not be told from one that ran.
	methodLeaving = "graph/leaving"

	hangUpWait = time.Second
)

// connectRelay leaves the session as it was if it fails.
func (s *session) connectRelay(ctx context.Context) error {
	conn, err := s.pool.Host(ctx)
	if err != nil {
		return err
	}
	broken, markBroken := context.WithCancelCause(s.life)
	socket := newPipes(conn, newOutbox(conn, func() {}), markBroken)
	var leaving atomic.Bool
	socket.SetNotificationHandler(func(mcp.JSONRPCNotification) { leaving.Store(true) })
	var response *transport.JSONRPCResponse
	if err = socket.Start(s.life); err == nil {
		response, err = socket.SendRequest(ctx, s.newRequest(methodAttach, params{Endpoint: s.endpoint}, nil))
	}
	if err = errOf(response, err); err != nil {
		return errors.Join(err, socket.Close())
	}
	s.relayed, s.hangUp = true, func() { _ = socket.Close() }
	context.AfterFunc(broken, func() { s.end(context.Cause(broken)) })
	if err = s.use(socket); leaving.Load() {
		s.pool.retire(s)
	}
	return err
}

// A Relay lends a pool's stdio servers to other processes of the same user.
type Relay struct {
	Pool *Pool

	mu       sync.Mutex
	leaving  bool
	guests   map[*guest]struct{}
	requests sync.WaitGroup
}

// A guest is one connection to the relay.
type guest struct {
	relay    *Relay
	out      *outbox
	endpoint *endpoint
	letGo    func() // of its hold on the server
	gone     chan struct{}
	cancels  sync.Map                 // request id → context.CancelCauseFunc
	listed   atomic.Pointer[toolList] // what it was last told
}

// message is any line on the socket.
type message struct {
	JSONRPC string                   `json:"jsonrpc"`
	ID      int64                    `json:"id,omitzero"`
	Method  mcp.MCPMethod            `json:"method,omitzero"`
	Params  jsontext.Value           `json:"params,omitzero"`
	Result  jsontext.Value           `json:"result,omitzero"`
	Error   *mcp.JSONRPCErrorDetails `json:"error,omitzero"`
}

// Serve answers one connection until it closes, which cancels its calls.
func (r *Relay) Serve(conn net.Conn) {
	g := &guest{relay: r, out: newOutbox(conn, func() {}), letGo: func() {}, gone: make(chan struct{})}
	ctx, cancel := context.WithCancelCause(context.Background())
	for reader := bufio.NewReaderSize(conn, readBuffer); ; {
		var m message
		if line, err := readLine(reader); err != nil || jsonvalue.Unmarshal(line, &m) != nil {
			break
		}
		g.handle(ctx, m)
	}
	g.letGo()
	cancel(errAbandoned)
	_ = g.out.Close()
	close(g.gone)
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.guests, g)
}

func (g *guest) handle(ctx context.Context, m message) {
	if m.Method == mcp.MethodNotificationCancelled {
		g.cancel(m.Params)
		return
	}
	var p params
	err := jsonvalue.Unmarshal(m.Params, &p)
	r := g.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err != nil:
		g.answer(m.ID, nil, err)
	case r.leaving:
		g.answer(m.ID, nil, failuref(fateResend, "the host is stopping"))
	case m.Method == methodAttach && p.Endpoint != nil && g.endpoint == nil:
		if r.guests == nil {
			r.guests = map[*guest]struct{}{}
		}
		r.guests[g], g.endpoint = struct{}{}, newEndpoint(p.Endpoint.Identity, p.Endpoint.TimeoutSecs)
		g.letGo = r.Pool.hold(g.endpoint)
		g.answer(m.ID, jsontext.Value("{}"), nil)
	case g.endpoint != nil && (m.Method == mcp.MethodToolsList || m.Method == mcp.MethodToolsCall):
		ctx, cancel := context.WithCancelCause(ctx)
		g.cancels.Store(m.ID, cancel)
		r.requests.Go(func() {
			defer cancel(nil)
			defer g.cancels.Delete(m.ID)
			result, err := g.forward(ctx, m.Method, p)
			g.answer(m.ID, result, err)
		})
	default:
		g.answer(m.ID, nil, failuref(fateFailed, "the host does not take %s here", m.Method))
	}
}

func (g *guest) cancel(params jsontext.Value) {
	var notice cancelNotice
	_ = jsonvalue.Unmarshal(params, &notice) // one that can't be read cancels nothing
	cause := errAbandoned
	if notice.Reason == errSlow.Error() {
		cause = errSlow
	}
	if cancel, ok := g.cancels.Load(notice.RequestID); ok {
		g.letGo()
		cancel.(context.CancelCauseFunc)(cause)
	}
}

func (g *guest) forward(ctx context.Context, method mcp.MCPMethod, p params) (jsontext.Value, error) {
	if method == mcp.MethodToolsList {
		list, err := g.relay.Pool.tools(ctx, g.endpoint)
		if err != nil {
			return nil, err
		}
		g.listed.Store(list)
		return jsonvalue.Marshal(list.page)
	}
	reply, err := g.relay.Pool.call(ctx, g.endpoint, toolCall{name: p.Name, arguments: p.Arguments, progress: func(progress executor.Progress) {
		g.send(message{Method: mcp.MethodNotificationProgress, Params: jsonvalue.MustMarshal(progressNotice{p.Meta.ProgressToken, progress})})
	}})
	if !g.listed.Load().unchanged() {
		g.send(message{Method: mcp.MethodNotificationToolsListChanged})
	}
	return reply, err
}

func (g *guest) answer(id int64, result jsontext.Value, err error) {
	if err == nil {
		g.send(message{ID: id, Result: result})
		return
	}
	g.send(message{ID: id, Error: &mcp.JSONRPCErrorDetails{Code: mcp.INTERNAL_ERROR, Message: string(jsonvalue.MustMarshal(asFailure(err)))}})
}

func (g *guest) send(m message) {
	m.JSONRPC = mcp.JSONRPC_VERSION
	g.out.send(jsonvalue.MustMarshal(m))
}

// Leave refuses new requests, which their callers then take elsewhere, and stops each server as soon as it is idle.
func (r *Relay) Leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leaving = true
	for g := range r.guests {
		g.send(message{Method: methodLeaving})
	}
	r.Pool.retireAll()
}

// Drain follows [Relay.Leave]. It waits for the requests in flight until ctx ends, and closes the pool.
func (r *Relay) Drain(ctx context.Context) {
	stop := context.AfterFunc(ctx, r.Pool.Close)
	r.requests.Wait()
	stop()
	r.Pool.Close()

	r.mu.Lock()
	var hangUps []chan struct{}
	for g := range r.guests {
		hangUps = append(hangUps, g.gone)
	}
	r.mu.Unlock()
	deadline := time.Now().Add(hangUpWait)
	for _, gone := range hangUps {
		waitFor(gone, time.Until(deadline))
	}
}
