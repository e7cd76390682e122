package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/executor/model"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

// HistoryBudget is for a thread's earlier turns.
const HistoryBudget = 96 << 10

// earlier is the latest turns of a thread that fit, as the log has them: redacted.
func (a *Agent) earlier(ctx context.Context, thread *projections.Thread) (messages []model.Message, err error) {
	room := HistoryBudget
	for i, id := range slices.Backward(thread.Turns) {
		turn, err := a.transcript(ctx, id)
		if err != nil {
			return nil, err
		}
		if sizeOf(turn) > room {
			turn = abridged(turn, HistoryBudget/4)
		}
		if room -= sizeOf(turn); room < 0 {
			note := model.Says(fmt.Sprintf("[The first %d turns of this conversation are left out.]", i+1))
			return slices.Insert(messages, 0, note), nil
		}
		messages = append(turn, messages...)
	}
	return messages, nil
}

func sizeOf(messages []model.Message) (size int) {
	for _, message := range messages {
		size += message.Size()
	}
	return size
}

// abridged is a turn's question and its last words.
func abridged(turn []model.Message, room int) []model.Message {
	answer := "[This turn's tool calls are left out.]\n"
	if last := turn[len(turn)-1]; last.Role == model.Assistant {
		answer += model.FitText(last.Text(), room)
	}
	return []model.Message{model.Says(model.FitText(turn[0].Text(), room)), {Role: model.Assistant, Content: []model.Block{{Text: answer}}}}
}

// transcript joins the requests of one turn. Reasoning is left out: providers want it back only within its turn, and refuse it once redacted.
func (a *Agent) transcript(ctx context.Context, turn events.ID) (messages []model.Message, err error) {
	requests := callindex.Filter{Parent: turn, Tool: usage.RequestTool, Internal: true}
	for call, err := range a.Queries.WholeCalls(ctx, projections.Search{Page: callindex.Page{Filter: requests, OldestFirst: true}}) {
		if err != nil {
			return nil, err
		}
		var request model.Request
		var reply model.Reply
		if !call.Internal || jsonvalue.Unmarshal(call.Input, &request) != nil {
			continue
		}
		messages = append(messages, request.Messages...)
		if call.Status == events.StatusOK && jsonvalue.Unmarshal(call.Result, &reply) == nil {
			content := slices.DeleteFunc(reply.Content, func(block model.Block) bool { return block.Reasoning != nil })
			messages = append(messages, model.Message{Role: model.Assistant, Content: content})
		}
	}
	return closed(messages), nil
}

// closed answers the calls that an interrupted turn left open, without which no provider would take it.
func closed(messages []model.Message) []model.Message {
	if len(messages) == 0 {
		return nil
	}
	results := model.Message{Role: model.User}
	for _, call := range messages[len(messages)-1].Calls() {
		results.Content = append(results.Content, model.Block{Result: &model.ToolResult{
			ID: call.ID, IsError: true, Value: jsontext.Value(`{"error":"the turn ended here; the tool may or may not have run"}`),
		}})
	}
	if len(results.Content) == 0 {
		return messages
	}
	return append(messages, results)
}
