package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"graph/events"
	"graph/events/broker"
	"graph/shapes/jsonvalue"
)

const (
	// Every worker answers on allWorkers and on its queue's subject. Nothing of it is stored.
	rosterSubjects = "graph.workers."
	allWorkers     = rosterSubjects + "all"
	// Nobody knows how many answers to expect, so they end with this much silence.
	rosterSilence = 400 * time.Millisecond
)

// Info is a worker's account of itself. Scripts rely on its JSON.
type Info struct {
	ID          string    `json:"id"`
	Queue       string    `json:"queue"`
	Machine     string    `json:"machine"`
	PID         int       `json:"pid"`
	Project     string    `json:"project"`
	Version     string    `json:"version"`
	StartedAt   time.Time `json:"started_at"`
	Concurrency int       `json:"concurrency"`
	Running     int       `json:"running"`
	Finished    int       `json:"finished"`
	// Draining is set once it takes no more calls.
	Draining bool `json:"draining"`
}

// An account answers a need.
type account struct {
	Info
	Takes bool `json:"takes"`
}

func (w *Worker) joinRoster() (leave func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	var subs []*nats.Subscription
	leave = func() {
		cancel()
		for _, sub := range subs {
			_ = sub.Unsubscribe()
		}
	}
	for _, subject := range []string{allWorkers, rosterSubjects + events.QueueToken(w.Queue)} {
		// A lookup may wait for a server, which must not hold up other answers.
		sub, err := w.Conn.NATS.Subscribe(subject, func(asked *nats.Msg) { go w.answer(ctx, asked) })
		if err != nil {
			leave()
			return nil, err
		}
		subs = append(subs, sub)
	}
	if err := w.Conn.Do(ctx, func(context.Context) error { return w.Conn.NATS.Flush() }); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

func (w *Worker) answer(ctx context.Context, asked *nats.Msg) {
	if !broker.IsInbox(asked.Reply) {
		return
	}
	var n need
	var mine account
	mismatch := jsonvalue.Unmarshal(asked.Data, &n)
	if n.Tool != "" {
		_, mismatch = w.match(ctx, n)
	}
	w.update(func(info *Info) { mine = account{Info: *info, Takes: mismatch == nil && !info.Draining} })
	_ = asked.Respond(jsonvalue.MustMarshal(mine)) // whoever misses it takes this worker for gone
}

// callRoll passes visit each account until it returns false.
func callRoll(ctx context.Context, conn *broker.Conn, subject string, n need, visit func(account) bool) error {
	return conn.Do(ctx, func(ctx context.Context) error {
		inbox, err := conn.Ask(subject, &nats.Msg{Data: jsonvalue.MustMarshal(n)})
		if err != nil {
			return err
		}
		defer inbox.Unsubscribe() //nolint:errcheck // it ends with the connection anyway
		for {
			waiting, cancel := context.WithTimeout(ctx, rosterSilence)
			reply, err := inbox.NextMsgWithContext(waiting)
			cancel()
			if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
				return ctx.Err()
			} else if err != nil {
				return err
			}
			var next account
			if jsonvalue.Unmarshal(reply.Data, &next) == nil && !visit(next) {
				return nil
			}
		}
	})
}

func anyWorker(ctx context.Context, conn *broker.Conn, queue string, n need) (found bool, err error) {
	err = callRoll(ctx, conn, rosterSubjects+events.QueueToken(queue), n, func(a account) bool {
		found = a.Takes
		return !found
	})
	return found, err
}

// Serves reports whether a live worker takes calls from the queue.
func Serves(ctx context.Context, conn *broker.Conn, queue string) (bool, error) {
	return anyWorker(ctx, conn, queue, need{})
}

// List returns the live workers by queue, oldest first.
func List(ctx context.Context, conn *broker.Conn) ([]Info, error) {
	workers := map[string]Info{}
	err := callRoll(ctx, conn, allWorkers, need{}, func(a account) bool {
		workers[a.ID] = a.Info
		return true
	})
	return slices.SortedFunc(maps.Values(workers), func(a, b Info) int {
		return cmp.Or(cmp.Compare(a.Queue, b.Queue), cmp.Compare(a.ID, b.ID))
	}), err
}
