package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/plan"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
)

func planCommand(inv *invocation) *cobra.Command {
	return noun("plan", "Check, run, resume and replay plans",
		planListCommand(inv), planShowCommand(inv), planValidateCommand(inv),
		planRunCommand(inv), planResumeCommand(inv), planReplayCommand(inv), planDraftCommand(inv), planEditingCommand())
}

// planEditingCommand answers those who know the original graph.
func planEditingCommand() *cobra.Command {
	return &cobra.Command{
		Use: "new", Aliases: []string{"set", "unset", "step"}, Hidden: true, DisableFlagParsing: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return fmt.Errorf("plan %s is a command of the original graph that this one doesn't have; "+
				"edit the plan's YAML file and check it with graph plan validate, or use graph plan draft or graph workbench", command.CalledAs())
		},
	}
}

func planListCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List the plans",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			project, err := inv.project()
			if err != nil {
				return err
			}
			listing := project.ListPlans()
			if inv.asJSON {
				return inv.console.Out.JSON(listing)
			}
			for _, skipped := range listing.Skipped {
				inv.console.Warn("skipped " + skipped.Error)
			}
			for _, hidden := range listing.Hidden {
				inv.console.Notef("%s is hidden: it requires the MCP servers %s.", hidden.Identifier, strings.Join(hidden.MissingServers, ", "))
			}
			if listing.Count == 0 {
				inv.console.Hintf("No plans. They are YAML files in ./.graph/plans.")
				return nil
			}
			table := inv.console.Out.Table("PLAN", "STEPS", "FINISH", "DESCRIPTION")
			for _, p := range listing.Plans {
				summary, _, _ := strings.Cut(p.Description, "\n")
				table.Row(ui.Cell{Text: p.Identifier, Style: ui.Cyan}, ui.Text(fmt.Sprint(p.Steps)), ui.Text(p.Finish), ui.Text(summary))
			}
			return table.Flush()
		},
	})
}

func planShowCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "show NAME|FILE",
		Short:             "Print a plan",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completePlanName,
		RunE: func(_ *cobra.Command, args []string) error {
			project, err := inv.project()
			if err != nil {
				return err
			}
			f, err := project.FindPlanOrFile(args[0])
			if err != nil {
				return err
			}
			if err := f.Err(); err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(f.Plan.Document)
			}
			inv.console.Hintf("# %s", f.Path)
			text := strings.TrimPrefix(strings.ReplaceAll(string(f.Text), "\r\n", "\n"), "\ufeff")
			return inv.console.Out.Linef("%s", strings.TrimSuffix(text, "\n"))
		},
	})
}

func planValidateCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "validate NAME|FILE",
		Short: "Check a plan against the catalog and the shapes of its tools",
		Long: `Check a plan, and those that it calls. Nothing is run, and no server is started.

Each template path is held against the declared or observed shape of the step that it reads.
A path that no shape has is a note; it is a problem only where a declared schema rules it out.`,
		Example:           "  graph plan validate latest_changes\n  graph plan validate drafts/release.yaml",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completePlanName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			f, err := runtime.FindPlanOrFile(args[0])
			if err != nil {
				return err
			}
			verdict, err := runtime.ValidatePlan(ctx, f)
			if err != nil {
				return err
			}
			if err := inv.printVerdict(verdict); err != nil || verdict.OK {
				return err
			}
			return fmt.Errorf("%s in the plan %s", count(len(verdict.Problems), "problem"), verdict.Plan)
		}),
	})
}

func (inv *invocation) printVerdict(verdict app.PlanVerdict) error {
	if inv.asJSON {
		return inv.console.Out.JSON(verdict)
	}
	lines := verdict.Problems
	for _, note := range verdict.Notes {
		lines = append(lines, "note: "+note)
	}
	if verdict.OK {
		lines = append(lines, fmt.Sprintf("%s: %s, no problems", verdict.Plan, count(verdict.Steps, "step")))
	}
	return inv.console.Out.Linef("%s", strings.Join(lines, "\n"))
}

func (inv *invocation) completePlanName(_ *cobra.Command, args []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	if project, err := inv.project(); err == nil && len(args) == 0 {
		for _, p := range project.ListPlans().Plans {
			if strings.HasPrefix(p.Identifier, typed) {
				names = append(names, cobra.CompletionWithDesc(p.Identifier, ui.Safe(p.Name)))
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (inv *invocation) completePlanInputKey(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		args = []string{plan.Prefix + strings.TrimPrefix(args[0], plan.Prefix)}
	}
	return inv.completeInputKey(command, args, typed)
}
