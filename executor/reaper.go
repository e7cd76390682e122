package executor

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/projections"
	"graph/projections/ledger"
)

const (
	// PingInterval is the time between a reaper's rounds.
	PingInterval = time.Second
	// Silence is counted in rounds, not by the clock, so time in which the host
	// itself was down, frozen or asleep is not held against a caller.
	silentRounds = 15
)

var errProcessLost = errors.New("the process that ran this call stopped answering; the tool may have had its effect")

// A Reaper ends, as unknown, the calls that no process answers for.
type Reaper struct {
	Conn  *broker.Conn
	Log   *events.Log
	Views *projections.Service

	silent map[events.ID]int // rounds in a row
}

// Run makes a round every interval until ctx ends.
func (r *Reaper) Run(ctx context.Context, interval time.Duration) {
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
	var open []*ledger.Call
	err := r.Views.Read(ctx, func(v *projections.Views) error {
		open = v.Ledger.Open()
		return nil
	})
	if err != nil {
		return err
	}
	if len(open) > 0 {
		// The endings of imported calls may be yet to come.
		if extent, err := r.Log.Extent(ctx); err != nil || extent.Import != "" {
			return err
		}
	}
	alive := r.ping(ctx, open, wait)
	silent := map[events.ID]int{}
	var endings []events.Draft
	for _, call := range open {
		if alive[call.ID] {
			continue
		}
		if silent[call.ID] = r.silent[call.ID] + 1; silent[call.ID] >= silentRounds {
			endings = append(endings, events.Draft{
				Event:   events.Event{Kind: events.CallEnded, Ending: &events.Ending{Call: call.ID, Status: events.StatusUnknown}},
				Payload: explained(events.StatusUnknown, errProcessLost).Value,
			})
		}
	}
	r.silent = silent
	if len(endings) == 0 || ctx.Err() != nil {
		return nil
	}
	return r.Log.Append(ctx, endings...)
}

// ping asks each process which calls it is running. Being alive is not enough:
// a process gives up a request that the log never confirmed, and that may be stored all the same.
func (r *Reaper) ping(ctx context.Context, open []*ledger.Call, wait time.Duration) map[events.ID]bool {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var pings sync.WaitGroup
	var mu sync.Mutex
	alive, asked := map[events.ID]bool{}, map[string]bool{}
	for _, call := range open {
		process := call.Request.Process
		if _, err := events.ParseID(process); err != nil || asked[process] { // only an id may go into a subject
			continue
		}
		asked[process] = true
		pings.Go(func() {
			running, _ := runningMethod(process).CallOnce(ctx, r.Conn, struct{}{})
			mu.Lock()
			defer mu.Unlock()
			for _, id := range running {
				alive[id] = true
			}
		})
	}
	pings.Wait()
	return alive
}
