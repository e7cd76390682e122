package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/projections"
	"graph/projections/callindex"
	"graph/shapes"
	"graph/shapes/jsonvalue"
)

// treeInputBytes bounds the preview of an input in a row of a tree.
const treeInputBytes = 512

func callShowCommand(inv *invocation) *cobra.Command {
	var tree bool
	command := reporting(inv, &cobra.Command{
		Use:   "show ID",
		Short: "Show one call with its whole input and result",
		Args:  cobra.ExactArgs(1),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			id, err := app.ParseCallID(args[0])
			if err != nil {
				return err
			}
			if tree {
				return inv.showTree(ctx, runtime, id)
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
	command.Flags().BoolVar(&tree, "tree", false, "show all that ran inside it")
	return command
}

func (inv *invocation) showTree(ctx context.Context, runtime *app.Runtime, id events.ID) error {
	out := inv.console.Out
	read := runtime.Queries.Outline // a table shows no result, and only the start of an input
	if inv.asJSON {
		read = runtime.Queries.Tree
	}
	tree, err := read(ctx, id)
	if err != nil {
		return err
	}
	if inv.asJSON {
		return out.JSON(tree)
	}
	table := out.Table("ID", "STATUS", "TOOK", "TOOL", "STEP", "INPUT")
	var add func(call *projections.Tree, branch, trunk string)
	add = func(call *projections.Tree, branch, trunk string) {
		table.Row(ui.Cell{Text: call.ID.String(), Style: ui.Faint}, statusCell(call.Status), ui.Text(showDuration(out, call.DurationMS)),
			ui.Cell{Text: branch + call.Tool, Style: ui.Cyan}, ui.Text(orEmpty(call.Step)), ui.Text(string(shapes.Preview(call.Input, treeInputBytes))))
		children := app.WithControlSteps(call)
		for i, child := range children {
			if i < len(children)-1 {
				add(child, trunk+"├─ ", trunk+"│  ")
			} else {
				add(child, trunk+"└─ ", trunk+"   ")
			}
		}
	}
	add(tree, "", "")
	return table.Flush()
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
	facts.Add("queue", orEmpty(call.Queue))
	facts.Add("worker", orEmpty(call.Worker))
	for _, claim := range call.Claims {
		attempt := fmt.Sprintf("%d, at %s, by %s on %s", claim.Attempt, showTime(out, claim.At), claim.Worker, claim.Machine)
		if !claim.LostAt.IsZero() {
			attempt += "; lost at " + showTime(out, claim.LostAt)
		}
		facts.Add("attempt", attempt)
	}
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
