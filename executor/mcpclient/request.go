package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/executor"
	"graph/shapes/jsonvalue"
)

const (
	cancelWait = time.Second
	pingWait   = 3 * time.Second
	// maxRounds bounds how often a stateless server may send one call back for more input.
	maxRounds = 10
)

// params has the members of every request that is sent raw.
type params struct {
	Name           string                    `json:"name,omitzero"`
	Arguments      jsontext.Value            `json:"arguments,omitzero"`
	InputResponses map[string]jsontext.Value `json:"inputResponses,omitempty"`
	RequestState   jsontext.Value            `json:"requestState,omitzero"`
	Cursor         string                    `json:"cursor,omitzero"`
	Notifications  *mcp.SubscriptionFilter   `json:"notifications,omitzero"`
	Endpoint       *endpoint                 `json:"endpoint,omitzero"`
	Meta           meta                      `json:"_meta,omitzero"`
}

type meta struct {
	ProgressToken int64                   `json:"progressToken,omitzero"`
	Protocol      string                  `json:"io.modelcontextprotocol/protocolVersion,omitzero"`
	Client        *mcp.Implementation     `json:"io.modelcontextprotocol/clientInfo,omitzero"`
	Capabilities  *mcp.ClientCapabilities `json:"io.modelcontextprotocol/clientCapabilities,omitzero"`
}

type progressNotice struct {
	Token int64 `json:"progressToken"`
	executor.Progress
}

type cancelNotice struct {
	RequestID int64  `json:"requestId"`
	Reason    string `json:"reason"`
}

func readNotice[T any](n mcp.JSONRPCNotification) (notice T, err error) {
	text, err := json.Marshal(n.Params.AdditionalFields)
	if err == nil {
		err = json.Unmarshal(text, &notice)
	}
	return notice, err
}

// A toolCall names a tool as its server does.
type toolCall struct {
	name      string
	arguments jsontext.Value
	schema    jsontext.Value
	progress  func(executor.Progress) // must not block
	elicit    func(context.Context, jsontext.Value) jsontext.Value
	// caller tells apart the people who share a server.
	caller string
}

func (s *session) newRequest(method mcp.MCPMethod, p params, schema jsontext.Value) transport.JSONRPCRequest {
	id := s.lastID.Add(1)
	if method == mcp.MethodToolsCall {
		p.Meta.ProgressToken = id
	}
	if s.stateless {
		p.Meta.Protocol, p.Meta.Client, p.Meta.Capabilities = s.info.Protocol, new(s.clientInfo()), new(s.capabilities())
	}
	encoded := json.RawMessage(jsonvalue.MustMarshal(p))
	request := transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id), Method: string(method), Params: encoded}
	if s.stateless && s.endpoint.isHTTP() {
		request.Header = http.Header{}
		for name, value := range mcp.StandardHeaders(s.info.Protocol, method, encoded) {
			request.Header.Set(name, value)
		}
		if bytes.Contains(schema, []byte("x-mcp-header")) {
			for name, value := range mcp.GenerateParamHeaders(&mcp.Tool{RawInputSchema: json.RawMessage(schema)}, encoded) {
				request.Header.Set(name, value)
			}
		}
	}
	return request
}

// send returns the raw result. The error is a [*failure], or the cause of ctx.
func (s *session) send(ctx context.Context, request transport.JSONRPCRequest) (jsontext.Value, error) {
	if s.life.Err() != nil {
		return nil, failuref(fateResend, "the connection closed before the request was sent")
	}
	s.inFlight.Add(1)
	defer s.inFlight.Add(-1)
	var trip roundTrip
	if s.endpoint.isHTTP() {
		ctx = trip.watch(ctx)
	}
	hadSession := s.transport.GetSessionId() != ""
	response, err := s.transport.SendRequest(ctx, request)
	badRequest := hadSession && trip.status.Load() == http.StatusBadRequest
	if badRequest {
		s.pool.retire(s) // whatever its words, the session may be the cause
	}
	switch {
	case err != nil && ctx.Err() != nil:
		s.cancel(ctx, request)
		return nil, context.Cause(ctx)
	case errors.Is(err, transport.ErrSessionTerminated) && !trip.accepted(), badRequest && blamesSession(errOf(response, err)):
		return nil, failuref(fateResend, "the server no longer knows the session (%s)", trip.describe(errOf(response, err)))
	case err != nil && s.endpoint.isHTTP():
		return nil, trip.failure(err)
	case err != nil:
		return nil, s.lost()
	case response.Error != nil:
		return nil, s.refusal(response.Error)
	}
	return jsontext.Value(response.Result), nil
}

// blamesSession reads an HTTP 400. The protocol has 404 for a forgotten session, but servers
// built on the TypeScript examples say 400. Any other 400 may have come after the call ran.
func blamesSession(err error) bool {
	text := strings.ToLower(fmt.Sprint(err))
	return strings.Contains(text, "no valid session") || strings.Contains(text, "session id") || strings.Contains(text, "server not initialized")
}

func errOf(response *transport.JSONRPCResponse, err error) error {
	if err == nil && response.Error != nil {
		return errors.New(response.Error.Message)
	}
	return err
}

func (s *session) refusal(details *mcp.JSONRPCErrorDetails) *failure {
	f := &failure{Fate: fateFailed, Message: details.Message}
	if s.relayed {
		_ = jsonvalue.Unmarshal([]byte(details.Message), f) // else the message stands as it is
		return f
	}
	f.Code = details.Code
	if data, exact := details.Data.(jsontext.Value); exact { // over HTTP it comes by noteError
		f.Data, _ = jsonvalue.Parse(data) // nil past a limit
	}
	return f
}

// cancel tells the server to stop. mcp-go would not over HTTP, where only the stateless revision takes a closed request for that.
func (s *session) cancel(ctx context.Context, request transport.JSONRPCRequest) {
	if s.stateless && s.endpoint.isHTTP() {
		return
	}
	notice := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notice.Method = string(mcp.MethodNotificationCancelled)
	notice.Params.AdditionalFields = map[string]any{"requestId": request.ID, "reason": context.Cause(ctx).Error()}
	ctx, stop := context.WithTimeout(s.life, cancelWait)
	defer stop()
	_ = s.transport.SendNotification(ctx, notice) // a server that can't be told is past caring
}

// isResponsive takes any answer to a ping, even that there is no such method.
func (s *session) isResponsive() bool {
	ctx, stop := context.WithTimeout(s.life, pingWait)
	defer stop()
	_, err := s.transport.SendRequest(ctx, s.newRequest(mcp.MethodPing, params{}, nil))
	return err == nil
}

func (s *session) call(ctx context.Context, call toolCall) (jsontext.Value, error) {
	p := params{Name: call.name, Arguments: call.arguments}
	for range maxRounds {
		reply, err := s.sendCall(ctx, s.newRequest(mcp.MethodToolsCall, p, call.schema), call)
		if err != nil || !s.stateless || !bytes.Contains(reply, []byte(mcp.ResultTypeInputRequired)) {
			return reply, err
		}
		if again, err := p.supply(ctx, reply, call); !again {
			return reply, err
		}
	}
	return nil, fmt.Errorf("it asked for more input %d times", maxRounds)
}

// A runningCall takes what arrives about a call beside its answer, under the session's lock.
type runningCall struct {
	toolCall
	life      context.Context
	errorData jsontext.Value
}

// runningCallKey finds the call in the context that mcp-go gives to the requests on its HTTP stream.
type runningCallKey struct{}

func (s *session) sendCall(ctx context.Context, request transport.JSONRPCRequest, made toolCall) (jsontext.Value, error) {
	life, end := context.WithCancel(context.Background())
	defer end()
	id, call := request.ID.Value().(int64), &runningCall{toolCall: made, life: life}
	s.mu.Lock()
	s.calls[id] = call
	s.mu.Unlock()
	reply, err := s.send(context.WithValue(ctx, runningCallKey{}, call), request)
	s.mu.Lock()
	delete(s.calls, id)
	if err != nil && (ctx.Err() != nil || asFailure(err).Fate == fateLost) {
		s.noteAbandoned(made.caller)
	}
	s.mu.Unlock()
	if f, ok := errors.AsType[*failure](err); ok && call.errorData != nil {
		f.Data = call.errorData
	}
	return reply, err
}

// supply makes p the next round of a call, if reply asks for one.
func (p *params) supply(ctx context.Context, reply jsontext.Value, call toolCall) (again bool, err error) {
	var asked struct {
		Type     mcp.ResultType `json:"resultType"`
		State    jsontext.Value `json:"requestState"`
		Requests map[string]struct {
			Method mcp.MCPMethod  `json:"method"`
			Params jsontext.Value `json:"params"`
		} `json:"inputRequests"`
	}
	if err := jsonvalue.Unmarshal(reply, &asked); err != nil || asked.Type != mcp.ResultTypeInputRequired {
		return false, err
	}
	p.RequestState, p.InputResponses = asked.State, map[string]jsontext.Value{}
	for key, request := range asked.Requests {
		if request.Method != mcp.MethodElicitationCreate {
			return false, fmt.Errorf("it needs %s, which graph does not offer", request.Method)
		}
		p.InputResponses[key] = call.ask(ctx, request.Params)
	}
	return true, nil
}
