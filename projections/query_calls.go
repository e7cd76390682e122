package projections

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"

	"graph/events"
	"graph/projections/callindex"
)

// callsPerPage bounds the size of one reply.
const callsPerPage = 4000

// ErrNoSuchCall means that the log has no call with the given id.
var ErrNoSuchCall = errors.New("no such call")

var (
	callsQuery = query[callindex.Page, callindex.Packed]{"graph.query.call.list",
		func(v *Views, page callindex.Page) (callindex.Packed, error) {
			if page.Limit = min(page.Limit, callsPerPage); page.After > 0 && page.Limit == callsPerPage {
				// A search reads the log behind each page. nats-server keeps the 8 MB block at which such a read stops
				// until some collections have passed, and the more it keeps, the rarer those would become.
				go runtime.GC()
			}
			return v.Calls.List(page)
		}}

	callQuery = query[events.ID, *callindex.Row]{"graph.query.call.find", (*Views).row}

	insideQuery = query[events.ID, []callindex.Story]{"graph.query.call.inside",
		func(v *Views, id events.ID) ([]callindex.Story, error) {
			root, err := v.row(id)
			if root == nil || err != nil {
				return nil, err
			}
			return v.Calls.Inside(*root)
		}}

	statsQuery = query[callindex.Survey, callindex.Stats]{"graph.query.call.stats",
		func(v *Views, survey callindex.Survey) (callindex.Stats, error) { return v.Calls.Stats(survey) }}
)

func callQueries() []served {
	return []served{callsQuery, callQuery, insideQuery, statsQuery, followFromQuery, pickQuery, breaksQuery}
}

// row returns nil if there is no such call.
func (v *Views) row(id events.ID) (*callindex.Row, error) {
	number, found, err := v.Ledger.Number(id)
	if !found {
		return nil, err
	}
	row, err := v.Calls.Call(number)
	return &row, err
}

// Calls yields the rows of a listing, page by page. A Limit of 0 yields all.
func (c *Client) Calls(ctx context.Context, page callindex.Page) iter.Seq2[callindex.Row, error] {
	return func(yield func(callindex.Row, error) bool) {
		for story, err := range c.search(ctx, Search{Page: page}) {
			if !yield(story.Row(), err) {
				return
			}
		}
	}
}

// pages yields a listing, which is never an empty page.
func (c *Client) pages(ctx context.Context, page callindex.Page) iter.Seq2[[]callindex.Story, error] {
	return func(yield func([]callindex.Story, error) bool) {
		for next, wanted := page, page.Limit; ; {
			next.Limit = callsPerPage
			if page.Limit > 0 {
				next.Limit = min(wanted, callsPerPage)
			}
			packed, err := callsQuery.ask(ctx, c, next)
			stories := packed.Stories()
			if err == nil && len(stories) == 0 || !yield(stories, err) || err != nil {
				return
			}
			if wanted -= len(stories); len(stories) < next.Limit || wanted == 0 {
				return
			}
			next.After = stories[len(stories)-1].Request().Seq
		}
	}
}

// Stats sums up calls by tool and over time.
func (c *Client) Stats(ctx context.Context, survey callindex.Survey) (callindex.Stats, error) {
	return statsQuery.ask(ctx, c, survey)
}

// A Tree is a call with all that ran inside it.
type Tree struct {
	callindex.Call
	Children []*Tree `json:"children"`
	// Steps are the control steps of a plan's run that have finished, in the order in which they started.
	Steps []Step `json:"steps,omitempty"`
}

// Tree returns a whole call, and the whole calls inside it in the order of their requests.
func (c *Client) Tree(ctx context.Context, id events.ID) (*Tree, error) {
	return c.tree(ctx, id, func(stories []callindex.Story) rowReader { return c.loadPayloads(ctx, stories).whole })
}

// Outline is [Client.Tree] with the calls as a listing has them.
func (c *Client) Outline(ctx context.Context, id events.ID) (*Tree, error) {
	return c.tree(ctx, id, func([]callindex.Story) rowReader {
		return func(_ context.Context, row callindex.Row) (callindex.Call, error) { return row.Call, nil }
	})
}

type rowReader func(context.Context, callindex.Row) (callindex.Call, error)

func (c *Client) tree(ctx context.Context, id events.ID, reader func([]callindex.Story) rowReader) (*Tree, error) {
	row, err := c.Row(ctx, id)
	if err != nil {
		return nil, err
	}
	stories, err := insideQuery.ask(ctx, c, id)
	if err != nil {
		return nil, err
	}
	read := reader(stories)
	call, err := read(ctx, row)
	if err != nil {
		return nil, err
	}
	trees := map[events.ID]*Tree{id: {Call: call}}
	for _, story := range stories {
		child, err := read(ctx, story.Row())
		if err != nil {
			return nil, err
		}
		trees[child.ID] = &Tree{Call: child}
		trees[*child.Parent].Children = append(trees[*child.Parent].Children, trees[child.ID])
	}
	return trees[id], c.addSteps(ctx, row, trees)
}

// Row returns one call as a listing has it.
func (c *Client) Row(ctx context.Context, id events.ID) (callindex.Row, error) {
	row, err := callQuery.ask(ctx, c, id)
	if err != nil {
		return callindex.Row{}, err
	}
	if row == nil {
		return callindex.Row{}, fmt.Errorf("%w: %s", ErrNoSuchCall, id)
	}
	return *row, nil
}

// Call returns one call with its whole input and result.
func (c *Client) Call(ctx context.Context, id events.ID) (callindex.Call, error) {
	row, err := c.Row(ctx, id)
	if err != nil {
		return callindex.Call{}, err
	}
	return c.Whole(ctx, row)
}

// Whole reads from the log what a listing leaves out.
func (c *Client) Whole(ctx context.Context, row callindex.Row) (callindex.Call, error) {
	return (&batch{log: c.log}).whole(ctx, row)
}
