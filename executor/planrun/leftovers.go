package planrun

import (
	"context"
	"errors"

	"graph/events"
	"graph/executor"
	"graph/projections"
)

var errResumed = errors.New("its run was resumed before a worker started it")

// settleLeftovers ends what a killed run has left with workers, which would otherwise run beside the resumed calls.
func (r *Runner) settleLeftovers(ctx context.Context, run *projections.Recorded) error {
	if run.Request.Request.Delegates == "" {
		return nil
	}
	calls, err := r.Queries.RecordedInside(ctx, run.Request.ID)
	if err != nil {
		return err
	}
	var open []events.ID
	for _, call := range calls {
		if call.Request.Request.Queue != "" && !call.Status().Ended() {
			open = append(open, call.Request.ID)
		}
	}
	return executor.Withdraw(ctx, r.Log, r.Queries, open, errResumed)
}
