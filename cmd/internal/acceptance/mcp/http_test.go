package mcp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	mcpserver "github.com/mark3labs/mcp-go/server"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/executor/mcpclient/mcptest"
)

func serveHTTP(t *testing.T, w *graphtest.World, handler http.Handler, settings string) {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	w.WriteGlobalConfig(fmt.Sprintf("[mcp.s]\nurl = %q\n%s\n", web.URL, settings))
}

// serveStateless refuses the older handshake.
func serveStateless(t *testing.T, w *graphtest.World, upstream *mcpserver.MCPServer) {
	handler := mcpserver.NewStreamableHTTPServer(upstream)
	serveHTTP(t, w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Contains(body, []byte(`"initialize"`)) {
			rw.WriteHeader(http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(rw, r)
	}), "")
}

func TestHTTP(t *testing.T) {
	w := graphtest.New(t).WithEnv("TOKEN=let-me-in-please")
	s := server{w: w, journal: w.Path("journal")}
	upstream := mcptest.New(mcptest.Options{Journal: s.journal})
	serveHTTP(t, w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer let-me-in-please" {
			rw.WriteHeader(http.StatusForbidden)
			return
		}
		upstream.ServeHTTP(rw, r)
	}), "headers = { Authorization = 'Bearer ${TOKEN}' }")

	w.Graph("tool", "test", "s__echo", `{"n": 9223372036854775807, "x": 0.10}`).Prints("9223372036854775807", "0.10")
	w.Graph("tool", "test", "s__reply", `{"error": {"code": 1, "message": "no", "data": [9223372036854775807]}}`).Prints("9223372036854775807")
	w.Graph("tool", "test", "s__drop").Prints("may have had its effect")
	caller := s.startWaiting()
	caller.Signal(syscall.SIGINT)
	caller.Wait()
	s.waitFor("cancelled")
	wantStatuses(t, w, events.StatusOK, events.StatusError, events.StatusUnknown, events.StatusCancelled)
	if runs := s.count("call drop"); runs != 1 {
		t.Errorf("the writing tool ran %d times", runs)
	}
	w.WithEnv("TOKEN=wrong").Run("mcp", "test", "s").Exits(1).Says("HTTP 403", "credentials")
}

// mcp-go's server checks the headers and the metadata that the stateless revision asks for.
func TestStatelessHTTP(t *testing.T) {
	w := graphtest.New(t)
	upstream := mcpserver.NewMCPServer("strict", "2.0", mcpserver.WithToolCapabilities(true))
	schema := `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
	upstream.AddTool(mcp.NewToolWithRawSchema("where", "", []byte(schema)), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("in " + r.Header.Get("Mcp-Param-Region")), nil
	})
	serveStateless(t, w, upstream)
	w.Graph("mcp", "test", "s").Prints("strict 2.0", mcptest.Stateless)
	w.Graph("tool", "test", "s__where", "--input", "region=north", "--fail").Prints("in north")
}

func TestAStatelessServerWithoutToolsListsNone(t *testing.T) {
	w := graphtest.New(t)
	serveStateless(t, w, mcpserver.NewMCPServer("bare", "1.0"))
	w.Graph("mcp", "test", "s").Prints(mcptest.Stateless, "tools\t0\n")
}

func TestAWrongURLIsNamedAsTheCause(t *testing.T) {
	w := graphtest.New(t)
	serveHTTP(t, w, http.NotFoundHandler(), "")
	w.Run("mcp", "test", "s").Exits(1).Says("HTTP 404", "Streamable HTTP endpoint")
}

func TestABadRequestIsSentAgainOnlyIfItBlamesTheSession(t *testing.T) {
	for message, want := range map[string]int64{"Bad Request: No valid session ID provided": 2, "the ledger refused half of it": 1} {
		t.Run(message, func(t *testing.T) {
			w := graphtest.New(t)
			upstream := mcptest.New(mcptest.Options{})
			var sent atomic.Int64
			serveHTTP(t, w, http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if bytes.Contains(body, []byte(`"tools/call"`)) && sent.Add(1) == 1 {
					rw.WriteHeader(http.StatusBadRequest)
					fmt.Fprintf(rw, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":%q}}`, message)
					return
				}
				r.Body = io.NopCloser(bytes.NewReader(body))
				upstream.ServeHTTP(rw, r)
			}), "")
			result := w.Graph("tool", "test", "s__draft07")
			if sent.Load() != want || strings.Contains(result.Stdout, message) != (want == 1) {
				t.Errorf("it was sent %d times, want %d: %s", sent.Load(), want, result)
			}
		})
	}
}
