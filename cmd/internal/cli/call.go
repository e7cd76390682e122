package cli

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

const defaultCallLimit = 50

func callCommand(inv *invocation) *cobra.Command {
	return noun("call", "Look through the record of calls", callListCommand(inv), callShowCommand(inv))
}

func callListCommand(inv *invocation) *cobra.Command {
	var filters filterFlags
	var page callindex.Page
	command := reporting(inv, &cobra.Command{
		Use:     "list",
		Short:   "List calls, newest first",
		Example: "  graph call list\n  graph call list --tool 'user__*' --status error --since 2h",
		Args:    cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) (err error) {
			if page.Limit < 0 {
				return usageErrorf("--limit takes a number of calls, or 0 for all")
			}
			page.Filter, err = filters.parse(inv.now())
			return err
		},
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			calls := func(yield func(callindex.Call, error) bool) {
				for row, err := range runtime.Queries.Calls(ctx, page) {
					if !yield(row.Call, err) {
						return
					}
				}
			}
			if inv.asJSON {
				return ui.StreamListing(inv.console.Out, "calls", calls)
			}
			return inv.printCalls(calls)
		}),
	})
	filters.register(inv, command)
	command.Flags().IntVarP(&page.Limit, "limit", "n", defaultCallLimit, "how many calls to list; 0 for all")
	return command
}

func (inv *invocation) printCalls(calls iter.Seq2[callindex.Call, error]) error {
	out, empty := inv.console.Out, true
	table := out.Table("ID", "TIME", "STATUS", "TOOK", "TOOL", "ACTOR", "INPUT")
	for call, err := range calls {
		if err != nil {
			return err
		}
		empty = false
		table.Row(ui.Cell{Text: call.ID.String(), Style: ui.Faint}, ui.Text(showTime(out, call.RequestedAt)), statusCell(call.Status),
			ui.Text(showDuration(out, call.DurationMS)), ui.Cell{Text: call.Tool, Style: ui.Cyan}, ui.Text(call.Actor), ui.Text(string(call.Input)))
	}
	if empty {
		inv.console.Hintf("No calls.")
	}
	return table.Flush()
}

func statusCell(status events.Status) ui.Cell {
	style := ui.Yellow
	switch status {
	case events.StatusOK:
		style = ui.Green
	case events.StatusError, events.StatusUnknown:
		style = ui.Red
	case events.StatusQueued, events.StatusRunning:
		style = ui.Cyan
	}
	return ui.Cell{Text: string(status), Style: style}
}

// showTime is local for a person, and UTC for a script.
func showTime(out ui.Stream, at time.Time) string {
	if out.IsTerminal() {
		return at.Local().Format(time.DateTime)
	}
	return at.UTC().Format(time.RFC3339)
}

// showDuration has a unit for a person, and is milliseconds for a script.
func showDuration(out ui.Stream, ms *int64) string {
	switch {
	case ms == nil:
		return "-"
	case !out.IsTerminal():
		return strconv.FormatInt(*ms, 10)
	case *ms < 1000:
		return fmt.Sprintf("%dms", *ms)
	default:
		return (time.Duration(*ms) * time.Millisecond).Round(100 * time.Millisecond).String()
	}
}

func parseCallID(text string) (events.ID, error) {
	id, err := events.ParseID(text)
	if err != nil {
		return id, fmt.Errorf("%q is not the id of a call; graph call list shows them", text)
	}
	return id, nil
}

func callShowCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "show ID",
		Short: "Show one call with its whole input and result",
		Args:  cobra.ExactArgs(1),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			id, err := parseCallID(args[0])
			if err != nil {
				return err
			}
			call, err := runtime.Queries.Call(ctx, id)
			if err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(call)
			}
			return printCall(inv.console.Out, call)
		}),
	})
}

func printCall(out ui.Stream, call callindex.Call) error {
	if err := printCallFacts(out, call); err != nil {
		return err
	}
	input, err := jsonvalue.Pretty(jsonvalue.MustMarshal(call.Input))
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(out, "\n%s\n%s\n", out.Paint(ui.Faint, "input:"), input); err != nil || !call.Status.Ended() {
		return err
	}
	if _, err := fmt.Fprintf(out, "\n%s\n", out.Paint(ui.Faint, "result:")); err != nil {
		return err
	}
	return out.JSON(call.Result)
}

func printCallFacts(out ui.Stream, call callindex.Call) error {
	facts := out.Facts()
	facts.Add("id", call.ID.String())
	facts.AddCell("tool", ui.Cell{Text: call.Tool, Style: ui.Cyan})
	facts.AddCell("status", statusCell(call.Status))
	facts.Add("requested", showTime(out, call.RequestedAt))
	if call.DurationMS != nil {
		facts.Add("took", fmt.Sprintf("%d ms", *call.DurationMS))
	}
	facts.Add("actor", fmt.Sprintf("%s (%s)", call.Actor, call.ActorKind))
	if call.ActorKind != events.ActorUser {
		facts.Add("user", orEmpty(call.User))
	}
	facts.Add("machine", orEmpty(call.Machine))
	facts.Add("project", orEmpty(call.Project))
	facts.Add("surface", string(call.Surface))
	facts.Add("client", orEmpty(call.Client))
	facts.Add("parent", orEmpty(call.Parent))
	facts.Add("step", orEmpty(call.Step))
	facts.Add("batch", orEmpty(call.Batch))
	facts.Add("worker", orEmpty(call.Worker))
	facts.Add("definition", orEmpty(call.Definition))
	for _, name := range slices.Sorted(maps.Keys(call.Labels)) {
		facts.Add("label", name+"="+call.Labels[name])
	}
	facts.Add("redacted", strings.Join(call.Redacted, ", "))
	for _, violation := range call.Violations {
		facts.Add("violation", fmt.Sprintf("%q breaks the output schema's %s", violation.Path, violation.Keyword))
	}
	for _, note := range call.Notes {
		facts.Add("note", fmt.Sprintf("a later ending, at %s, said %s", showTime(out, note.At), note.Status))
	}
	return facts.Flush()
}

func orEmpty[T any](value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(*value)
}
