package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/projections"
)

func threadCommand(inv *invocation) *cobra.Command {
	return noun("thread", "List and read the conversations of ask and chat", threadListCommand(inv), threadShowCommand(inv))
}

func threadListCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List this project's threads, the latest first",
		Args:  cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			threads, err := runtime.Queries.Threads(ctx, runtime.Config.ProjectID)
			out := inv.console.Out
			switch {
			case err != nil:
				return err
			case inv.asJSON:
				return out.JSON(struct {
					Threads []*projections.Thread `json:"threads"`
					Count   int                   `json:"count"`
				}{threads, len(threads)})
			case len(threads) == 0:
				inv.console.Hintf("No threads. Start one with graph ask or graph chat.")
			}
			table := out.Table("ID", "UPDATED", "TURNS", "TITLE")
			for _, thread := range threads {
				table.Row(ui.Cell{Text: thread.ID.String(), Style: ui.Faint}, ui.Text(showTime(out, thread.UpdatedAt)),
					ui.Text(strconv.Itoa(thread.TurnCount)), ui.Text(thread.Title))
			}
			return table.Flush()
		}),
	})
}

func threadShowCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "show ID",
		Short:             "Print a thread's messages, tool calls and answers",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			if args[0] == "" {
				return usageErrorf("the id is empty")
			}
			thread, err := runtime.Thread(ctx, args[0])
			if err != nil {
				return err
			}
			turns, err := runtime.Queries.Turns(ctx, thread)
			if err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					*projections.Thread
					Turns []projections.Turn `json:"turns"`
				}{thread, turns})
			}
			return printTurns(inv.console.Out, turns)
		}),
	})
}

func printTurns(out ui.Stream, turns []projections.Turn) error {
	var lines []string
	for i, turn := range turns {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, out.Paint(ui.Faint, showTime(out, turn.At)+"  "+turn.Call.String()), out.Paint(ui.Bold, "> "+turn.Message))
		for _, call := range turn.ToolCalls {
			lines = append(lines, out.Paint(ui.Faint, fmt.Sprintf("→ %s %s  %s", call.Tool, call.Input, call.Status)))
		}
		if turn.Status == events.StatusOK {
			lines = append(lines, ui.Safe(turn.Content))
		} else {
			lines = append(lines, out.Paint(ui.Red, strings.TrimSuffix(string(turn.Status)+": "+turn.Error, ": ")))
		}
	}
	_, err := fmt.Fprintln(out, strings.Join(lines, "\n"))
	return err
}
