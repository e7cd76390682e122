package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"graph/cmd/internal/web"
	"graph/events"
)

// An endpoint is the gateway over Streamable HTTP.
type endpoint struct {
	*Gateway
	library *server.StreamableHTTPServer
	// streams ends the requests that would otherwise never finish.
	streams context.Context
}

// Mount adds /mcp and /metrics. Streams of notifications end with ctx, while calls are left to finish.
func (g *Gateway) Mount(ctx context.Context, on *web.Server) {
	e := &endpoint{Gateway: g, streams: ctx, library: server.NewStreamableHTTPServer(g.server,
		server.WithDisableLocalhostProtection(true), // package web has checked the Host, and knows of proxies
		server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler)),
	)}
	on.Handle("/mcp", web.AnyToken, e.serve)
	on.Handle("GET /metrics", web.AnyToken, g.serveMetrics)
}

func (e *endpoint) serve(w http.ResponseWriter, r *http.Request, bearer *web.Bearer) {
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds back progress, questions and notices
	body := upload{share: e.load.shareOf(bearer)}
	defer body.keep(0)
	if r.Method == http.MethodPost {
		if err := body.read(w, r); err != nil {
			refuse(w, err)
			return
		}
	}
	if isBatch(body.text) {
		refuse(w, errBatch)
		return
	}
	m := parse(body.text)
	id := r.Header.Get(server.HeaderKeySessionID)
	switch {
	case m.isStateless() || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)):
		e.dispatch(w, r, e.newClient(bearer, r.RemoteAddr), m, &body)
	case m.Method == mcp.MethodInitialize:
		if !e.makeRoom(r, bearer) {
			refuse(w, errOverloaded)
			return
		}
		e.dispatch(w, r, e.newClient(bearer, events.NewID().String()), m, &body)
	case id == "" && (m.Method != "" || r.Method != http.MethodPost):
		http.Error(w, "Missing session ID: send an initialize request first.", http.StatusBadRequest)
	case id == "":
		e.dispatch(w, r, e.newClient(bearer, r.RemoteAddr), m, &body) // not a request at all, as mcp-go will say
	default:
		s := e.sessions.enter(id)
		if s != nil {
			defer e.sessions.leave(s)
		}
		if s == nil || s.bearer != bearer {
			http.Error(w, "Invalid session ID", http.StatusNotFound)
			return
		}
		e.dispatch(w, r, s.client, m, &body)
	}
}

func (e *endpoint) dispatch(w http.ResponseWriter, r *http.Request, c *client, m *message, body *upload) {
	switch {
	case m.isCall() && (m.misfit != "" || headersFit(r.Header, m)):
		e.serveCall(w, r, c, m, body)
	case c.takes(m), m.isCancellation(): // without sessions, mcp-go would let one client cancel another's request
		w.WriteHeader(http.StatusAccepted)
	default:
		ctx, cancel := context.WithCancel(c.in(r.Context()))
		defer cancel()
		if r.Method == http.MethodGet || m.Method == mcp.MethodSubscriptionsListen {
			defer context.AfterFunc(e.streams, cancel)()
		}
		r = r.WithContext(ctx)
		r.Body = io.NopCloser(bytes.NewReader(body.text))
		e.library.ServeHTTP(w, r)
	}
}

// headersFit reports whether mcp-go would find nothing wrong with the headers of a call.
func headersFit(header http.Header, m *message) bool {
	if contentType := header.Get("Content-Type"); contentType != "application/json" {
		if media, _, _ := mime.ParseMediaType(contentType); media != "application/json" {
			return false
		}
	}
	version := header.Get(mcp.HeaderProtocolVersion)
	if !m.isStateless() {
		return version == "" || mcp.IsValidProtocolVersion(version) && !mcp.IsModernProtocol(version)
	}
	name := func() (string, bool) { return m.Params.Name, true }
	return version == m.Params.Meta.Protocol && mcp.ValidateStandardHeadersFunc(header.Get, version, m.Method, name) == nil
}

func (e *endpoint) serveCall(w http.ResponseWriter, r *http.Request, c *client, m *message, body *upload) {
	out := &responder{w: w}
	ctx, x := r.Context(), exchange{message: m, client: c, aside: out.stream}
	if !m.isStateless() { // only that revision cancels a call by closing its request
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(c.bearer.Life)
		defer cancel(nil)
		x.closed, x.detach = r.Context().Done(), context.AfterFunc(r.Context(), func() { cancel(context.Cause(r.Context())) })
		defer x.detach()
	}
	ctx, done := c.track(ctx, m.ID)
	if done == nil {
		out.finish(idInUse())
		return
	}
	defer done()
	if err := body.hold(ctx, int64(len(body.text))); err != nil {
		refuse(w, err)
		return
	}
	body.text = nil
	out.keepOpen()
	e.respond(ctx, x, out.finish)
}

// makeRoom has mcp-go end a session, if that is needed to start another.
func (e *endpoint) makeRoom(r *http.Request, bearer *web.Bearer) bool {
	id, full := e.sessions.surplus(bearer)
	if id != "" {
		end := r.Clone(r.Context())
		end.Method, end.Header = http.MethodDelete, http.Header{server.HeaderKeySessionID: {id}}
		e.library.ServeHTTP(discard{}, end)
	}
	return !full || id != ""
}

type discard struct{}

func (discard) Header() http.Header            { return http.Header{} }
func (discard) Write(data []byte) (int, error) { return len(data), nil }
func (discard) WriteHeader(int)                {}

func refuse(w http.ResponseWriter, err error) {
	status, code := http.StatusBadRequest, mcp.INVALID_REQUEST
	switch {
	case errors.Is(err, errTooLarge):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, errOverloaded):
		status, code = http.StatusServiceUnavailable, mcp.INTERNAL_ERROR
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(reply{code: code, message: err.Error()}.to(nil))
}
