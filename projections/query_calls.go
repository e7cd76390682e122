package projections

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/projections/callindex"
)

// callsPerPage bounds the size of one reply.
const callsPerPage = 1000

// ErrNoSuchCall means that the log has no call with the given id.
var ErrNoSuchCall = errors.New("no such call")

var (
	callsQuery = query[callindex.Page, []callindex.Row]{"graph.query.call.list",
		func(v *Views, page callindex.Page) ([]callindex.Row, error) {
			page.Limit = min(page.Limit, callsPerPage)
			return v.Calls.List(page)
		}}

	callQuery = query[events.ID, *callindex.Row]{"graph.query.call.find",
		func(v *Views, id events.ID) (*callindex.Row, error) {
			number, found, err := v.Ledger.Number(id)
			if !found {
				return nil, err
			}
			row, err := v.Calls.Call(number)
			return &row, err
		}}
)

func callQueries() []served {
	return []served{callsQuery, callQuery}
}

// Calls yields the rows of a listing, page by page. A Limit of 0 yields all.
func (c *Client) Calls(ctx context.Context, page callindex.Page) iter.Seq2[callindex.Row, error] {
	return func(yield func(callindex.Row, error) bool) {
		for next, wanted := page, page.Limit; ; {
			next.Limit = callsPerPage
			if page.Limit > 0 {
				next.Limit = min(wanted, callsPerPage)
			}
			rows, err := callsQuery.ask(ctx, c, next)
			if err != nil {
				yield(callindex.Row{}, err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
				next.After = row.Call.Seq
			}
			if wanted -= len(rows); len(rows) < next.Limit || wanted == 0 {
				return
			}
		}
	}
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
	call := row.Call
	call.Result = jsontext.Value("null")
	if call.InputTruncated {
		request, err := c.log.Fetch(ctx, row.Request)
		if err != nil {
			return callindex.Call{}, fmt.Errorf("read the input of call %s: %w", call.ID, err)
		}
		call.Input, call.InputTruncated = request[0].Payload, false
	}
	if row.Ending != nil {
		ending, err := c.log.Fetch(ctx, *row.Ending)
		if err != nil {
			return callindex.Call{}, fmt.Errorf("read the result of call %s: %w", call.ID, err)
		}
		if ending[0].Payload != nil {
			call.Result = ending[0].Result()
		}
	}
	return call, nil
}
