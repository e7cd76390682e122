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
	from, through := events.Position{Message: run[0].Location.Message - 1}, run[len(run)-1].Location.Message
	return b.log.Read(ctx, from, through, func(message *events.Message) error {
		for ; len(run) > 0 && run[0].Location.Message == message.End.Message; run = run[1:] {
			if at := run[0].Location; at.Line < len(message.Records) && message.Records[at.Line].Intact() {
				b.held[at] = shown(&message.Records[at.Line]).Clone()
				b.size += len(b.held[at])
			}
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

func (b *batch) whole(ctx context.Context, row callindex.Row) (_ callindex.Call, err error) {
	call := row.Call
	call.Result = jsontext.Value("null")
	if call.InputTruncated {
		if call.Input, err = b.payload(ctx, row.Request); err != nil {
			return callindex.Call{}, fmt.Errorf("read the input of call %s: %w", call.ID, err)
		}
		call.InputTruncated = false
	}
	if row.Ending != nil {
		if call.Result, err = b.payload(ctx, *row.Ending); err != nil {
			return callindex.Call{}, fmt.Errorf("read the result of call %s: %w", call.ID, err)
		}
	}
	return call, nil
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
			return false, fmt.Errorf("search call %s: %w", story.Row().Call.ID, err)
		}
		if grep.In(value) {
			return true, nil
		}
	}
	return false, nil
}
