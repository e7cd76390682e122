package projections

import (
	"context"
	"errors"
	"fmt"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/projections/callindex"
	"graph/projections/ledger"
)

// CallsPerQuestion is the most calls or keys that one question may name.
const CallsPerQuestion = 1000

type keysAt struct {
	Keys []string  `json:"keys"`
	At   time.Time `json:"at"`
}

type awaited struct {
	Calls      []events.ID `json:"calls"`
	PatienceMS int64       `json:"patience_ms"`
}

const awaitMethod broker.Method[awaited, answer[[]ledger.Standing]] = "graph.query.call.await"

var (
	keyedQuery = query[keysAt, []events.ID]{"graph.query.call.keyed",
		func(v *Views, asked keysAt) (calls []events.ID, err error) {
			calls = make([]events.ID, len(asked.Keys))
			for i, key := range asked.Keys {
				if calls[i], err = v.Ledger.Keyed(key, asked.At); err != nil {
					break
				}
			}
			return calls, err
		}}

	backlogQuery = query[none, map[string]int]{"graph.query.queue.backlog",
		func(v *Views, _ none) (map[string]int, error) { return v.Ledger.Backlog(), nil }}

	queueProjectsQuery = query[string, []string]{"graph.query.queue.projects",
		func(v *Views, queue string) ([]string, error) { return v.Queues.Projects(queue), nil }}
)

func (s *Service) serveQueues(handlers *broker.Handlers) {
	for _, q := range []served{keyedQuery, backlogQuery, queueProjectsQuery} {
		q.serve(s, handlers, (*Views).all)
	}
	awaitMethod.Handle(handlers, s.await)
}

func (s *Service) await(ctx context.Context, asked awaited) (reply answer[[]ledger.Standing], err error) {
	var position uint64
	read := func(v *Views) (err error) {
		position, reply.Damage, reply.Value = v.Position.Message, s.damage(v), make([]ledger.Standing, len(asked.Calls))
		for i, id := range asked.Calls {
			if reply.Value[i], err = v.Ledger.Standing(id); err != nil {
				break
			}
		}
		return err
	}
	if err := s.Read(ctx, read); err != nil || asked.PatienceMS <= 0 {
		return reply, err
	}
	// The position that is waited for is no progress to report.
	quiet := broker.WithProgress(ctx, func(broker.Progress) {})
	waiting, cancel := context.WithTimeout(quiet, time.Duration(asked.PatienceMS)*time.Millisecond)
	defer cancel()
	for open, next := asked.Calls, position; len(open) > 0 && err == nil; {
		err = s.readAt(waiting, next, func(v *Views) error {
			for next = v.Position.Message + 1; len(open) > 0; open = open[1:] {
				if standing, err := v.Ledger.Standing(open[0]); err != nil || standing.Open() {
					return err
				}
			}
			return nil
		})
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return reply, err
	}
	err = s.readAt(ctx, position, read)
	return reply, err
}

// Await returns the standing of each call once none of them is open, or after patience.
func (c *Client) Await(ctx context.Context, calls []events.ID, patience time.Duration) ([]ledger.Standing, error) {
	reply, err := awaitMethod.Call(ctx, c.conn, awaited{Calls: calls, PatienceMS: patience.Milliseconds()})
	if reply.Damage != nil && c.OnDamage != nil {
		c.OnDamage(*reply.Damage)
	}
	return reply.Value, err
}

// Verdicts returns the standing of each call now. It fails on a log that is
// damaged or half imported, where a call that seems queued may have run.
func (c *Client) Verdicts(ctx context.Context, calls []events.ID) ([]ledger.Standing, error) {
	reply, err := awaitMethod.Call(ctx, c.conn, awaited{Calls: calls})
	if reply.Damage != nil {
		return nil, errors.New(reply.Damage.Reason)
	}
	return reply.Value, err
}

// Keyed returns the call that each key stands for at the given time, or the zero id.
func (c *Client) Keyed(ctx context.Context, keys []string, at time.Time) ([]events.ID, error) {
	return keyedQuery.ask(ctx, c, keysAt{Keys: keys, At: at})
}

// Backlog counts the queued calls of each queue that has any.
func (c *Client) Backlog(ctx context.Context) (map[string]int, error) {
	return backlogQuery.ask(ctx, c, none{})
}

// QueueProjects returns the projects whose tools a queue's workers have recorded, the latest first.
func (c *Client) QueueProjects(ctx context.Context, queue string) ([]string, error) {
	return queueProjectsQuery.ask(ctx, c, queue)
}

// Rows returns the calls as a listing has them, in the order given.
func (c *Client) Rows(ctx context.Context, ids []events.ID) ([]callindex.Row, error) {
	stories, err := c.stories(ctx, ids)
	rows := make([]callindex.Row, len(stories))
	for i, story := range stories {
		rows[i] = story.Row()
	}
	return rows, err
}

// Wholes passes visit each of the calls with its whole input and result, in the order given.
func (c *Client) Wholes(ctx context.Context, ids []events.ID, visit func(callindex.Call) error) error {
	stories, err := c.stories(ctx, ids)
	if err != nil {
		return err
	}
	payloads := c.loadPayloads(ctx, stories)
	for _, story := range stories {
		call, err := payloads.whole(ctx, story.Row())
		if err != nil {
			return err
		}
		if err := visit(call); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) stories(ctx context.Context, ids []events.ID) ([]callindex.Story, error) {
	picked, err := pickQuery.ask(ctx, c, pick{Calls: ids, Filter: callindex.Filter{Internal: true}})
	if err != nil {
		return nil, err
	}
	stories := make([]callindex.Story, len(ids))
	for i, id := range ids {
		if stories[i] = picked[id]; stories[i] == nil {
			return nil, fmt.Errorf("%w: %s", ErrNoSuchCall, id)
		}
	}
	return stories, nil
}
