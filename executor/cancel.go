package executor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/projections"
	"graph/projections/ledger"
)

// cancelRound is how long a cancelled call gets to end before it is cancelled again, wherever it is by then.
const cancelRound = 500 * time.Millisecond

type cancellation struct {
	Calls []events.ID `json:"calls"`
	Why   string      `json:"why"`
}

func cancelMethod(process string) broker.Method[cancellation, struct{}] {
	return broker.Method[cancellation, struct{}](processSubject(process, "cancel"))
}

func (p *Presence) cancel(_ context.Context, asked cancellation) (struct{}, error) {
	for _, call := range asked.Calls {
		p.Stop(call, errors.New(asked.Why))
	}
	return struct{}{}, nil
}

// Cancel stops calls, queued or running in any process, and returns once each has ended. One may end
// otherwise first; and a writing call whose process is silent is left to end unknown.
func (e *Executor) Cancel(ctx context.Context, calls []events.ID, why error) error {
	return untilEnded(ctx, e.Log, e.Queries, calls, why, func(process string, held []heldCall) { e.cancelIn(ctx, process, held, why) })
}

// Withdraw cancels those of the calls that are queued, and returns once the running ones have ended by themselves.
func Withdraw(ctx context.Context, log *events.Log, queries *projections.Client, calls []events.ID, why error) error {
	return untilEnded(ctx, log, queries, calls, why, func(string, []heldCall) {})
}

// untilEnded cancels each queued call, round after round, and passes stop the running ones by their process.
func untilEnded(
	ctx context.Context, log *events.Log, queries *projections.Client, calls []events.ID, why error, stop func(string, []heldCall),
) error {
	for patience := time.Duration(0); len(calls) > 0; patience = cancelRound {
		var open []events.ID
		running := map[string][]heldCall{}
		// The queued ones go first, or they would take the places of those that are stopped.
		for some := range slices.Chunk(calls, projections.CallsPerQuestion) {
			standings, err := queries.Await(ctx, some, patience)
			if err != nil {
				return err
			}
			var endings []events.Draft
			for i, standing := range standings {
				switch standing.Phase {
				case ledger.Queued:
					endings = append(endings, Dismissal(events.Attempt{Call: some[i]}, events.StatusCancelled, why))
				case ledger.Running:
					running[standing.Process] = append(running[standing.Process], heldCall{some[i], standing})
				default:
					continue
				}
				open = append(open, some[i])
			}
			if err := log.Append(ctx, endings...); err != nil {
				return err
			}
		}
		var asking sync.WaitGroup
		for process, held := range running {
			asking.Go(func() { stop(process, held) })
		}
		asking.Wait()
		calls = open
	}
	return nil
}

type heldCall struct {
	id events.ID
	ledger.Standing
}

// cancelIn reports no failure, since the next round tries again.
func (e *Executor) cancelIn(ctx context.Context, process string, held []heldCall, why error) {
	asked := cancellation{Why: why.Error()}
	var endings []events.Draft
	for _, call := range held {
		asked.Calls = append(asked.Calls, call.id)
		if call.Repeatable && call.Attempts > 0 { // left to the reaper, it would start again
			endings = append(endings, Dismissal(events.Attempt{Call: call.id, Number: call.Attempts}, events.StatusCancelled, why))
		}
	}
	if _, err := askProcess(ctx, e.Presence.conn, process, cancelMethod, asked); errors.Is(err, errSilent) {
		_ = e.Log.Append(ctx, endings...)
	}
}
