package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// Run implements [executor.Runner]. It never sends a call again that may have run.
func (s Servers) Run(ctx context.Context, tool *catalog.Definition, call executor.Call, _ executor.Invoker) executor.Result {
	server := s[tool.Source]
	e, err := server.endpoint()
	if err != nil {
		return executor.Failed(server.explain(err))
	}
	timed, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(e.timeout(), func() { cancel(errAbandoned) })
	defer timeout.Stop()

	reply, err := server.pool.call(timed, e, toolCall{
		name: tool.MCP.Tool, arguments: call.Input, schema: tool.InputSchema,
		elicit: server.formsTo(call.Scope), caller: call.Scope.Origin.Connection,
		progress: func(progress executor.Progress) {
			timeout.Reset(e.timeout())
			if show := call.Scope.Person.Progress; show != nil {
				progress.Message = call.Scope.Secrets.Text(progress.Message)
				show(call, progress)
			}
		},
	})
	switch {
	case err == nil:
		return server.answered(reply)
	case ctx.Err() != nil:
		return executor.Cancelled(ctx)
	case timed.Err() != nil:
		result := executor.Failed(fmt.Errorf("%s: timed out after %ds with no answer or progress; timeout_secs sets the limit", server.name, e.TimeoutSecs))
		result.TimedOut = true
		return result
	default:
		return server.failed(tool, asFailure(err))
	}
}

func (s *Server) answered(raw jsontext.Value) executor.Result {
	value, err := jsonvalue.Parse(raw)
	var reply events.Reply
	if err == nil && value.Kind() != '{' {
		err = errors.New("it is not an object")
	} else if err == nil {
		reply, err = events.ParseReply(value)
	}
	if err != nil {
		return executor.Failed(s.explain(fmt.Errorf("its reply can't be read: %w", err)))
	}
	result := executor.Result{Status: events.StatusOK, Value: reply.Result(), Reply: value}
	if reply.IsError {
		result.Status = events.StatusError
	}
	return result
}

func (s *Server) failed(tool *catalog.Definition, f *failure) executor.Result {
	switch {
	case f.Code != 0:
		return executor.Result{Status: events.StatusError, Value: jsonvalue.MustMarshal(struct {
			Error string         `json:"error"`
			Code  int            `json:"code"`
			Data  jsontext.Value `json:"data,omitzero"`
		}{f.Message, f.Code, f.Data})}
	case f.Fate == fateLost && !tool.ReadOnly:
		f.Message += "; the call may have had its effect, and was not sent again"
		result := executor.Failed(s.explain(f))
		result.Status = events.StatusUnknown
		return result
	default:
		return executor.Failed(s.explain(f))
	}
}
