package mcpclient

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/shapes/jsonvalue"
)

const declined = `{"action":"decline"}`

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

// elicit answers a request that doesn't say which call it is about. That is certain only while
// the server has a single call, and can't still be at work on one that somebody else gave up.
func (s *session) elicit(ctx context.Context, params jsontext.Value) jsontext.Value {
	var only *runningCall
	s.mu.Lock()
	if len(s.calls) == 1 {
		for _, only = range s.calls {
			break
		}
		for caller, at := range s.abandoned {
			if only != nil && caller != only.caller && time.Since(at) < s.endpoint.timeout() {
				only = nil
			}
		}
	}
	s.mu.Unlock()
	if only == nil {
		return jsontext.Value(declined)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(only.life, cancel)()
	return only.ask(ctx, params)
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
