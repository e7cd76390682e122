package mcpclient

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/executor/mcpclient/mcptest"
	"graph/shapes/jsonvalue"
)

// A script is an HTTP server with the writing tool t, whose calls a test answers byte by byte.
type script struct {
	stateless   bool
	sessionless bool
	call        func(w http.ResponseWriter, call posted)
	// resume takes a GET that has a Last-Event-ID.
	resume func(w http.ResponseWriter, lastEvent string)
	// answered takes the client's answer to a request of the server's.
	answered func(answer posted)

	calls atomic.Int64
	// dead drops every request. The port stays taken, so that no other test's server gets them.
	dead atomic.Bool
}

// posted is a message from the client.
type posted struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Result jsontext.Value `json:"result"`
}

func (s *script) start(t *testing.T) fixture {
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	return newFixture(t, fmt.Sprintf("url = %q\ntimeout_secs = 60", web.URL))
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.dead.Load() {
		panic(http.ErrAbortHandler)
	}
	var m posted
	body, _ := io.ReadAll(r.Body)
	_ = jsonvalue.Unmarshal(body, &m) // only a POST has one
	w.Header().Set("Content-Type", "text/event-stream")
	switch lastEvent := r.Header.Get("Last-Event-ID"); {
	case lastEvent != "":
		s.resume(w, lastEvent)
	case r.Method != http.MethodPost, m.Method == "initialize" && s.stateless:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.Method == "server/discover":
		emit(w, resultEvent(m.ID, `{"supportedVersions":["`+mcptest.Stateless+`"],"capabilities":{"tools":{}}}`))
	case m.Method == "initialize":
		if !s.sessionless {
			w.Header().Set("Mcp-Session-Id", "1")
		}
		emit(w, resultEvent(m.ID, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"script","version":"1"}}`))
	case m.Method == "tools/list":
		emit(w, resultEvent(m.ID, `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`))
	case m.Method == "tools/call":
		s.calls.Add(1)
		s.call(w, m)
	default:
		if m.Method == "" && s.answered != nil {
			s.answered(m)
		}
		w.WriteHeader(http.StatusAccepted)
	}
}

func emit(w http.ResponseWriter, text string) {
	fmt.Fprint(w, text)
	_ = http.NewResponseController(w).Flush() // the client may have left
}

func resultEvent(id jsontext.Value, result string) string {
	return fmt.Sprintf("data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n\n", id, result)
}

func replyEvent(id jsontext.Value, value string) string {
	return resultEvent(id, `{"content":[],"structuredContent":`+value+`}`)
}

// run calls a script's tool.
func (f fixture) run(person executor.Person) executor.Result {
	tool, err := f.servers["s"].Lookup(f.Context(), "s__t")
	if err != nil {
		return executor.Failed(err)
	}
	scope := executor.Scope{Person: person, Secrets: redact.New(redact.Options{}).NewScope()}
	return f.servers.Run(f.Context(), tool, executor.Call{Input: []byte("{}"), Scope: scope}, nil)
}

func (s *script) wantOneCall(t *testing.T, got executor.Result, status events.Status, text string) {
	t.Helper()
	if got.Status != status || !strings.Contains(string(got.Value), text) {
		t.Errorf("it ended as %s with %s, want %s with %s", got.Status, got.Value, status, text)
	}
	if calls := s.calls.Load(); calls != 1 {
		t.Errorf("the call was sent %d times", calls)
	}
}
