package projections

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/projections/callindex"
)

const (
	// Reading the log in order beats fetching for a run of this many events, no further apart than this.
	minRun, maxStride = 64, 128
	// heldBytes bounds the payloads that one batch holds.
	heldBytes = 16 << 20
)

var errBatchFull = errors.New("the batch is full")

// A batch is some calls, and those of their payloads that were cheap to read in one pass. The rest are fetched one by one.
type batch struct {
	log     *events.Log
	stories []callindex.Story
	held    map[events.Location]jsontext.Value
	size    int
	// onLoss, if set, is told of a lost payload, which is then no error.
	onLoss func(Loss)
}

func (c *Client) loadPayloads(ctx context.Context, stories []callindex.Story) *batch {
	b := &batch{log: c.log, stories: stories, held: make(map[events.Location]jsontext.Value, len(stories))}
	var wanted []*callindex.Part
	for _, story := range stories {
		if story.Request().Cut {
			wanted = append(wanted, story.Request())
		}
		if ending := story.Ending(); ending != nil {
			wanted = append(wanted, ending)
		}
	}
	slices.SortFunc(wanted, func(a, b *callindex.Part) int { return cmp.Compare(a.Seq, b.Seq) })
	for len(wanted) > 0 {
		run := 1
		for run < len(wanted) && wanted[run].Seq-wanted[run-1].Seq <= maxStride {
			run++
		}
		if run >= minRun && b.hold(ctx, wanted[:run]) != nil {
			break // a fetch reports the trouble, if it concerns one of these calls
		}
		wanted = wanted[run:]
	}
	return b
}

func (b *batch) hold(ctx context.Context, run []*callindex.Part) error {
	locations := make([]events.Location, len(run))
	for i, part := range run {
		locations[i] = part.Location
	}
	return b.log.ReadAt(ctx, locations, func(record *events.Record) error {
		if record.Unreadable == nil && record.CheckPayload() == nil {
			value := shown(record).Clone()
			b.held[record.Location], b.size = value, b.size+len(value)
		}
		if b.size > heldBytes {
			return errBatchFull
		}
		return nil
	})
}

// shown is a request's input or an ending's result.
func shown(record *events.Record) jsontext.Value {
	switch {
	case record.Payload == nil:
		return jsontext.Value("null")
	case record.Kind == events.CallEnded:
		return record.Result()
	default:
		return record.Payload
	}
}

func (b *batch) payload(ctx context.Context, at events.Location) (jsontext.Value, error) {
	if value, ok := b.held[at]; ok {
		return value, nil
	}
	records, err := b.log.Fetch(ctx, at)
	if err != nil {
		return nil, err
	}
	return shown(&records[0]), nil
}

func (b *batch) whole(ctx context.Context, row callindex.Row) (callindex.Call, error) {
	call := row.Call
	call.Result = jsontext.Value("null")
	var err error
	if call.InputTruncated {
		call.InputTruncated = false
		call.Input, err = b.part(ctx, &call, "input", row.Request)
	}
	if row.Ending != nil && err == nil {
		call.Result, err = b.part(ctx, &call, "result", *row.Ending)
	}
	if err != nil {
		return callindex.Call{}, err
	}
	return call, nil
}

// part reads the input or the result of call. One that a scan goes on without is nil, and noted in call.
func (b *batch) part(ctx context.Context, call *callindex.Call, name string, at events.Location) (jsontext.Value, error) {
	value, err := b.payload(ctx, at)
	if err != nil {
		call.Lost = append(call.Lost, name)
		err = b.unlessPassable(fmt.Errorf("read the %s of call %s: %w", name, call.ID, err))
	}
	return value, err
}

// unlessPassable returns err, unless it is a loss that the batch's reader would rather be told of.
func (b *batch) unlessPassable(err error) error {
	if b.onLoss == nil || !errors.Is(err, events.ErrDamaged) {
		return err
	}
	b.onLoss(Loss{Kind: events.LostPayload, Reason: err.Error()})
	return nil
}

// holds reports whether a call's input or result has what grep looks for. A nil grep finds every call.
func (b *batch) holds(ctx context.Context, story callindex.Story, grep *callindex.Grep) (bool, error) {
	request := story.Request()
	if grep == nil || !request.Cut && grep.In(request.Preview) {
		return true, nil
	}
	for _, part := range story {
		if !part.Cut && !part.Ends {
			continue
		}
		value, err := b.payload(ctx, part.Location)
		if err != nil {
			if err := b.unlessPassable(fmt.Errorf("search call %s: %w", story.Row().Call.ID, err)); err != nil {
				return false, err
			}
		} else if grep.In(value) {
			return true, nil
		}
	}
	return false, nil
}
