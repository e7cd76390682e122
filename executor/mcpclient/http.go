package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
)

const (
	maxIdleConnections = 256
	maxRedirects       = 10
	// goodbyeWait bounds the request that ends a session.
	goodbyeWait = time.Second
)

func (s *session) connectHTTP(ctx context.Context) error {
	var trip roundTrip
	err := s.dialHTTP(trip.watch(ctx), false)
	if err != nil && ctx.Err() == nil && trip.status.Load() != 0 {
		s.hangUp()
		err = s.dialHTTP(trip.watch(ctx), true)
	}
	if err != nil {
		return errors.New(trip.describe(err))
	}
	return nil
}

func (s *session) dialHTTP(ctx context.Context, stateless bool) error {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	connections.MaxIdleConns, connections.MaxIdleConnsPerHost = maxIdleConnections, maxIdleConnections
	options := []transport.StreamableHTTPCOption{
		transport.WithHTTPBasicClient(&http.Client{Transport: observer{connections, s.noteError}, CheckRedirect: stayAtOrigin}),
		transport.WithHTTPHeaders(s.endpoint.Identity.Headers),
		transport.WithHTTPMaxMessageBytes(maxMessageBytes),
		transport.WithHTTPLogger(slog.New(slog.DiscardHandler)), // its lines may hold the URL's secrets
	}
	if !stateless {
		//nolint:staticcheck // the older revisions announce a change of tools on no other stream
		options = append(options, transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(time.Second, time.Minute))
	}
	web, err := transport.NewStreamableHTTP(s.endpoint.Identity.URL, options...)
	if err != nil {
		return err
	}
	s.hangUp = func() {
		closed := make(chan struct{})
		go func() {
			defer close(closed)
			_ = web.Close()
			connections.CloseIdleConnections()
		}()
		waitFor(closed, goodbyeWait)
	}
	if err := s.use(web); err != nil {
		return err
	}
	return s.handshake(ctx, stateless)
}

// stayAtOrigin keeps the configured headers from any other site.
func stayAtOrigin(next *http.Request, via []*http.Request) error {
	switch first := via[0].URL; {
	case next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host):
		return fmt.Errorf("it redirects to %s://%s; if that is right, put it in the config", next.URL.Scheme, next.URL.Host)
	case len(via) == maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	default:
		return nil
	}
}

// A roundTrip is how far a request got, which mcp-go's errors don't say.
type roundTrip struct {
	connected atomic.Bool
	status    atomic.Int64
	stream    resumption
	// resumed is set once the response has moved from the POST to a GET.
	resumed atomic.Bool
}

type roundTripKey struct{}

func (t *roundTrip) watch(ctx context.Context) context.Context {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { t.connected.Store(true) }}
	return httptrace.WithClientTrace(context.WithValue(ctx, roundTripKey{}, t), trace)
}

// tripOf returns nil for a context that is not watched.
func tripOf(ctx context.Context) *roundTrip {
	trip, _ := ctx.Value(roundTripKey{}).(*roundTrip)
	return trip
}

// An observer looks at responses before mcp-go does.
type observer struct {
	next http.RoundTripper
	see  func(message []byte)
}

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	trip := tripOf(request.Context())
	response, err := o.next.RoundTrip(request)
	if err != nil || trip == nil {
		return response, err
	}
	// What follows an accepted call, such as resuming its stream, says nothing of whether it ran.
	if !trip.accepted() {
		trip.status.Store(int64(response.StatusCode))
	}
	if request.Method == http.MethodGet {
		trip.resumed.Store(true)
	}
	// mcp-go takes any 404 for a forgotten session and drops its body, where the stateless
	// revision says that there is no such method. It does read that of a 400.
	if response.StatusCode == http.StatusNotFound && !hasSession(request) {
		response.StatusCode = http.StatusBadRequest
	}
	tapBody(response, o.see)
	trip.stream.follow(request, response)
	return response, nil
}

func hasSession(request *http.Request) bool {
	return request.Header.Get(transport.HeaderKeySessionID) != ""
}

func (t *roundTrip) accepted() bool { return t.status.Load()/100 == 2 }

func (t *roundTrip) failure(err error) *failure {
	switch {
	case errors.Is(err, transport.ErrMessageTooLarge):
		return failuref(fateFailed, "%v", errTooLarge)
	case !t.connected.Load() || t.status.Load()/100 == 4:
		return failuref(fateFailed, "%s", t.describe(err))
	default:
		return failuref(fateLost, "no answer came: %s", t.describe(err))
	}
}

// describe leaves out the URL, which may hold a secret.
func (t *roundTrip) describe(err error) string {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err.Error()
	}
	status := int(t.status.Load())
	answer := fmt.Sprintf("it answered HTTP %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return answer + "; check the credentials in its headers"
	case status == http.StatusNotFound && !errors.Is(err, transport.ErrSessionTerminated), status != 0 && errors.Is(err, transport.ErrLegacySSEServer):
		return answer + "; check that its url is that of a Streamable HTTP endpoint"
	default:
		return fmt.Sprint(err)
	}
}
