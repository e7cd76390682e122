package projections

import (
	"cmp"
	"context"
	"slices"
	"time"

	"graph/events"
	"graph/projections/callindex"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

// TurnTool is the name under which one message to the agent is recorded, with all that followed inside it.
const TurnTool = "chat_turn"

// A TurnInput is the input of a turn. Thread comes first, so that the preview in the call index has it.
type TurnInput struct {
	// Thread is the id of the thread's first turn, and is left out in that one.
	Thread  events.ID `json:"thread,omitzero"`
	Message string    `json:"message"`
	Context string    `json:"context,omitzero"` // what was piped in
}

// A Thread is the turns of one conversation.
type Thread struct {
	ID        events.ID `json:"id"`
	Title     string    `json:"title"` // the start of its first message
	Project   string    `json:"project"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	TurnCount int       `json:"turn_count"`
	// Turns are the ids of its calls, oldest first.
	Turns []events.ID `json:"-"`

	lastSeq uint64
}

// Threads folds a project's turns into threads, the one that was added to last first.
func (c *Client) Threads(ctx context.Context, project string) ([]*Thread, error) {
	var threads []*Thread
	byID := map[events.ID]*Thread{}
	turns := callindex.Page{Filter: callindex.Filter{Tool: TurnTool, Project: project, Internal: true}, OldestFirst: true}
	for row, err := range c.Calls(ctx, turns) {
		if err != nil {
			return nil, err
		}
		var input TurnInput
		if !row.Call.Internal || jsonvalue.Unmarshal(row.Call.Input, &input) != nil {
			continue
		}
		id := cmp.Or(input.Thread, row.Call.ID)
		thread := byID[id]
		if thread == nil {
			thread = &Thread{ID: id, Title: titleOf(input.Message), Project: project, CreatedAt: row.Call.RequestedAt}
			byID[id], threads = thread, append(threads, thread)
		}
		thread.Turns = append(thread.Turns, row.Call.ID)
		thread.TurnCount, thread.UpdatedAt, thread.lastSeq = len(thread.Turns), row.Call.RequestedAt, row.Call.Seq
	}
	slices.SortFunc(threads, func(a, b *Thread) int { return cmp.Compare(b.lastSeq, a.lastSeq) })
	return threads, nil
}

func titleOf(message string) string {
	const maxCharacters = 80
	if characters := []rune(message); len(characters) > maxCharacters {
		return string(characters[:maxCharacters]) + "…"
	}
	return message
}

// A Turn is a message and what came of it.
type Turn struct {
	Call      events.ID        `json:"call"`
	At        time.Time        `json:"at"`
	Status    events.Status    `json:"status"`
	Message   string           `json:"message"`
	Context   string           `json:"context,omitzero"`
	ToolCalls []callindex.Call `json:"tool_calls"` // as a listing has them
	Content   string           `json:"content"`
	Error     string           `json:"error,omitzero"`
	Usage     usage.Total      `json:"usage"`
}

// Turns reads a thread whole.
func (c *Client) Turns(ctx context.Context, thread *Thread) ([]Turn, error) {
	turns := make([]Turn, len(thread.Turns))
	for i, id := range thread.Turns {
		call, err := c.Call(ctx, id)
		if err != nil {
			return nil, err
		}
		turn := &turns[i]
		_ = jsonvalue.Unmarshal(call.Input, turn)  // gives Message and Context
		_ = jsonvalue.Unmarshal(call.Result, turn) // gives Content or Error, once the turn has ended
		turn.Call, turn.At, turn.Status = id, call.RequestedAt, call.Status
		for row, err := range c.Calls(ctx, callindex.Page{Filter: callindex.Filter{Parent: id, Since: callindex.Point{Seq: call.Seq}}, OldestFirst: true}) {
			if err != nil {
				return nil, err
			}
			turn.ToolCalls = append(turn.ToolCalls, row.Call)
		}
		if turn.Usage, err = c.Usage(ctx, id); err != nil {
			return nil, err
		}
	}
	return turns, nil
}
