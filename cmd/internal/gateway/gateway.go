// Package gateway serves the catalog over MCP, on stdio and on Streamable HTTP, and records every call.
//
// mcp-go's server makes the handshakes, answers lists and pings, keeps the streams of notifications, and
// words the errors of the protocol. A call, with its progress, cancellation and questions, is taken
// out ahead of it: its types would round numbers, drop members that they don't know, and decode each payload several times.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"graph/cmd/internal/app"
	"graph/cmd/internal/build"
	"graph/events"
	"graph/executor/mcpclient"
)

const (
	instructions = "graph serves one catalog of tools, and records every call. " + listTool + " searches the catalog, and " +
		showTool + " gives a tool's input schema and the shape of what it has really returned."
	lazyInstructions = instructions + " Call a tool through " + testTool + "."
)

var errStopping = errors.New("graph is stopping")

// Options configure a [Gateway].
type Options struct {
	// Open is called when a client first needs the catalog, and again for as long as it fails. Its
	// error is what clients are told. The caller closes the runtime, after the gateway.
	Open func(context.Context) (*app.Runtime, error)
	// Lazy lists only the tools that search, show and call the others.
	Lazy bool
}

// A Gateway is safe for concurrent use.
type Gateway struct {
	options Options
	server  *server.MCPServer
	load    *load
	metrics metrics

	opening sync.Mutex
	opened  atomic.Pointer[backend]
	// via is how a graph came to this one while its config was broken. It needs opening.
	via []string

	sessions sessions
	parked   sync.Map // request state → *parkedFlight
	aliases  sync.Map // portable name → catalog name, where they differ
	watching sync.Once

	life       context.Context
	end        context.CancelCauseFunc
	background sync.WaitGroup
}

// A backend is a runtime, with who calls through it unless a token says otherwise.
type backend struct {
	*app.Runtime
	origin events.Origin
}

// New starts nothing.
func New(options Options) *Gateway {
	g := &Gateway{options: options, load: newLoad()}
	g.life, g.end = context.WithCancelCause(context.Background())
	hooks := &server.Hooks{}
	hooks.AddAfterInitialize(g.greet)
	hooks.AddAfterListTools(func(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
		result.Tools = g.list(ctx, clientOf(ctx))
	})
	hooks.AddOnRequestInitialization(func(ctx context.Context, _, _ any) error { return clientOf(ctx).loop })
	hooks.AddOnUnregisterSession(func(_ context.Context, session server.ClientSession) { g.sessions.remove(session.SessionID()) })
	guide := instructions
	if options.Lazy {
		guide = lazyInstructions
	}
	g.server = server.NewMCPServer("graph", build.Version(),
		server.WithToolCapabilities(true), server.WithInstructions(guide), server.WithHooks(hooks))
	return g
}

// Close cancels what still runs, and returns once it is recorded.
func (g *Gateway) Close() {
	g.end(errStopping)
	g.background.Wait()
}

// Ready opens the runtime now, for a server that should fail at its start and not tell its clients.
func (g *Gateway) Ready(ctx context.Context) error {
	_, err := g.backend(ctx)
	return err
}

func (g *Gateway) backend(ctx context.Context) (*backend, error) {
	if b := g.opened.Load(); b != nil {
		return b, nil
	}
	g.opening.Lock()
	defer g.opening.Unlock()
	if b := g.opened.Load(); b != nil {
		return b, nil
	}
	runtime, err := g.options.Open(ctx)
	if err != nil {
		return nil, err
	}
	origin, err := runtime.Origin(events.SurfaceMCP)
	if err != nil {
		return nil, err
	}
	runtime.Pool.Host, runtime.Pool.Elicits, runtime.Pool.Shared = nil, true, true
	runtime.Pool.Learn(g.via)
	g.opened.Store(&backend{Runtime: runtime, origin: origin})
	return g.opened.Load(), nil
}

// unavailable words for a client why there is no backend.
func unavailable(err error) string {
	return "graph can't serve its tools: " + err.Error()
}

// greet notes who a client is. The handshake succeeds whatever is wrong, since few clients show why one failed.
func (g *Gateway) greet(ctx context.Context, _ any, request *mcp.InitializeRequest, result *mcp.InitializeResult) {
	c := clientOf(ctx)
	via := mcpclient.ViaOf(request.Params.Capabilities)
	if b, err := g.backend(ctx); err != nil {
		g.opening.Lock()
		g.via = via
		g.opening.Unlock()
		result.Instructions = unavailable(err)
		slog.Error(result.Instructions)
	} else if name := b.Servers.Among(via); name != "" {
		c.loop = fmt.Errorf("graph is configured as its own upstream, which would never end; remove [mcp.%s] from its config", name)
	} else {
		b.Pool.Learn(via)
	}
	c.identity.Store(newIdentity(request.Params.ClientInfo.Name, request.Params.Capabilities.Elicitation))
	if c.bearer != nil {
		g.sessions.add(server.ClientSessionFromContext(ctx).SessionID(), c)
	}
}
