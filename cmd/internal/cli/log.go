package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
)

func logCommand(inv *invocation) *cobra.Command {
	return group(&cobra.Command{Use: "log COMMAND", Short: "Work on the log as a whole"},
		logVerifyCommand(inv), logCheckpointCommand(inv), logAcceptCommand(inv),
		logExportCommand(inv), logImportCommand(inv), logReplayCommand(inv))
}

func logReplayCommand(inv *invocation) *cobra.Command {
	var check bool
	command := reporting(inv, &cobra.Command{
		Use:   "replay",
		Short: "Rebuild every projection from the first event",
		Long:  "Rebuild the shapes, counts and the call index from the log. No tool is run, and calls can go on meanwhile.",
		Args:  cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			if check {
				return inv.checkReplay(ctx, runtime)
			}
			return inv.replay(ctx, runtime)
		}),
	})
	command.Flags().BoolVar(&check, "check", false, "only compare a fresh fold with the live answers; exit 4 if they differ")
	return command
}

func (inv *invocation) replay(ctx context.Context, runtime *app.Runtime) error {
	replayed, err := runtime.Queries.Replay(ctx)
	if inv.console.ClearProgress(); err != nil {
		return err
	}
	// A log that was cut short replays without a gap; only the host knows that it was longer.
	switch damage, err := runtime.Host.Damage(ctx); {
	case err != nil:
		return err
	case damage != nil:
		return damage
	case inv.asJSON:
		return inv.console.Out.JSON(struct {
			Events     uint64 `json:"events"`
			Unreadable uint64 `json:"unreadable"`
		}{replayed.Position.Seq, replayed.Unreadable})
	case replayed.Unreadable > 0:
		inv.console.Warn("skipped " + count(replayed.Unreadable, "line") + " that this graph can't read")
	}
	return inv.console.Out.Linef("replayed %s", count(replayed.Position.Seq, "event"))
}

func (inv *invocation) checkReplay(ctx context.Context, runtime *app.Runtime) error {
	comparison, err := runtime.Queries.Check(ctx)
	if inv.console.ClearProgress(); err != nil {
		return err
	}
	damage, err := runtime.Host.Damage(ctx)
	switch {
	case err != nil:
	case inv.asJSON:
		err = inv.console.Out.JSON(comparison)
	case comparison.Count > 0:
		err = inv.console.Out.Linef("differs: %s", strings.Join(comparison.Differences, "\ndiffers: "))
	case damage == nil:
		err = inv.console.Out.Linef("a replay of %s gives the same answers", count(comparison.Events, "event"))
	}
	switch {
	case err != nil:
		return err
	case damage != nil:
		return exitError{code: exitCheck, cause: errors.New(damage.Reason)}
	case comparison.Count > 0:
		return exitError{code: exitCheck, cause: fmt.Errorf("a replay changes %s; run 'graph log verify', then 'graph log replay'", count(comparison.Count, "answer"))}
	default:
		return nil
	}
}
