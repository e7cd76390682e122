package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/projections"
	"graph/projections/callindex"
)

const sinceUsage = "only from `AT` on: a sequence number, a date, a time, or an age such as 2h or 7d"

// filterFlags are the FILTERS of the commands that pick calls.
type filterFlags struct{ app.Filters }

func (f *filterFlags) register(inv *invocation, command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.Tool, "tool", "", "only tools that match this `GLOB`")
	flags.StringVar(&f.Status, "status", "", "only this `STATUS`: "+strings.Join(app.StatusNames(), ", "))
	flags.StringVar(&f.Actor, "actor", "", "only this `ACTOR`")
	flags.StringVar(&f.Project, "project", "", "only this `PROJECT`, by its id or its directory")
	flags.StringArrayVar(&f.Labels, "label", nil, "only calls with this label, as `key=value`")
	flags.StringVar(&f.Batch, "batch", "", "only the batch with this `ID`")
	flags.StringVar(&f.Parent, "parent", "", "only calls made by the call with this `ID`")
	flags.StringVar(&f.Since, "since", "", sinceUsage)
	flags.StringVar(&f.Until, "until", "", "only up to and including `AT`")
	flags.StringVar(&f.Grep, "grep", "", "only calls whose input or result holds this `TEXT`")
	flags.BoolVar(&f.All, "all", false, "also the calls of no catalog tool, such as a plan's questions and model requests")
	_ = command.RegisterFlagCompletionFunc("tool", inv.completeAnyToolName) // fails only for a flag that isn't there
	_ = command.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(app.StatusNames(), cobra.ShellCompDirectiveNoFileComp))
}

// withSearch is the RunE of a command that picks calls. Wrong usage starts no host.
func (f *filterFlags) withSearch(inv *invocation, run func(context.Context, *app.Runtime, projections.Search) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		filter, err := f.Parse(inv.now())
		if err != nil {
			return usageErrorf("--%w", err)
		}
		return inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			if filter.Project, err = runtime.ProjectID(ctx, f.Project); err != nil {
				return fmt.Errorf("--project: %w", err)
			}
			return run(ctx, runtime, projections.Search{Page: callindex.Page{Filter: filter}, Grep: f.Grep})
		})(command, args)
	}
}

// parsePointFlag reads the AT of a flag.
func (inv *invocation) parsePointFlag(flag, text string, edge app.DayEdge) (callindex.Point, error) {
	point, err := app.ParsePoint(text, inv.now(), edge)
	if err != nil {
		return point, usageErrorf("--%s: %w", flag, err)
	}
	return point, nil
}
