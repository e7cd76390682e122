// Package agent is the tool-calling loop, and what a model is told about the catalog.
package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/executor/model"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

const (
	// ResultBudget is for one tool's result, and roundBudget for all those of one reply.
	ResultBudget = 32 << 10
	roundBudget  = 128 << 10

	lastRoundNote = "No more tools can be called. Answer now from what you have, and say what is missing."
)

// ErrNoAnswer means that the model still wanted tools in its last round.
var ErrNoAnswer = errors.New("the model gave no answer")

// An Agent starts sessions. It is safe for concurrent use.
type Agent struct {
	Models  *model.Client
	Catalog *catalog.Catalog
	Queries *projections.Client
	Now     func() time.Time
}

// A Task says what a session is for.
type Task struct {
	// Parent is the call that the session runs in, and Invoker makes that call's children.
	Parent  executor.Call
	Invoker executor.Invoker
	Step    string

	Role, System string
	// Topic picks the tools to show first, where not all fit.
	Topic string
	// Grant narrows that of Parent for the calls that the model chooses. A plan that it allows may call what it needs.
	Grant executor.Grant
	// Describe has the tools described but not offered, for a model that writes about them.
	Describe bool
	// LastSchema is asked of the provider in the round that has no tools.
	LastSchema jsontext.Value
	Stream     bool
	Earlier    []model.Message
}

// A Called is one use of a tool.
type Called struct {
	Tool  string `json:"tool"`
	Round int    `json:"round"`
}

// A Session is one conversation with tools. It is for one goroutine.
type Session struct {
	// Rounds counts the model's replies.
	Rounds int
	Called []Called

	task         Task
	toolbox      *toolbox
	conversation *model.Conversation
	// withheld is set if the model has been shown stand-ins for secrets.
	withheld bool
}

// Start begins a session. Nothing is listed or asked until its first message.
func (a *Agent) Start(task Task) *Session {
	s := &Session{task: task, toolbox: &toolbox{Agent: a, task: task}, Called: []Called{}}
	s.withheld = strings.Contains(string(jsonvalue.MustMarshal(task.Earlier)), redact.Placeholder)
	s.conversation = &model.Conversation{
		Client: a.Models, Invoker: task.Invoker, Step: task.Step, Role: task.Role, System: task.System,
		Brief: s.toolbox.brief, Stream: task.Stream, Earlier: task.Earlier,
	}
	return s
}

// Converse says something, and runs the tools that the model asks for until it answers. The last of its rounds has no tools.
func (s *Session) Converse(ctx context.Context, message model.Message, rounds int) (answer string, err error) {
	for round := 1; ; round++ {
		turn := model.Turn{Message: message, NoTools: round >= rounds}
		if turn.NoTools {
			turn.OutputSchema = s.task.LastSchema
		}
		if turn.NoTools && round > 1 {
			turn.Message.Content = append(turn.Message.Content, model.Block{Text: lastRoundNote})
		}
		reply, err := s.conversation.Say(ctx, turn)
		if err != nil {
			return "", err
		}
		s.Rounds++
		switch calls := reply.Calls(); {
		case len(calls) == 0:
			return reply.Text(), nil
		case turn.NoTools:
			return "", fmt.Errorf("%w within %d rounds", ErrNoAnswer, rounds)
		default:
			if message, err = s.runAll(ctx, calls); err != nil {
				return "", err
			}
		}
	}
}

// runAll keeps to the model's order, since one call may count on another's effect.
func (s *Session) runAll(ctx context.Context, calls []*model.ToolCall) (model.Message, error) {
	results := model.Message{Role: model.User}
	for i, call := range calls {
		result, err := s.run(ctx, call, path.Join(s.task.Step, strconv.Itoa(s.Rounds), strconv.Itoa(i)))
		if err != nil {
			return results, err
		}
		if ctx.Err() != nil {
			return results, context.Cause(ctx)
		}
		if room := min(ResultBudget, roundBudget/len(calls)); len(result.Value) > room {
			result.Note = fmt.Sprintf("The whole result has %d bytes, of which %d can be shown; marks say what is left out. Narrow the call to see more.", len(result.Value), room)
			result.Value = model.FitJSON(result.Value, room)
		}
		results.Content = append(results.Content, model.Block{Result: &result})
	}
	return results, nil
}

// run leaves it to the executor to turn down an invented name or malformed arguments, so that those are on record too.
func (s *Session) run(ctx context.Context, wish *model.ToolCall, step string) (model.ToolResult, error) {
	refuse := func(reason string) (model.ToolResult, error) {
		return model.ToolResult{ID: wish.ID, IsError: true, Value: jsonvalue.MustMarshal(events.Failure{Error: reason})}, nil
	}
	name, input := unwrap(wish)
	call := executor.Call{Step: step, Input: input, Scope: executor.Scope{Grant: s.task.Grant}}
	switch {
	case name == findTool:
		call = s.toolbox.search(step, input)
	case s.task.Describe:
		return refuse("tools can't be called here; write the file that was asked for")
	case s.withheld && strings.Contains(string(input), redact.Placeholder):
		return refuse(redact.Placeholder + " stands for a secret that was not kept; fetch the value again, or ask for it")
	default:
		call.Tool = s.toolbox.Catalog.RealName(ctx, name)
		s.Called = append(s.Called, Called{Tool: call.Tool, Round: s.Rounds})
		if strings.HasPrefix(call.Tool, plan.Prefix) && s.task.Grant.Check(&catalog.Definition{Name: call.Tool}) == nil {
			call.Scope.Grant = nil // a person wrote its steps; the parent's grant still holds for them
		}
	}
	outcome, err := s.task.Invoker.Invoke(ctx, call)
	if err != nil {
		return model.ToolResult{}, err
	}
	result := model.ToolResult{ID: wish.ID, Value: outcome.Value, IsError: outcome.Status != events.StatusOK}
	if outcome.TimedOut || outcome.Status == events.StatusUnknown {
		result.Note = "The tool may have had its effect all the same."
	}
	return result, nil
}

// unwrap returns the tool and the input that a wish means. Malformed input is passed on as it came.
func unwrap(wish *model.ToolCall) (name string, input jsontext.Value) {
	if wish.Input == nil {
		return wish.Tool, jsontext.Value(wish.Malformed)
	}
	var inner struct {
		Name  string         `json:"name"`
		Input jsontext.Value `json:"input"`
	}
	if wish.Tool == callTool && jsonvalue.Unmarshal(wish.Input, &inner) == nil && inner.Name != "" {
		return inner.Name, inner.Input
	}
	return wish.Tool, wish.Input
}
