package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog/schema"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

const declined = `{"action":"decline"}`

// formsTo returns who takes the server's forms: an MCP client as they are, else a person as questions.
func (s *Server) formsTo(scope executor.Scope) func(context.Context, jsontext.Value) jsontext.Value {
	if scope.Person.Elicit != nil || scope.Person.Ask == nil || !s.pool.Elicits {
		return scope.Person.Elicit
	}
	return func(ctx context.Context, params jsontext.Value) jsontext.Value {
		form := struct {
			Message string         `json:"message"`
			Schema  jsontext.Value `json:"requestedSchema"`
		}{Schema: jsontext.Value(`{"type":"object"}`)}
		if jsonvalue.Unmarshal(params, &form) != nil {
			return nil
		}
		// The protocol wants the person to see who is asking.
		prompt := fmt.Sprintf("The server %q asks: %s", s.name, scope.Secrets.Text(form.Message))
		switch answer, err := scope.Person.Ask(ctx, executor.Question{Prompt: prompt, Schema: form.Schema}); {
		case errors.Is(err, executor.ErrDeclined):
			return jsontext.Value(declined)
		case err != nil:
			return jsontext.Value(`{"action":"cancel"}`)
		default:
			scope.Secrets.JSON(answer, schema.NewOutline(form.Schema).Secrets(answer)) // learns them, in case the result repeats one
			return slices.Concat([]byte(`{"action":"accept","content":`), answer, []byte("}"))
		}
	}
}

// ask puts a server's form to whoever made the call, and declines it if nobody can answer.
func (c toolCall) ask(ctx context.Context, params jsontext.Value) jsontext.Value {
	var asked struct {
		Mode string `json:"mode"`
	}
	if c.elicit != nil && jsonvalue.Unmarshal(params, &asked) == nil && (asked.Mode == "" || asked.Mode == mcp.ElicitationModeForm) {
		if answer, err := jsonvalue.Parse(c.elicit(ctx, params)); err == nil && answer.Kind() == '{' {
			return answer
		}
	}
	return jsontext.Value(declined)
}

// elicit declines a form unless it is certain whose it is.
func (s *session) elicit(ctx context.Context, params jsontext.Value) jsontext.Value {
	call := s.callAskedAbout(ctx)
	if call == nil {
		return jsontext.Value(declined)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(call.life, cancel)()
	return call.ask(ctx, params)
}

// callAskedAbout goes by the stream, since a form doesn't name its call. Only a POST's stream is
// proof: a server may take the GET that resumes it for the one on which it sends anybody's forms.
func (s *session) callAskedAbout(ctx context.Context) *runningCall {
	own, _ := ctx.Value(runningCallKey{}).(*runningCall)
	if trip := tripOf(ctx); own != nil && trip != nil && !trip.resumed.Load() {
		return own
	}
	if only := s.onlyCall(); own == nil || own == only {
		return only
	}
	return nil
}

// onlyCall is nil unless the server has a single call, and can't still be at work on one that somebody else gave up.
func (s *session) onlyCall() (only *runningCall) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) != 1 {
		return nil
	}
	for _, only = range s.calls {
		break
	}
	for caller, at := range s.abandoned {
		if caller != only.caller && time.Since(at) < s.endpoint.timeout() {
			return nil
		}
	}
	return only
}

// noteAbandoned needs the session's lock.
func (s *session) noteAbandoned(caller string) {
	for other, at := range s.abandoned {
		if time.Since(at) >= s.endpoint.timeout() {
			delete(s.abandoned, other)
		}
	}
	s.abandoned[caller] = time.Now()
}
