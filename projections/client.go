package projections

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/events/broker"
	"graph/projections/callindex"
	"graph/projections/catalogview"
	"graph/projections/shapecache"
)

// These bound the size of one reply.
const (
	callsPerPage  = 1000
	shapesPerPage = 100
)

// ErrNoSuchCall means that the log has no call with the given id.
var ErrNoSuchCall = errors.New("no such call")

// A Client asks the host's [Service]. Each answer covers every call that had returned before it was asked for.
type Client struct {
	conn *broker.Conn
	log  *events.Log
	// OnDamage, if set, is told whenever an answer comes from a damaged log.
	OnDamage func(Loss)
}

// NewClient reads whole payloads from log, and all else through conn.
func NewClient(conn *broker.Conn, log *events.Log) *Client {
	return &Client{conn: conn, log: log}
}

// Replay rebuilds every view from the first event.
func (c *Client) Replay(ctx context.Context) (Progress, error) {
	return replayMethod.Call(ctx, c.conn, none{})
}

// ShapeInfos names every shape, without its schema.
func (c *Client) ShapeInfos(ctx context.Context) ([]shapecache.Info, error) {
	return shapeInfosQuery.ask(ctx, c, none{})
}

// Shapes returns a shape for each ref, nil where there is none.
func (c *Client) Shapes(ctx context.Context, refs ...shapecache.Ref) ([]*shapecache.Observed, error) {
	var all []*shapecache.Observed
	for page := range slices.Chunk(refs, shapesPerPage) {
		found, err := shapesQuery.ask(ctx, c, page)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Definitions maps the selected tools to the revision of each that was recorded last.
func (c *Client) Definitions(ctx context.Context, selection catalogview.Selection) (map[string]catalogview.Revision, error) {
	return definitionsQuery.ask(ctx, c, selection)
}

// A Tool is a definition together with what its calls have shown.
type Tool struct {
	*catalog.Definition
	SeenCount int64
	// Observed is nil if the tool has never returned a result, or its shape was not asked for.
	Observed *shapecache.Observed
}

// BestSchema is the declared output schema, else the observed one, else nil.
func (t Tool) BestSchema() (schema jsontext.Value, declared bool) {
	if t.OutputSchema == nil && t.Observed != nil {
		return t.Observed.Schema, false
	}
	return t.OutputSchema, t.OutputSchema != nil
}

// Detail says how much [Client.Describe] fetches.
type Detail int

// The levels of detail.
const (
	CountsOnly Detail = iota
	WithShapes
)

// Describe joins definitions with their counts and shapes.
func (c *Client) Describe(ctx context.Context, definitions []*catalog.Definition, detail Detail) ([]Tool, error) {
	infos, err := c.ShapeInfos(ctx)
	if err != nil {
		return nil, err
	}
	seen := make(map[string]int64, len(infos))
	called := make(map[string]bool, len(infos))
	for _, info := range infos {
		seen[info.Key], called[info.Tool] = info.SeenCount, true
	}
	tools := make([]Tool, len(definitions))
	var refs []shapecache.Ref
	var owners []*Tool
	for i, definition := range definitions {
		tools[i].Definition = definition
		if called[definition.Name] {
			tools[i].SeenCount = seen[definition.ShapeKey()]
		}
		if detail == WithShapes && tools[i].SeenCount > 0 {
			refs, owners = append(refs, shapecache.Ref{Key: definition.ShapeKey()}), append(owners, &tools[i])
		}
	}
	observed, err := c.Shapes(ctx, refs...)
	for i, shape := range observed {
		owners[i].Observed = shape
	}
	return tools, err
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

// Call returns one call with its whole input and result.
func (c *Client) Call(ctx context.Context, id events.ID) (callindex.Call, error) {
	row, err := callQuery.ask(ctx, c, id)
	if err != nil {
		return callindex.Call{}, err
	}
	if row == nil {
		return callindex.Call{}, fmt.Errorf("%w: %s", ErrNoSuchCall, id)
	}
	return c.Whole(ctx, *row)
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
			call.Result = ending[0].Payload
		}
	}
	return call, nil
}
