// Package worker runs the calls of a queue. JetStream offers them, and the ledger says who may start one.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/executor"
)

const (
	// MatchPatience is how long a call waits for a worker with the right definition.
	MatchPatience = time.Minute

	troublePause = time.Second
)

// A Worker runs the tools of its executor's catalog, which must have been recorded.
type Worker struct {
	Executor    *executor.Executor
	Conn        *broker.Conn
	Queue       string
	Concurrency int
	// Origin has the worker's machine and project.
	Origin  events.Origin
	Version string
	// MatchPatience is the constant of that name, but for tests.
	MatchPatience time.Duration
	// Ready is called once the worker can be found, Draining once it takes no more
	// calls, and Finished after each call that it ran. Any may be nil.
	Ready    func()
	Draining func(running int)
	Finished func(tool string, outcome executor.Outcome)

	verdicts  verdicts
	unmatched unmatched

	mu   sync.Mutex
	info Info
	// inHand are the calls whose offers are being dealt with, each with the attempt that it has won, if any.
	inHand map[events.ID]int
}

// Run takes calls until ctx ends, and returns once those that it has taken have finished.
func (w *Worker) Run(ctx context.Context) error {
	if w.Conn.Role == broker.Submitter {
		return fmt.Errorf("%w: a submitter can't take calls; set GRAPH_NATS_CREDS to worker.creds", broker.ErrForbidden)
	}
	w.inHand, w.verdicts.queries = map[events.ID]int{}, w.Executor.Queries
	w.unmatched.needs = map[need]*search{}
	w.info = Info{
		ID: w.Executor.Presence.ID(), Queue: w.Queue, Machine: w.Origin.Machine, Project: w.Origin.Project,
		PID: os.Getpid(), Version: w.Version, StartedAt: time.Now().UTC().Truncate(time.Second), Concurrency: w.Concurrency,
	}
	started := &events.Worker{Process: w.info.ID, Queue: w.Queue, Project: w.Origin.Project}
	err := w.Executor.Log.Append(ctx, events.Draft{Event: events.Event{Kind: events.WorkerStarted, Worker: started, By: &w.Origin}})
	if errors.Is(err, events.ErrRefused) {
		slog.Warn("this worker's start went unrecorded", "error", err) // a full log still has its queues worked off
	} else if err != nil {
		return err
	}
	leave, err := w.joinRoster()
	if err != nil {
		return err
	}
	defer leave()
	if w.Ready != nil {
		w.Ready()
	}
	var running sync.WaitGroup
	w.pull(ctx, &running)
	var left int
	w.update(func(info *Info) { info.Draining, left = true, info.Running })
	if w.Draining != nil {
		w.Draining(left)
	}
	running.Wait()
	return nil
}

// pull asks only for as many offers as there are free slots.
func (w *Worker) pull(ctx context.Context, running *sync.WaitGroup) {
	offers := w.Executor.Log.Offers(w.Queue)
	taken := make(chan struct{}, w.Concurrency)
	for ctx.Err() == nil {
		select {
		case taken <- struct{}{}:
			<-taken // nobody else fills a slot, so it stays free
		case <-ctx.Done():
			return
		}
		err := offers.Pull(ctx, cap(taken)-len(taken), func(offer *events.Offer) {
			taken <- struct{}{}
			running.Go(func() {
				defer func() { <-taken }()
				w.consider(ctx, offer)
			})
		})
		if err != nil && ctx.Err() == nil {
			slog.Warn("asking for calls failed", "error", err)
			pause(ctx)
		}
	}
}

func pause(ctx context.Context) {
	select {
	case <-time.After(troublePause):
	case <-ctx.Done():
	}
}

func (w *Worker) update(change func(*Info)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.info)
}
