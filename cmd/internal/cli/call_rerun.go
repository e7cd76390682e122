package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/events/redact"
	"graph/executor"
)

func callRerunCommand(inv *invocation) *cobra.Command {
	var input inputFlags
	var yes bool
	command := reporting(inv, &cobra.Command{
		Use:   "rerun ID",
		Short: "Run a recorded call again, and show how its result differs",
		Long: `Run a recorded call again, here and under today's definition, and show how its result differs.

A redacted input has to be given again with --input.`,
		Example: "  graph call rerun 01K5ZC3V8J6QH4T2M7XWBN9RDE\n  graph call rerun 01K5ZC3V8J6QH4T2M7XWBN9RDE --input count=10 --yes",
		Args:    cobra.ExactArgs(1),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			if _, err := input.read(ctx, nil, nil); err != nil {
				return err
			}
			id, err := app.ParseCallID(args[0])
			if err != nil {
				return err
			}
			scope, err := inv.scope(runtime)
			if err != nil {
				return err
			}
			rerun, err := runtime.PrepareRerun(ctx, id, input.pairs, scope)
			if err != nil {
				return err
			}
			for _, difference := range rerun.Differences {
				inv.console.Warn(difference)
			}
			if !rerun.ReadOnly && !yes {
				return fmt.Errorf("%s may have effects: it is not read-only, or was not at the time; add --yes to run it again", rerun.Call.Tool)
			}
			return inv.runAgain(ctx, runtime, rerun)
		}),
	})
	input.register(inv, command)
	command.Flags().BoolVarP(&yes, "yes", "y", false, "run it even if it may have effects")
	return command
}

func (inv *invocation) runAgain(ctx context.Context, runtime *app.Runtime, rerun *app.Rerun) error {
	outcome, err := runtime.Executor.Invoke(ctx, rerun.Call)
	if errors.Is(err, executor.ErrNotStarted) {
		return err
	}
	if err != nil || outcome.Status == events.StatusCancelled { // there is nothing to compare, but the result is the caller's
		return errors.Join(err, inv.printOutcome(rerun.Call.Tool, outcome, false))
	}
	comparison, err := runtime.Compare(ctx, rerun, outcome.ID)
	if err != nil {
		return fmt.Errorf("it ran again as call %s, which can't be read back: %w", outcome.ID, err)
	}
	if inv.asJSON {
		return inv.console.Out.JSON(comparison)
	}
	if redact.Touches(slices.Concat(comparison.Original.Redacted, comparison.Rerun.Redacted), "result") {
		inv.console.Notef("The result has redacted values, which can't be compared.")
	}
	return printComparison(inv.console.Out, comparison)
}

func printComparison(out ui.Stream, c app.Comparison) error {
	table := out.Table()
	table.Row(append([]ui.Cell{ui.Text("before")}, callCells(out, c.Original)[:5]...)...)
	table.Row(append([]ui.Cell{ui.Text("now")}, callCells(out, c.Rerun)[:5]...)...)
	if err := table.Flush(); err != nil {
		return err
	}
	if len(c.Changes) == 0 {
		return out.Linef("\nThe result is the same.")
	}
	return errors.Join(out.Linef("\nThe result differs in %s:", count(len(c.Changes)+c.MoreChanges, "place")), out.Diff(c.Changes, c.MoreChanges))
}
