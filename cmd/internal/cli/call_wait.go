package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/projections"
	"graph/projections/callindex"
)

// waitRound is the time between two updates of a wait's progress.
const waitRound = 250 * time.Millisecond

func callWaitCommand(inv *invocation) *cobra.Command {
	var timeout durationFlag
	command := reporting(inv, &cobra.Command{
		Use:   "wait ID…",
		Short: "Wait for calls or batches to end",
		Long: `Wait for calls or batches to end, and print the calls as JSON lines, as they were recorded.

It exits 1 unless all are ok.`,
		Example: `  graph call wait "$batch" --timeout 10m | jq -r 'select(.status != "ok") | .input'`,
		Args:    cobra.MinimumNArgs(1),
		RunE: inv.withCalls(func(ctx context.Context, runtime *app.Runtime, calls []events.ID) error {
			return inv.waitForCalls(ctx, runtime, calls, time.Duration(timeout), false)
		}),
	})
	command.Flags().Var(&timeout, "timeout", "stop waiting after this long; the calls go on")
	return command
}

// withCalls is the RunE of a command whose arguments are the ids of calls and batches.
func (inv *invocation) withCalls(run func(context.Context, *app.Runtime, []events.ID) error) func(*cobra.Command, []string) error {
	return inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) (err error) {
		ids := make([]events.ID, len(args))
		for i, arg := range args {
			if ids[i], err = app.ParseCallID(arg); err != nil {
				return err
			}
		}
		if ids, err = runtime.CallsOf(ctx, ids); err != nil {
			return err
		}
		return run(ctx, runtime, ids)
	})
}

// A statusTally counts calls by status.
type statusTally map[events.Status]int

func (t statusTally) String() string {
	var parts []string
	for _, status := range events.Statuses() {
		if t[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", t[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

// waitForCalls prints calls in the order given. If this process submitted them and waits, they have their real results.
func (inv *invocation) waitForCalls(ctx context.Context, runtime *app.Runtime, ids []events.ID, timeout time.Duration, submitted bool) error {
	start, printed, tally := time.Now(), 0, statusTally{}
	timedOut := func() bool { return timeout > 0 && time.Since(start) >= timeout }
	var withheld error
	show := func(call callindex.Call) error {
		if tally[call.Status]++; submitted {
			withheld = cmp.Or(withRealResult(ctx, runtime, &call), withheld)
		}
		if inv.console.Out.IsTerminal() {
			inv.console.ClearProgress()
		}
		return inv.console.Out.JSONLine(call)
	}
	for printed < len(ids) {
		some := ids[printed:min(printed+projections.CallsPerQuestion, len(ids))]
		ready, ended, err := endedOf(ctx, runtime, some, timedOut())
		if err != nil {
			return err
		}
		if ready > 0 {
			if err := runtime.Queries.Wholes(ctx, some[:ready], show); err != nil {
				return err
			}
		}
		inv.console.Progress(fmt.Sprintf("%d of %s ended", printed+ended, count(len(ids), "call")), uint64(printed+ended), uint64(len(ids)))
		printed += ready
	}
	switch {
	case tally[events.StatusQueued]+tally[events.StatusRunning] > 0:
		return fmt.Errorf("timed out after %s: %s", timeout, tally)
	case tally[events.StatusOK] < len(ids):
		return errors.Join(fmt.Errorf("not every call is ok: %s", tally), withheld)
	}
	inv.console.Hintf("%s.", tally)
	return withheld
}

// endedOf waits a round, and returns how many of the first calls are ready to print and how many in all have ended.
func endedOf(ctx context.Context, runtime *app.Runtime, ids []events.ID, timedOut bool) (ready, ended int, err error) {
	if timedOut {
		return len(ids), 0, nil
	}
	standings, err := runtime.Queries.Await(ctx, ids, waitRound)
	for i, standing := range standings {
		if !standing.Open() {
			if ended++; ready == i {
				ready++
			}
		}
	}
	return ready, ended, err
}

func withRealResult(ctx context.Context, runtime *app.Runtime, call *callindex.Call) error {
	inResult := func(path string) bool { return path == "result" || strings.HasPrefix(path, "result.") }
	if !slices.ContainsFunc(call.Redacted, inResult) {
		return nil
	}
	outcome, err := runtime.Executor.Await(ctx, call.ID, runtime.Log.NewSecrets())
	if err != nil {
		return err
	}
	if outcome.Redacted != nil {
		return notHandedOver(call.ID)
	}
	call.Result, call.Redacted = outcome.Value, slices.DeleteFunc(call.Redacted, inResult)
	return nil
}

func callCancelCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "cancel ID…",
		Short: "Stop queued or running calls, or batches",
		Long: `Stop queued or running calls, or batches, and print how each call ended.

A call may be running on a worker or in another command. One that has ended is left as it is.`,
		Args: cobra.MinimumNArgs(1),
		RunE: inv.withCalls(inv.cancelCalls),
	})
}

func (inv *invocation) cancelCalls(ctx context.Context, runtime *app.Runtime, ids []events.ID) error {
	origin, err := runtime.Origin(events.SurfaceCLI)
	if err != nil {
		return err
	}
	if err := runtime.Executor.Cancel(ctx, ids, errors.New("cancelled by "+origin.Actor)); err != nil {
		return err
	}
	calls := func(yield func(callindex.Call, error) bool) {
		for some := range slices.Chunk(ids, projections.CallsPerQuestion) {
			rows, err := runtime.Queries.Rows(ctx, some)
			if err != nil {
				yield(callindex.Call{}, err)
				return
			}
			for _, row := range rows {
				if !yield(row.Call, nil) {
					return
				}
			}
		}
	}
	if inv.asJSON {
		return ui.StreamListing(inv.console.Out, "calls", calls)
	}
	return inv.printCalls(calls)
}
