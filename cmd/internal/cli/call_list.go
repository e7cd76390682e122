package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/projections"
	"graph/projections/callindex"
)

const defaultCallLimit = 50

func callListCommand(inv *invocation) *cobra.Command {
	var filters filterFlags
	var limit int
	var follow bool
	command := reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List calls, newest first",
		Example: `  graph call list
  graph call list --tool 'user__*' --status error --since 2h
  graph call list --project . --grep 'connection refused'
  graph call list --follow`,
		Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if limit < 0 {
				return usageErrorf("--limit takes a number of calls, or 0 for all")
			}
			if follow && filters.Until != "" {
				return usageErrorf("--follow goes on until it is stopped, so it takes no --until")
			}
			return nil
		},
		RunE: filters.withSearch(inv, func(ctx context.Context, runtime *app.Runtime, search projections.Search) error {
			search.Limit = limit
			switch {
			case follow:
				return inv.followCalls(ctx, runtime, search)
			case inv.asJSON:
				return ui.StreamListing(inv.console.Out, "calls", runtime.Queries.Search(ctx, search))
			default:
				return inv.printCalls(runtime.Queries.Search(ctx, search))
			}
		}),
	})
	filters.register(inv, command)
	command.Flags().IntVarP(&limit, "limit", "n", defaultCallLimit, "how many calls to list; 0 for all")
	command.Flags().BoolVarP(&follow, "follow", "f", false, "list oldest first, and go on with each call as it ends")
	return command
}

func callCells(out ui.Stream, call callindex.Call) []ui.Cell {
	return []ui.Cell{
		{Text: call.ID.String(), Style: ui.Faint}, ui.Text(showTime(out, call.RequestedAt)), statusCell(call.Status),
		ui.Text(showDuration(out, call.DurationMS)), {Text: call.Tool, Style: ui.Cyan}, ui.Text(call.Actor), ui.Text(string(call.Input)),
	}
}

func callTable(out ui.Stream) *ui.Table {
	return out.Table("ID", "TIME", "STATUS", "TOOK", "TOOL", "ACTOR", "INPUT")
}

func (inv *invocation) printCalls(calls iter.Seq2[callindex.Call, error]) error {
	out, empty := inv.console.Out, true
	table := callTable(out)
	for call, err := range calls {
		if err != nil {
			return err
		}
		empty = false
		table.Row(callCells(out, call)...)
	}
	if empty {
		inv.console.Hintf("No calls.")
	}
	inv.console.ClearProgress()
	return table.Flush()
}

func (inv *invocation) followCalls(ctx context.Context, runtime *app.Runtime, search projections.Search) error {
	out := inv.console.Out
	table := callTable(out)
	inv.console.Hintf("Following the log. Ctrl-C stops.")
	err := runtime.Queries.Follow(ctx, search, func(calls []callindex.Call) error {
		inv.console.ClearProgress()
		for _, call := range calls {
			if inv.asJSON {
				if err := out.JSONLine(call); err != nil {
					return err
				}
				continue
			}
			cells := callCells(out, call)
			if out.IsTerminal() { // room for the rows to come
				cells[2].Text, cells[3].Text = fmt.Sprintf("%-*s", len("cancelled"), cells[2].Text), fmt.Sprintf("%-*s", len("1m0.1s"), cells[3].Text)
			}
			table.Row(cells...)
		}
		if inv.asJSON || len(calls) == 0 {
			return nil
		}
		return table.Flush()
	})
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return nil
	}
	return err
}
