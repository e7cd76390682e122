package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
)

func logCommand(inv *invocation) *cobra.Command {
	return group(&cobra.Command{Use: "log COMMAND", Short: "Work on the log as a whole"}, logReplayCommand(inv))
}

func logReplayCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "replay",
		Short: "Rebuild every projection from the first event",
		Long:  "Rebuild the shapes, counts and the call index from the log. No tool is run, and calls can go on meanwhile.",
		Args:  cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			replayed, err := runtime.Queries.Replay(ctx)
			inv.console.ClearProgress()
			if err != nil {
				return err
			}
			// A log that was cut short replays without a gap; only the host knows that it was longer.
			switch damage, err := runtime.Host.Damage(ctx); {
			case err != nil:
				return err
			case damage != nil:
				return errors.New(damage.Reason)
			case inv.asJSON:
				return inv.console.Out.JSON(struct {
					Events     uint64 `json:"events"`
					Unreadable uint64 `json:"unreadable"`
				}{replayed.Position.Seq, replayed.Unreadable})
			case replayed.Unreadable > 0:
				inv.console.Warn("skipped " + count(replayed.Unreadable, "line") + " that this graph can't read")
			}
			return inv.console.Out.Linef("replayed %s", count(replayed.Position.Seq, "event"))
		}),
	})
}
