package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

// briefingTool is the name under which a [Briefing] is recorded, inside the first request that sends it.
const briefingTool = "briefing"

// A Briefing is the part of a prompt that comes from the world and not from the caller: the tools, their shapes, the date.
// It is gathered only when a model is really asked, so a replay starts no server and doesn't differ by it.
type Briefing struct {
	System string `json:"system,omitzero"`
	Tools  []Tool `json:"tools,omitempty"`
	// Secrets gives JSON Pointers to the parts of a call that must stay off the disk.
	Secrets func(*ToolCall) []string `json:"-"`
}

// A Request is the recorded input of a request. It has only what the one that it continues lacks, so that the log grows no faster than the conversation.
type Request struct {
	Role string `json:"role"`
	// Continues is the step of the request whose system prompt, messages and reply come before Messages.
	Continues string `json:"continues,omitzero"`
	System    string `json:"system,omitzero"`
	// Earlier is how many messages from the thread's earlier turns come first.
	Earlier  int       `json:"earlier_messages,omitzero"`
	Messages []Message `json:"messages"`
	// Dropped is how many of the oldest tool results were replaced by a note, to stay within the budget.
	Dropped      int            `json:"dropped_results,omitzero"`
	NoTools      bool           `json:"no_tools,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
}

// A Conversation is a series of requests to one role, each of which builds on the last. It is for one goroutine.
type Conversation struct {
	Client *Client
	// Invoker makes the requests, under the step keys Step/Role/1, Step/Role/2 and so on.
	Invoker executor.Invoker
	Step    string
	Role    string
	System  string
	Brief   func(context.Context) (Briefing, error) // may be nil
	// Stream shows the replies' text to the person as it comes.
	Stream bool
	// Earlier are messages that the log already has.
	Earlier []Message

	messages []Message
	briefing *Briefing
	requests int
	dropped  int
	// sent is what the last real request had besides its messages, and unchanged is its [prompt.Unchanged].
	sent      *setting
	unchanged int
}

// A setting is all in which a request can differ from the one before, other than by more messages.
type setting struct{ tools, dropped int }

// A Turn is the next thing to say, and the form that the reply must take.
type Turn struct {
	Message      Message
	NoTools      bool
	OutputSchema jsontext.Value
}

// Internal is a call of something that no catalog lists, and that is safe to repeat.
func Internal(tool, step string, input any, run func(context.Context, executor.Call, executor.Invoker) executor.Result) executor.Call {
	definition := &catalog.Definition{Name: tool, ReadOnly: true, CallerShaped: true}
	return executor.Call{Tool: tool, Step: step, Input: jsonvalue.MustMarshal(input), Internal: &executor.Internal{Tool: definition, Runner: runner(run)}}
}

type runner func(context.Context, executor.Call, executor.Invoker) executor.Result

func (r runner) Run(ctx context.Context, _ *catalog.Definition, call executor.Call, children executor.Invoker) executor.Result {
	return r(ctx, call, children)
}

// Result is the result of a runner that has got value, or else err.
func Result(ctx context.Context, value any, err error) executor.Result {
	switch {
	case err != nil && ctx.Err() != nil:
		return executor.Cancelled(ctx)
	case err != nil:
		return executor.Failed(err)
	default:
		return executor.OK(jsonvalue.MustMarshal(value))
	}
}

// Invoke makes a call and decodes its result into v. A call that doesn't end ok is an error.
func Invoke(ctx context.Context, invoker executor.Invoker, call executor.Call, v any) (executor.Outcome, error) {
	outcome, err := invoker.Invoke(ctx, call)
	if err != nil {
		return outcome, err
	}
	if outcome.Status != events.StatusOK {
		var failure events.Failure
		_ = jsonvalue.Unmarshal(outcome.Value, &failure) // the status says enough
		return outcome, errors.New(cmp.Or(failure.Error, call.Tool+" ended as "+string(outcome.Status)))
	}
	return outcome, jsonvalue.Unmarshal(outcome.Value, v)
}

func (c *Conversation) key() string {
	return path.Join(c.Step, c.Role, strconv.Itoa(c.requests))
}

// Say sends the next message, and returns the model's whole reply.
func (c *Conversation) Say(ctx context.Context, turn Turn) (Message, error) {
	message := fitMessage(turn.Message)
	c.messages = append(c.messages, message)
	if err := c.makeRoom(); err != nil {
		return Message{}, err
	}
	input := Request{Role: c.Role, Messages: []Message{message}, Earlier: len(c.Earlier), Dropped: c.dropped, NoTools: turn.NoTools, OutputSchema: turn.OutputSchema}
	if c.requests == 0 {
		input.System = c.System
	} else {
		input.Continues = c.key()
	}
	c.requests++
	var reply Reply
	send := func(ctx context.Context, call executor.Call, children executor.Invoker) executor.Result {
		return c.send(ctx, turn, call, children)
	}
	if _, err := Invoke(ctx, c.Invoker, Internal(usage.RequestTool, c.key(), input, send), &reply); err != nil {
		return Message{}, err
	}
	c.messages = append(c.messages, Message{Role: Assistant, Content: reply.Content})
	return c.messages[len(c.messages)-1], nil
}

func (c *Conversation) send(ctx context.Context, turn Turn, call executor.Call, children executor.Invoker) executor.Result {
	if err := c.Client.Check(c.Role); err != nil {
		return executor.Failed(err)
	}
	briefing, err := c.brief(ctx, children)
	if err != nil {
		return Result(ctx, nil, err)
	}
	p := &prompt{System: strings.TrimSpace(c.System + "\n\n" + briefing.System), Messages: slices.Concat(c.Earlier, c.messages), OutputSchema: turn.OutputSchema}
	if !turn.NoTools {
		p.Tools = briefing.Tools
	}
	if now := (setting{len(p.Tools), c.dropped}); c.sent == nil || *c.sent != now { // after a resume, too, since the briefing is new
		c.sent, c.unchanged = &now, len(p.Messages)
	}
	p.Unchanged = c.unchanged
	return (&request{client: c.Client, prompt: p, stream: c.Stream, secrets: briefing.Secrets}).run(ctx, c.Role, call)
}

func (c *Conversation) brief(ctx context.Context, children executor.Invoker) (Briefing, error) {
	if c.Brief == nil {
		return Briefing{}, nil
	}
	if c.briefing == nil {
		var briefing Briefing
		gather := func(ctx context.Context, _ executor.Call, _ executor.Invoker) executor.Result {
			var err error
			briefing, err = c.Brief(ctx)
			return Result(ctx, briefing, err)
		}
		if _, err := Invoke(ctx, children, Internal(briefingTool, briefingTool, struct{}{}, gather), &struct{}{}); err != nil {
			return briefing, err
		}
		c.briefing = &briefing
	}
	return *c.briefing, nil
}

func fitMessage(message Message) Message {
	message.Content = slices.Clone(message.Content)
	for i, block := range message.Content {
		if len(block.Text) > MessageBudget {
			slog.Warn("a prompt is over its budget, so its middle is left out", "bytes", len(block.Text), "budget", MessageBudget)
			message.Content[i].Text = FitText(block.Text, MessageBudget)
		}
	}
	return message
}

// makeRoom drops the oldest tool results until the conversation fits its budget.
func (c *Conversation) makeRoom() error {
	const note = "This result was dropped to make room. Call the tool again if it is needed and safe to repeat."
	all := slices.Concat(c.Earlier, c.messages)
	size := 0
	for _, message := range all {
		size += message.Size()
	}
	for _, message := range all[:len(all)-1] {
		for _, block := range message.Content {
			if r := block.Result; r != nil && size > ConversationBudget && len(r.text()) > 2*len(note) {
				size -= len(r.text())
				r.Value, r.Note = leftOut(len(r.Value), "bytes"), note
				size += len(r.text())
				c.dropped++
			}
		}
	}
	if size > ConversationBudget {
		return fmt.Errorf("the conversation has outgrown its budget of %d KiB; ask for less at a time", ConversationBudget>>10)
	}
	return nil
}
