package executor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/wallclock"
	"graph/projections"
	"graph/projections/ledger"
)

const (
	// PingInterval is the time between a reaper's rounds.
	PingInterval = time.Second
	// Silence is counted in rounds, not by the clock, so time in which the host
	// itself was down, frozen or asleep is not held against a caller.
	silentRounds = 15

	expiredPerRound = 20_000
)

var (
	errProcessLost = errors.New("the process that ran this call stopped answering; the tool may have had its effect")
	errExpired     = errors.New("the call expired before a worker started it")
)

// A Reaper ends the calls that no process answers for as unknown, or frees them for another
// attempt, and cancels those that have expired. Of several reapers' events, the first counts.
type Reaper struct {
	Conn  *broker.Conn
	Log   *events.Log
	Views *projections.Service

	silent map[events.Attempt]int // rounds in a row
	pings  sync.WaitGroup
	mu     sync.Mutex
	heard  map[answered]bool // since the last round
}

// Run makes a round every interval until ctx ends.
func (r *Reaper) Run(ctx context.Context, interval time.Duration) {
	r.heard = map[answered]bool{}
	defer r.pings.Wait()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if err := r.round(ctx, interval); err != nil && ctx.Err() == nil {
			slog.Warn("checking the running calls failed", "error", err)
		}
	}
}

func (r *Reaper) round(ctx context.Context, wait time.Duration) error {
	var running []*ledger.Call
	var expired []events.ID
	err := r.Views.Read(ctx, func(v *projections.Views) (err error) {
		running = v.Ledger.Open()
		expired, err = v.Ledger.Expired(wallclock.Now(), expiredPerRound)
		return err
	})
	if err != nil {
		return err
	}
	if len(running)+len(expired) > 0 {
		// The endings of imported calls may be yet to come.
		if extent, err := r.Log.Extent(ctx); err != nil || extent.Import != "" {
			return err
		}
	}
	var endings, releases []events.Draft
	for _, id := range expired {
		endings = append(endings, Dismissal(events.Attempt{Call: id}, events.StatusCancelled, errExpired))
	}
	for _, call := range r.lost(running, r.ping(ctx, running, wait)) {
		if !call.MayRetry() {
			endings = append(endings, Dismissal(attemptOf(call), events.StatusUnknown, errProcessLost))
			continue
		}
		release := &events.Release{Attempt: attemptOf(call), Queue: call.Request.Queue}
		releases = append(releases, events.Draft{Event: events.Event{Kind: events.CallReleased, Release: release}})
	}
	if len(endings)+len(releases) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(r.Log.Enqueue(ctx, releases...), r.Log.Append(ctx, endings...))
}

func attemptOf(call *ledger.Call) events.Attempt {
	return events.Attempt{Call: call.ID, Number: call.Attempts}
}

// lost counts a round, and returns the calls that have been silent for too many.
func (r *Reaper) lost(running []*ledger.Call, alive map[answered]bool) (lost []*ledger.Call) {
	silent := map[events.Attempt]int{}
	for _, call := range running {
		if alive[answered{call.Request.Process, call.ID}] {
			continue
		}
		attempt := attemptOf(call)
		if silent[attempt] = r.silent[attempt] + 1; silent[attempt] >= silentRounds {
			lost = append(lost, call)
		}
	}
	r.silent = silent
	return lost
}

// Dismissal is an ending that no tool gave. It counts only while attempt holds the call or, for number 0, while no worker does.
func Dismissal(attempt events.Attempt, status events.Status, why error) events.Draft {
	ending := &events.Ending{Call: attempt.Call, Attempt: attempt.Number, Status: status}
	return events.Draft{Event: events.Event{Kind: events.CallEnded, Ending: ending}, Payload: explained(status, why).Value}
}

// A worker that has lost a call may still answer for it, so an answer counts only from the process that holds it.
type answered struct {
	process string
	call    events.ID
}

// ping asks each process which calls it is running. Being alive is not enough:
// a process gives up a request that the log never confirmed, and that may be stored all the same.
//
// An answer that takes longer than wait counts for the round in which it comes: a process that is starved of CPU is slow, not lost.
func (r *Reaper) ping(ctx context.Context, open []*ledger.Call, wait time.Duration) (alive map[answered]bool) {
	asked, settled := map[string]bool{}, make(chan struct{}, len(open))
	for _, call := range open {
		process := call.Request.Process
		if !isProcessName(process) || asked[process] {
			continue
		}
		asked[process] = true
		r.pings.Go(func() {
			r.ask(ctx, process)
			settled <- struct{}{}
		})
	}
	round, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for range asked {
		select {
		case <-settled:
		case <-round.Done():
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	alive, r.heard = r.heard, map[answered]bool{}
	return alive
}

func (r *Reaper) ask(ctx context.Context, process string) {
	ctx, cancel := context.WithTimeout(ctx, broker.ReplyTimeout)
	defer cancel()
	running, _ := runningMethod(process).CallOnce(ctx, r.Conn, struct{}{})
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range running {
		r.heard[answered{process, id}] = true
	}
}
