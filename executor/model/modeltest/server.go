// Package modeltest stands in for model providers in tests: loopback servers that speak their wire formats.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Protocol is a provider's type.
type Protocol string

// The protocols.
const (
	Anthropic Protocol = "anthropic"
	OpenAI    Protocol = "openai"
)

// Key is the API key in a server's config.
const Key = "stand-in-" + "key-0123456789"

// The tokens that every whole reply reports.
const (
	InputTokens  = 100
	CachedTokens = 40
	OutputTokens = 20
)

// A Reply is what a server does with one request.
type Reply struct {
	Thinking string
	Text     string
	Calls    []Call
	// Status, if set, refuses the request with Text as the message.
	Status int
	Header http.Header
	// Ending is how the stream ends, if not as it should.
	Ending Ending
	// StopReason, if set, is given in place of the usual one.
	StopReason string
	// CacheWrites is how many more tokens of the prompt went into the cache.
	CacheWrites int
	// Hold, if set, pauses the stream after its content until it is closed.
	Hold <-chan struct{}
}

// A Call is a tool call. Its arguments go out as they are, JSON or not.
type Call struct{ Tool, Arguments string }

// An Ending is a way for a stream to go wrong.
type Ending int

// The bad endings.
const (
	Dropped    Ending = iota + 1 // the connection is cut
	Unfinished                   // the body ends with no last event
	Overloaded                   // an error event
	TokenLimit
	Refusal
)

// Say is a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Use is a reply that calls one tool.
func Use(tool, arguments string) Reply { return Reply{Calls: []Call{{tool, arguments}}} }

// Fail refuses a request, and asks for no wait before the next.
func Fail(status int, message string) Reply {
	return Reply{Status: status, Text: message, Header: http.Header{"Retry-After": {"0"}}}
}

// A Server gives its replies in order. A request that it has no reply for, or that its provider would refuse, fails the test.
type Server struct {
	URL      string
	protocol Protocol
	t        testing.TB

	mu       sync.Mutex
	replies  []Reply
	requests []Request
}

// New starts a server, which stops with the test.
func New(t testing.TB, protocol Protocol, replies ...Reply) *Server {
	s := &Server{protocol: protocol, t: t, replies: replies}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	if s.URL = server.URL; protocol == OpenAI {
		s.URL += "/v1"
	}
	return s
}

// Each runs a test once for each protocol.
func Each(t *testing.T, test func(*testing.T, Protocol)) {
	for _, protocol := range []Protocol{Anthropic, OpenAI} {
		t.Run(string(protocol), func(t *testing.T) { test(t, protocol) })
	}
}

// Provider is the server's table in a config file.
func (s *Server) Provider(name string) string {
	return fmt.Sprintf("[providers.%s]\ntype = %q\nbase_url = %q\napi_key = %q\n", name, s.protocol, s.URL, Key)
}

// Config makes the server the default model, test-model. It ends inside [models.default].
func (s *Server) Config() string {
	return s.Provider("local") + "[models.default]\nprovider = \"local\"\nmodel = \"test-model\"\n"
}

// Add queues more replies.
func (s *Server) Add(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = append(s.replies, replies...)
}

// Requests are those received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last is the latest request.
func (s *Server) Last() Request {
	requests := s.Requests()
	if len(requests) == 0 {
		s.t.Fatal("the model was not asked")
	}
	return requests[len(requests)-1]
}

func (s *Server) next(r *http.Request) (reply Reply, number int) {
	body, _ := io.ReadAll(r.Body) // half a body fails the check
	request, err := parse(s.protocol, r, body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	if err == nil && len(s.replies) == 0 {
		err = fmt.Errorf("no reply is left for %.500q", request.LastMessage())
	}
	if err != nil {
		s.t.Errorf("request %d to the model: %v", len(s.requests), err)
		return Fail(http.StatusBadRequest, err.Error()), 0
	}
	reply, s.replies = s.replies[0], s.replies[1:]
	return reply, len(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	reply, number := s.next(r)
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(failure(reply.Text)) // the client may have gone
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	var out stream = openAIStream{w}
	if s.protocol == Anthropic {
		out = anthropicStream{w}
	}
	out.content(reply, number)
	if reply.Hold != nil {
		select {
		case <-reply.Hold:
		case <-r.Context().Done():
		}
	}
	switch reply.Ending {
	case Dropped:
		panic(http.ErrAbortHandler)
	case Unfinished:
	case Overloaded:
		send(w, "error", failure("Overloaded"))
	default:
		out.end(reply)
	}
}
