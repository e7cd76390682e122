package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/shapes/jsondiff"
)

func toolHistoryCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "history NAME",
		Short:             "Show each definition that a tool has had, and what changed",
		Example:           "  graph tool history tracker__create_issue",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completeToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			history, err := runtime.ToolHistory(ctx, args[0], inv.console.Warn)
			if err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(history)
			}
			for _, revision := range history.Definitions {
				if err := printRevision(inv.console.Out, revision); err != nil {
					return err
				}
			}
			return nil
		}),
	})
}

func printRevision(out ui.Stream, revision app.ToolRevision) error {
	fields := []string{
		out.Paint(ui.Faint, fmt.Sprint(revision.Seq)), showTime(out, revision.At),
		out.Paint(ui.Bold, string(revision.Change)), out.Paint(ui.Cyan, revision.Digest),
	}
	if approval := revision.Approval; approval != nil {
		fields = append(fields, out.Paint(ui.Green, "approved by "+approval.Actor+" at "+showTime(out, approval.At)))
	} else if revision.Held {
		fields = append(fields, out.Paint(ui.Red, "not approved"))
	}
	separator := "\t"
	if out.IsTerminal() {
		separator = "  "
	}
	if _, err := fmt.Fprintln(out, strings.TrimSpace(strings.Join(fields, separator))); err != nil {
		return err
	}
	switch {
	case len(revision.Changes) > 0:
		return out.Diff(revision.Changes, revision.MoreChanges)
	case revision.Change == app.RevisionChanged:
		return out.Linef("  only a value that the log redacts has changed")
	case revision.Held: // a new tool, all of which is up for approval
		return out.Diff(jsondiff.Compare(jsontext.Value("{}"), revision.Definition))
	default:
		return nil
	}
}

func toolApproveCommand(inv *invocation) *cobra.Command {
	var digest string
	command := reporting(inv, &cobra.Command{
		Use:   "approve NAME",
		Short: "Accept a pinned server's changed definition",
		Long: `Accept the definition that a pinned server now offers for a tool, and show how it differs
from the one that was approved before. The approval is recorded, with who gave it.`,
		Example: `  graph tool history tracker__create_issue
  graph tool approve tracker__create_issue --digest 5c1e0f3a9b7d2e48`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completeToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			by, err := runtime.Origin(events.SurfaceCLI)
			if err != nil {
				return err
			}
			out := inv.console.Out
			approval, err := runtime.ApproveTool(ctx, args[0], digest, by)
			switch {
			case err != nil:
				return err
			case inv.asJSON:
				return out.JSON(approval)
			case approval.Already:
				return out.Linef("%s is approved already, as %s", approval.Tool, approval.Digest)
			}
			if err := out.Linef("approved %s as %s", approval.Tool, approval.Digest); err != nil {
				return err
			}
			return out.Diff(approval.Changes, approval.MoreChanges)
		}),
	})
	command.Flags().StringVar(&digest, "digest", "", "approve only if the definition is still the one with this `DIGEST` in its history")
	return command
}
