package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/shapes/jsonvalue"
)

// firstRequestID is clear of the ids that mcp-go gives to a handshake.
const firstRequestID = 1 << 30

// ServerInfo is what a server said of itself.
type ServerInfo struct {
	Name     string `json:"name"`
	Version  string `json:"version"`
	Protocol string `json:"protocol"`
}

// A session is one connection: to a process, to a URL, or to the host's relay.
type session struct {
	pool     *Pool
	endpoint *endpoint

	life    context.Context
	end     context.CancelCauseFunc
	ready   chan struct{}
	stopped chan struct{}

	// These are set before ready is closed.
	startErr  error
	transport transport.BidirectionalInterface
	hangUp    func()
	process   *serverProcess // nil unless the session runs the server itself
	relayed   bool
	stateless bool
	info      ServerInfo

	lastID   atomic.Int64
	inFlight atomic.Int64
	// changes counts the reasons to think that the tools have changed.
	changes atomic.Uint64
	lists   listCache

	mu    sync.Mutex
	calls map[int64]*runningCall // by request id
	// abandoned is when each caller last gave up on a call.
	abandoned map[string]time.Time
}

func newSession(p *Pool, e *endpoint) *session {
	s := &session{
		pool: p, endpoint: e, ready: make(chan struct{}), stopped: make(chan struct{}),
		hangUp: func() {}, calls: map[int64]*runningCall{}, abandoned: map[string]time.Time{},
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.lastID.Store(firstRequestID)
	return s
}

// run is the session's whole life.
func (s *session) run() {
	limit := s.endpoint.startLimit()
	ctx, cancel := context.WithTimeoutCause(s.life, limit, fmt.Errorf("no answer to the handshake in %s", limit))
	err := s.connect(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel()
	if err == nil {
		close(s.ready)
		<-s.life.Done()
	}
	s.end(err)
	s.changes.Add(1)
	s.hangUp()
	close(s.stopped)
	if err != nil {
		s.startErr = s.explainStart(err)
		close(s.ready)
	}
}

func (s *session) starting() bool {
	select {
	case <-s.ready:
		return false
	default:
		return true
	}
}

func (s *session) connect(ctx context.Context) error {
	if s.endpoint.isHTTP() {
		return s.connectHTTP(ctx)
	}
	if s.endpoint.warm && s.pool.Host != nil {
		err := s.connectRelay(ctx)
		if err == nil {
			return nil
		}
		slog.Debug("the host keeps no server warm", "error", err)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.connectProcess(ctx)
}

func (s *session) explainStart(err error) error {
	if s.process == nil {
		return err
	}
	if errors.Is(err, errHungUp) || errors.Is(err, transport.ErrTransportClosed) {
		err = fmt.Errorf("it exited before the handshake (%s)", s.process.exit())
	}
	return &failure{Fate: fateNotStarted, Message: err.Error(), Stderr: s.process.stderr.String()}
}

// use starts a transport, which the session then owns.
func (s *session) use(t transport.BidirectionalInterface) error {
	s.transport = t
	t.SetNotificationHandler(s.notified)
	t.SetRequestHandler(s.answer)
	return t.Start(s.life)
}

// handshake offers the revisions with an initialize request, or else the stateless one. Callers
// try them in that order, the reverse of mcp-go's: servers of the older kind may ignore or die of any other first request.
func (s *session) handshake(ctx context.Context, stateless bool) error {
	options := []client.ClientOption{client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION)}
	if stateless {
		options = []client.ClientOption{client.WithDiscoverTimeout(maxStart)}
	}
	var hello mcp.InitializeRequest
	hello.Params.ClientInfo, hello.Params.Capabilities = s.clientInfo(), s.capabilities()
	result, err := client.NewClient(s.transport, options...).Initialize(ctx, hello)
	if err != nil {
		return err
	}
	s.info = ServerInfo{Name: result.ServerInfo.Name, Version: result.ServerInfo.Version, Protocol: result.ProtocolVersion}
	s.stateless = mcp.IsModernProtocol(result.ProtocolVersion)
	s.lists.offered = result.Capabilities.Tools != nil
	if s.stateless && s.lists.offered && result.Capabilities.Tools.ListChanged {
		go s.listen()
	}
	return nil
}

func (s *session) clientInfo() mcp.Implementation {
	return mcp.Implementation{Name: "graph", Version: s.pool.Version}
}

// listen asks a stateless server for the notice that others send unasked. If it fails, lists still expire.
func (s *session) listen() {
	filter := &mcp.SubscriptionFilter{ToolsListChanged: true}
	_, _ = s.transport.SendRequest(s.life, s.newRequest(mcp.MethodSubscriptionsListen, params{Notifications: filter}, nil))
}

func (s *session) notified(n mcp.JSONRPCNotification) {
	switch n.Method {
	case mcp.MethodNotificationToolsListChanged:
		s.changes.Add(1)
	case methodLeaving:
		if s.relayed {
			s.pool.retire(s)
		}
	case string(mcp.MethodNotificationProgress):
		notice, err := readNotice[progressNotice](n)
		s.mu.Lock()
		defer s.mu.Unlock()
		if call := s.calls[notice.Token]; err == nil && call != nil {
			call.progress(notice.Progress)
		}
	}
}

// answer answers a server's own requests. Not every server looks at which capabilities were declared.
func (s *session) answer(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	switch mcp.MCPMethod(request.Method) {
	case mcp.MethodPing:
		return transport.NewJSONRPCResultResponse(request.ID, []byte("{}")), nil
	case mcp.MethodElicitationCreate:
		params, _ := jsonvalue.Marshal(request.Params) // it was JSON a moment ago
		return transport.NewJSONRPCResultResponse(request.ID, []byte(s.elicit(ctx, params))), nil
	default:
		return transport.NewJSONRPCErrorResponse(request.ID, mcp.METHOD_NOT_FOUND, "graph does not offer "+request.Method, nil), nil
	}
}
