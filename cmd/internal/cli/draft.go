package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/app"
	"graph/executor"
	"graph/executor/planner"
	"graph/projections/usage"
)

type drafter func(*app.Runtime, context.Context, executor.Scope, string) (planner.Draft, error)

func planDraftCommand(inv *invocation) *cobra.Command {
	return draftCommand(inv, "plan", "list the authors of the last N commits", (*app.Runtime).DraftPlan)
}

func toolDraftCommand(inv *invocation) *cobra.Command {
	return draftCommand(inv, "tool", "count the lines of a file", (*app.Runtime).DraftTool)
}

func draftCommand(inv *invocation, what, example string, write drafter) *cobra.Command {
	var save bool
	command := reporting(inv, &cobra.Command{
		Use:               "draft GOAL",
		Short:             "Have a model write a " + what + " file",
		Long:              "Have a model write a " + what + " file, and print it once it is valid. It is not run: read it first.",
		Example:           "  graph " + what + ` draft "` + example + `" --save`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, words []string) error {
			ctx, goal := command.Context(), strings.TrimSpace(strings.Join(words, " "))
			if goal == "" {
				return usageErrorf("the goal is empty")
			}
			runtime, err := inv.modelRuntime(ctx, config.RolePlanner)
			if err != nil {
				return err
			}
			scope, err := inv.scope(runtime)
			if err != nil {
				return err
			}
			inv.narrate(&scope)
			draft, err := write(runtime, ctx, scope, goal)
			if err != nil {
				return err
			}
			var path string
			if save {
				path, err = runtime.SaveDraft(ctx, draft)
			}
			return errors.Join(inv.printDraft(ctx, runtime, draft, path), err) // one that wasn't saved must not be lost
		},
	})
	command.Flags().BoolVar(&save, "save", false, "write it into the project; no file is ever replaced")
	return command
}

func (inv *invocation) printDraft(ctx context.Context, runtime *app.Runtime, draft planner.Draft, path string) error {
	if inv.asJSON {
		total, err := runtime.Queries.Usage(ctx, draft.Call)
		return errors.Join(err, inv.console.Out.JSON(struct {
			planner.Draft
			Saved string      `json:"saved,omitzero"`
			Usage usage.Total `json:"usage"`
		}{draft, path, total}))
	}
	err := inv.console.Out.Document(draft.Text)
	for _, note := range draft.Notes {
		inv.console.Notef("Note: %v", note)
	}
	if path != "" {
		inv.console.Notef("Saved %s as %s.", path, draft.Tool())
	}
	inv.mentionUsage(ctx, runtime, draft.Call)
	return err
}
