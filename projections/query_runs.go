package projections

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/projections/callindex"
)

// A Step is a control step of a run.
type Step struct {
	ID events.ID `json:"id"`
	events.Step
}

// addSteps reads the stretch of the log in which root ran. No view keeps
// steps: nothing else asks for them, and a tree reads most of that stretch anyway.
func (c *Client) addSteps(ctx context.Context, root callindex.Row, trees map[events.ID]*Tree) error {
	isRun := func(t *Tree) bool { return strings.HasPrefix(t.Tool, catalog.SourcePlan+catalog.Separator) }
	if !slices.ContainsFunc(slices.Collect(maps.Values(trees)), isRun) {
		return nil
	}
	extent, err := c.log.Extent(ctx)
	if err != nil {
		return err
	}
	through := extent.LastMessage
	if root.Ending != nil {
		through = root.Ending.Message
	}
	err = c.log.Read(ctx, events.Position{Message: root.Request.Message - 1}, through, func(message *events.Message) error {
		for _, record := range message.Records {
			if record.Kind == events.StepFinished && trees[record.Step.Call] != nil {
				run := trees[record.Step.Call]
				run.Steps = append(run.Steps, Step{ID: record.ID, Step: *record.Step})
			}
		}
		return nil
	})
	for _, run := range trees {
		slices.SortFunc(run.Steps, func(a, b Step) int { return a.ID.Compare(b.ID) })
		run.Steps = slices.CompactFunc(run.Steps, func(a, b Step) bool { return a.ID == b.ID }) // a resent append
	}
	return err
}

// A Recorded call is its two events and their payloads.
type Recorded struct {
	Request events.Event
	// Ending has no body, and Result is null, while the call is open.
	Ending        events.Event
	Input, Result jsontext.Value
}

// Status is where the call stands.
func (r *Recorded) Status() events.Status {
	if r.Ending.Ending == nil {
		return events.StatusRunning
	}
	return r.Ending.Ending.Status
}

func (b *batch) recorded(ctx context.Context, story callindex.Story) (*Recorded, error) {
	call, err := b.whole(ctx, story.Row())
	r := &Recorded{Input: call.Input, Result: call.Result}
	r.Request, _ = events.ParseEvent(story.Request().Leaf) // the fold has read both before
	if ending := story.Ending(); ending != nil {
		r.Ending, _ = events.ParseEvent(ending.Leaf)
	}
	return r, err
}

// Recorded returns one call.
func (c *Client) Recorded(ctx context.Context, id events.ID) (*Recorded, error) {
	row, err := c.Row(ctx, id)
	if err != nil {
		return nil, err
	}
	at := callindex.Point{Seq: row.Call.Seq}
	call, err := c.first(ctx, callindex.Filter{Since: at, Until: at, Internal: true})
	if call == nil && err == nil {
		err = ErrNoSuchCall
	}
	return call, err
}

// Successor returns the call that won the right to resume a run, or nil if none has asked.
func (c *Client) Successor(ctx context.Context, run events.ID) (*Recorded, error) {
	row, err := c.Row(ctx, run)
	if err != nil {
		return nil, err
	}
	return c.first(ctx, callindex.Filter{Resumes: run, Since: callindex.Point{Seq: row.Call.Seq}})
}

func (c *Client) first(ctx context.Context, filter callindex.Filter) (*Recorded, error) {
	stories, err := callsQuery.ask(ctx, c, callindex.Page{Filter: filter, Limit: 1, OldestFirst: true})
	if err != nil || len(stories) == 0 {
		return nil, err
	}
	return (&batch{log: c.log}).recorded(ctx, stories.Stories()[0])
}

// RecordedInside returns all that ran inside a call, at any depth, oldest first.
func (c *Client) RecordedInside(ctx context.Context, id events.ID) ([]*Recorded, error) {
	stories, err := insideQuery.ask(ctx, c, id)
	if err != nil {
		return nil, err
	}
	calls := make([]*Recorded, 0, len(stories))
	for page := range slices.Chunk(stories, callsPerPage) {
		payloads := c.loadPayloads(ctx, page)
		for _, story := range page {
			call, err := payloads.recorded(ctx, story)
			if err != nil {
				return nil, err
			}
			calls = append(calls, call)
		}
	}
	return calls, nil
}
