package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/projections/ledger"
)

// verdictLife is how long a verdict is good for. It is far shorter than the silence in which a call is lost.
const verdictLife = 5 * time.Second

// consider deals with an offer. ctx ends when the worker is to take no more.
func (w *Worker) consider(ctx context.Context, offer *events.Offer) {
	if err := w.take(ctx, offer); err != nil && ctx.Err() != nil {
		offer.HandBack(0)
	} else if err != nil {
		slog.Warn("a call was handed back", "call", offer.Call(), "error", err)
		offer.HandBack(troublePause)
		pause(ctx)
	}
}

// take has answered the offer unless it fails.
func (w *Worker) take(ctx context.Context, offer *events.Offer) error {
	id := offer.Call()
	// A new consumer is offered all of history, so most offers may be of calls that are over.
	standing, err := w.verdicts.of(ctx, id)
	if err != nil {
		return err
	}
	if standing.Phase != ledger.Queued {
		offer.Settle() // if its worker is lost, a release is a new offer
		return nil
	}
	if !w.pickUp(id) {
		if standing.Attempts > 0 {
			w.stopLost(id, standing.Attempts)
		}
		offer.HandBack(troublePause)
		return nil
	}
	defer w.putDown(id)
	request, err := w.requestOf(ctx, offer, standing)
	if err != nil {
		return w.dismissIfLost(ctx, offer, standing, err)
	}
	if request.Request.Queue != w.Queue {
		offer.Settle()
		return nil
	}
	needs := need{Tool: request.Request.Tool, Behaviour: request.Request.Behaviour}
	tool, err := w.match(ctx, needs)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	} else if err != nil {
		return w.decline(ctx, offer, standing, needs, err)
	}
	if err := w.Executor.Log.LoadPayload(ctx, request); err != nil {
		return w.dismissIfLost(ctx, offer, standing, err)
	}
	return w.claim(context.WithoutCancel(ctx), offer, request, tool, standing.Attempts+1)
}

// dismissIfLost returns err, unless it says that the log has lost the call's input.
func (w *Worker) dismissIfLost(ctx context.Context, offer *events.Offer, standing ledger.Standing, err error) error {
	if !errors.Is(err, events.ErrDamaged) {
		return err
	}
	return w.dismiss(ctx, offer, standing, fmt.Errorf("the input of this call can't be read: %w", err))
}

// dismiss ends a queued call that no worker can start.
func (w *Worker) dismiss(ctx context.Context, offer *events.Offer, standing ledger.Standing, why error) error {
	if err := w.Executor.Log.Append(ctx, executor.Dismissal(events.Attempt{Call: offer.Call()}, executor.Unstarted(standing.Attempts), why)); err != nil {
		return err
	}
	offer.Settle()
	return nil
}

func (w *Worker) pickUp(id events.ID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, held := w.inHand[id]
	if !held {
		w.inHand[id] = 0
	}
	return !held
}

func (w *Worker) putDown(id events.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.inHand, id)
}

// stopLost stops this worker's run of a call if that is one of the attempts that were lost, as when the worker was frozen.
func (w *Worker) stopLost(id events.ID, lostAttempts int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if attempt := w.inHand[id]; attempt > 0 && attempt <= lostAttempts {
		w.Executor.Presence.Stop(id, executor.ErrLost)
	}
}

// requestOf returns the request that the ledger counts. Any submitter can offer another under the
// same id, to have the call's secret input go to a tool or a queue of its own choice.
func (w *Worker) requestOf(ctx context.Context, offer *events.Offer, standing ledger.Standing) (*events.Record, error) {
	if ledger.Fingerprint(&offer.Record) == standing.Fingerprint {
		return &offer.Record, nil
	}
	row, err := w.Executor.Queries.Row(ctx, offer.Call())
	if err != nil {
		return nil, err
	}
	records, err := w.Executor.Log.Fetch(ctx, row.Request)
	if err != nil {
		return nil, err
	}
	return &records[0], nil
}

// claim runs the call if the ledger gives this worker the attempt.
func (w *Worker) claim(ctx context.Context, offer *events.Offer, request *events.Record, tool *catalog.Definition, attempt int) error {
	running, leave := w.Executor.Presence.Enter(ctx, request.ID)
	defer leave()
	claim := w.Executor.Claim(events.Attempt{Call: request.ID, Number: attempt}, tool, w.Origin.Machine)
	if err := w.Executor.Log.Append(ctx, claim); err != nil {
		return err
	}
	lease := lease{worker: w, call: request.ID, attempt: attempt}
	err := lease.confirm(ctx)
	if err != nil && !errors.Is(err, executor.ErrLost) {
		return err
	}
	// A claim that lost leaves the call to its winner or, if it has expired, to the reaper.
	if offer.Settle(); err != nil {
		return nil
	}
	w.update(func(info *Info) {
		info.Running++
		w.inHand[request.ID] = attempt
	})
	outcome, err := w.Executor.RunClaimed(running, executor.Claimed{
		Request: request, Attempt: attempt, Confirm: func() error { return lease.confirm(ctx) },
	})
	w.update(func(info *Info) { info.Running, info.Finished = info.Running-1, info.Finished+1 })
	if err != nil {
		slog.Warn("a call was not seen through", "call", request.ID, "error", err)
	} else if w.Finished != nil {
		w.Finished(tool.Name, outcome)
	}
	return nil
}

// A lease is the ledger's word that an attempt is this worker's.
type lease struct {
	worker  *Worker
	call    events.ID
	attempt int
	asked   time.Time
}

// confirm asks until it has a verdict that is fresh, so that a worker that was frozen doesn't act on an old one.
func (l *lease) confirm(ctx context.Context) error {
	// One clock stands still while the machine sleeps, and the other can be set back.
	for max(time.Since(l.asked), time.Since(l.asked.Round(0))) > verdictLife {
		l.asked = time.Now()
		standing, err := l.worker.verdicts.of(ctx, l.call)
		if err != nil {
			return err
		}
		if standing.Phase != ledger.Running || standing.Attempts != l.attempt || standing.Process != l.worker.Executor.Presence.ID() {
			return executor.ErrLost
		}
	}
	return nil
}
