// Package mcptest is a small MCP server that can be told to misbehave. It
// writes its own JSON, so that no library rounds or tidies what a test sends.
package mcptest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// Options say how a server behaves.
type Options struct {
	// Journal is a file that gets a line for each start ("start PID"), call ("call TOOL") and cancellation ("cancelled").
	Journal string
	// Tools is how many numbered tools are listed in place of the usual ones, and Page how many to a page.
	Tools, Page int
	// StuckCursor gives every page the same cursor.
	StuckCursor bool
	// Protocol is the one revision that the server speaks; by default 2025-06-18.
	Protocol string
	// Quiet keeps changes of the tools unannounced.
	Quiet bool
	// NoPing leaves pings unanswered, as a server that is stuck does.
	NoPing bool
}

// Stateless is the revision that has no handshake.
const Stateless = "2026-07-28"

// A Server answers over stdio or HTTP.
type Server struct {
	Options

	changed  atomic.Bool
	session  atomic.Int64
	requests sync.Map // id → context.CancelFunc
	answers  chan message
}

// New returns a server.
func New(options Options) *Server {
	options.Protocol = cmp.Or(options.Protocol, "2025-06-18")
	return &Server{Options: options, answers: make(chan message, 1)}
}

type message struct {
	JSONRPC string         `json:"jsonrpc"`
	ID      jsontext.Value `json:"id,omitzero"`
	Method  string         `json:"method,omitzero"`
	Params  jsontext.Value `json:"params,omitzero"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   jsontext.Value `json:"error,omitzero"`
}

type params struct {
	Name      string         `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Cursor    string         `json:"cursor"`
	RequestID jsontext.Value `json:"requestId"`
	Responses jsontext.Value `json:"inputResponses"`
	Meta      struct {
		ProgressToken jsontext.Value `json:"progressToken"`
		Protocol      string         `json:"io.modelcontextprotocol/protocolVersion"`
	} `json:"_meta"`
}

// A peer is the client, as a transport presents it.
type peer struct {
	send func(message)
	// drop ends the connection, and does not return.
	drop func()
}

func jsonf(format string, args ...any) jsontext.Value { return fmt.Appendf(nil, format, args...) }

func (s *Server) note(format string, args ...any) {
	if journal, err := os.OpenFile(s.Journal, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		defer journal.Close()
		fmt.Fprintf(journal, format+"\n", args...)
	}
}

// receive handles a notice at once. For a request it returns the work, which may take long.
func (s *Server) receive(m message, client peer) (work func()) {
	var p params
	_ = jsonvalue.Unmarshal(m.Params, &p) // there may be none
	switch {
	case m.Method == "":
		s.answers <- m
	case m.Method == "notifications/cancelled":
		if cancel, ok := s.requests.Load(string(p.RequestID)); ok {
			s.note("cancelled")
			cancel.(context.CancelFunc)()
		}
	case m.Method == "ping" && s.NoPing:
	case m.ID != nil:
		ctx, cancel := context.WithCancel(context.Background())
		s.requests.Store(string(m.ID), cancel)
		return func() {
			defer s.requests.Delete(string(m.ID))
			answer := s.answer(ctx, m.Method, p, client)
			answer.ID = m.ID
			client.send(answer)
		}
	}
	return nil
}

func (s *Server) answer(ctx context.Context, method string, p params, client peer) message {
	const info, capabilities = `{"name":"mcptest","version":"1.0"}`, `{"tools":{"listChanged":true}}`
	switch stateless := s.Protocol == Stateless; {
	case stateless && p.Meta.Protocol != Stateless:
		return message{Error: jsonf(`{"code":-32022,"message":"unsupported protocol version","data":{"supported":[%q]}}`, Stateless)}
	case stateless && method == "server/discover":
		return message{Result: jsonf(`{"supportedVersions":[%q],"capabilities":%s,"_meta":{"io.modelcontextprotocol/serverInfo":%s}}`, Stateless, capabilities, info)}
	case method == "initialize":
		return message{Result: jsonf(`{"protocolVersion":%q,"capabilities":%s,"serverInfo":%s}`, s.Protocol, capabilities, info)}
	case method == "tools/list":
		return message{Result: s.list(p.Cursor)}
	case method == "tools/call":
		s.note("call %s", p.Name)
		return s.call(ctx, p, client)
	default:
		return message{Error: jsonf(`{"code":-32601,"message":"no such method"}`)}
	}
}

func (s *Server) list(cursor string) jsontext.Value {
	tools := s.tools()
	start, _ := strconv.Atoi(cursor)
	end := min(start+cmp.Or(s.Page, len(tools)), len(tools))
	page := jsonvalue.MustMarshal(tools[start:end])
	switch {
	case s.StuckCursor:
		return jsonf(`{"tools":%s,"nextCursor":"0"}`, page)
	case end < len(tools):
		return jsonf(`{"tools":%s,"nextCursor":"%d"}`, page, end)
	default:
		return jsonf(`{"tools":%s}`, page)
	}
}
