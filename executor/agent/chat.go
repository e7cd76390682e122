package agent

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"

	"graph/catalog/config"
	"graph/events"
	"graph/executor"
	"graph/executor/model"
	"graph/projections"
)

// PipedBudget is for what is piped in beside a message.
const PipedBudget = 128 << 10

//go:embed prompts/chat.md
var chatPrompt string

// An Answer ends a turn of a thread.
type Answer struct {
	Content       string `json:"content"`
	ToolCallsMade int    `json:"tool_calls_made"`
	// Thread and Turn are set even if the turn fails, once it is on record.
	Thread events.ID `json:"-"`
	Turn   events.ID `json:"-"`
}

// A Turn is what a person says next.
type Turn struct {
	Thread  *projections.Thread // nil starts one
	Message string
	Piped   string   // context for the message
	Tools   []string // globs; none for all
}

// Chat adds a turn to a thread.
func (a *Agent) Chat(ctx context.Context, invoker executor.Invoker, scope executor.Scope, next Turn) (answer Answer, err error) {
	thread, message := next.Thread, next.Message
	if err := a.Models.Check(config.RoleChat); err != nil {
		return answer, err
	}
	input := projections.TurnInput{Message: message, Context: model.FitText(next.Piped, PipedBudget)}
	task := Task{
		Role: config.RoleChat, Topic: message, Stream: true,
		System: model.FitText(cmp.Or(a.Models.Config.Prompts.Chat, chatPrompt), model.SystemBudget),
	}
	if len(next.Tools) > 0 {
		task.Grant = executor.Grant{{Tools: next.Tools}}
	}
	said := model.Says(model.FitText(message, PipedBudget))
	if input.Context != "" {
		said = model.Says("<piped_input>\n" + input.Context + "\n</piped_input>\n\n" + said.Text())
	}
	if thread != nil {
		input.Thread, task.Topic = thread.ID, message+" "+thread.Title
		if task.Earlier, err = a.earlier(ctx, thread); err != nil {
			return answer, err
		}
	}
	call := model.Internal(projections.TurnTool, "", input, func(ctx context.Context, turn executor.Call, children executor.Invoker) executor.Result {
		task.Parent, task.Invoker = turn, children
		s := a.Start(task)
		content, err := s.Converse(ctx, said, a.Models.Config.MaxAgentIterations)
		if errors.Is(err, ErrNoAnswer) {
			err = fmt.Errorf("%w; raise max_agent_iterations under [settings], or ask for less", err)
		}
		return model.Result(ctx, Answer{Content: content, ToolCallsMade: len(s.Called)}, err)
	})
	call.Scope, call.Internal.Tool.ReadOnly = scope, false
	outcome, err := model.Invoke(ctx, invoker, call, &answer)
	answer.Turn, answer.Thread = outcome.ID, cmp.Or(input.Thread, outcome.ID)
	return answer, err
}
