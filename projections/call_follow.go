package projections

import (
	"context"
	"errors"
	"slices"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/projections/callindex"
)

// slowCall is how long a follower waits for a call's ending before it shows the call as open.
const slowCall = 500 * time.Millisecond

type pick struct {
	Calls  []events.ID      `json:"calls"`
	Filter callindex.Filter `json:"filter"`
}

var (
	followFromQuery = query[none, events.Position]{"graph.query.call.position",
		func(v *Views, _ none) (events.Position, error) { return v.Position, nil }}

	// pickQuery leaves out the ids that are of no call, or of one that the filter rules out.
	pickQuery = query[pick, map[events.ID]callindex.Story]{"graph.query.call.pick",
		func(v *Views, p pick) (map[events.ID]callindex.Story, error) {
			var ids []events.ID
			var numbers []uint64
			for _, id := range p.Calls {
				if number, found, err := v.Ledger.Number(id); err != nil {
					return nil, err
				} else if found {
					ids, numbers = append(ids, id), append(numbers, number)
				}
			}
			stories, err := v.Calls.Pick(numbers, p.Filter)
			picked := map[events.ID]callindex.Story{}
			for i, story := range stories {
				if story != nil {
					picked[ids[i]] = story
				}
			}
			return picked, err
		}}
)

// A notice says that the log has an event of a call. Only the index knows whether it counts.
type notice struct {
	call     events.ID
	location events.Location
	ending   bool
	due      time.Time
}

// Follow shows the latest search.Limit calls, oldest first, and then each call
// when it ends, until ctx does. One that is slow to end is also shown once
// while it is queued, and once while it runs. search.Filter.Until is ignored.
func (c *Client) Follow(ctx context.Context, search Search, show func([]callindex.Call) error) error {
	from, err := followFromQuery.ask(ctx, c, none{})
	if err != nil {
		return err
	}
	if err := c.showBacklog(ctx, search, from, show); err != nil {
		return err
	}
	search.Filter.Until = callindex.Point{}
	ctx, cancel := context.WithCancelCause(ctx)
	notices, stopped := make(chan notice, callsPerPage), make(chan struct{})
	go func() {
		defer close(stopped)
		cancel(c.watchCalls(ctx, from, notices))
	}()
	defer func() { cancel(nil); <-stopped }()
	for queue := (noticeQueue{arriving: notices}); ; {
		due, err := queue.next(ctx)
		if err != nil {
			return err
		}
		calls, err := c.confirm(ctx, search, due)
		if err == nil && len(calls) > 0 {
			err = show(calls)
		}
		if err != nil {
			return err
		}
	}
}

// showBacklog leaves the endings after from to those who follow the log from there.
func (c *Client) showBacklog(ctx context.Context, search Search, from events.Position, show func([]callindex.Call) error) error {
	if from.Seq == 0 {
		return nil
	}
	search.Filter.Until, search.OldestFirst = callindex.Point{Seq: from.Seq}, search.Limit == 0
	var calls []callindex.Call
	for story, err := range c.search(ctx, search) {
		if err != nil {
			return err
		}
		if story.Latest().Seq <= from.Seq {
			calls = append(calls, story.Row().Call)
		}
		if search.OldestFirst && len(calls) == callsPerPage {
			if err := show(calls); err != nil {
				return err
			}
			calls = nil
		}
	}
	if !search.OldestFirst {
		slices.Reverse(calls)
	}
	return show(calls)
}

func (c *Client) watchCalls(ctx context.Context, from events.Position, notices chan<- notice) error {
	for {
		err := c.log.Read(ctx, from, events.Follow, func(message *events.Message) error {
			for i := range message.Records {
				record := &message.Records[i]
				n := notice{call: record.ID, location: record.Location, due: time.Now().Add(slowCall)}
				switch record.Kind {
				case events.CallEnded:
					n.call, n.ending = record.Ending.Call, true
				case events.CallClaimed:
					n.call = record.Claim.Call
				case events.CallReleased:
					n.call = record.Release.Call
				case events.CallRequested:
				default:
					continue
				}
				select {
				case notices <- n:
				case <-ctx.Done():
					return context.Cause(ctx)
				}
			}
			from = message.End
			return nil
		})
		if gap, ok := errors.AsType[*events.Gap](err); ok {
			from = gap.Resume() // the next answer warns of the damage
			continue
		}
		if !errors.Is(err, broker.ErrUnreachable) {
			return err
		}
		// Several restarts can use up the patience of one read, though a host is there.
		if _, err := c.log.Extent(ctx); err != nil {
			return err
		}
	}
}

// A noticeQueue passes endings on at once, and requests when they are due.
type noticeQueue struct {
	arriving <-chan notice
	waiting  []notice
}

func (q *noticeQueue) next(ctx context.Context) (due []notice, err error) {
	for len(due) == 0 || len(q.arriving) > 0 && len(due) < callsPerPage {
		var timer <-chan time.Time
		if len(q.waiting) > 0 {
			timer = time.After(time.Until(q.waiting[0].due))
		}
		select {
		case n := <-q.arriving:
			if n.ending {
				due = append(due, n)
			} else {
				q.waiting = append(q.waiting, n)
			}
		case now := <-timer:
			for len(q.waiting) > 0 && len(due) < callsPerPage && !q.waiting[0].due.After(now) {
				due, q.waiting = append(due, q.waiting[0]), q.waiting[1:]
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return due, nil
}

// confirm returns the calls for which a notice is the latest event that counts.
func (c *Client) confirm(ctx context.Context, search Search, notices []notice) (calls []callindex.Call, err error) {
	asked := pick{Filter: search.Filter}
	for _, n := range notices {
		asked.Calls = append(asked.Calls, n.call)
	}
	picked, err := pickQuery.ask(ctx, c, asked)
	if err != nil {
		return nil, err
	}
	payloads, grep := batch{log: c.log}, search.grep()
	for _, n := range notices {
		story := picked[n.call]
		if story == nil || story.Latest().Location != n.location {
			continue
		}
		if holds, err := payloads.holds(ctx, story, grep); err != nil {
			return nil, err
		} else if holds {
			calls = append(calls, story.Row().Call)
		}
	}
	return calls, nil
}
