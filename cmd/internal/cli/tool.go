package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

func toolCommand(inv *invocation) *cobra.Command {
	return noun("tool", "List, inspect and call the tools of the catalog",
		toolListCommand(inv), toolShowCommand(inv), toolTestCommand(inv), toolValidateCommand(inv), toolStatsCommand(inv),
		toolHistoryCommand(inv), toolApproveCommand(inv), toolDraftCommand(inv))
}

func toolListCommand(inv *invocation) *cobra.Command {
	var at string
	command := reporting(inv, &cobra.Command{
		Use:   "list [WORDS]",
		Short: "List the catalog, or search it",
		Long: `List the catalog, grouped by source. With words, list the tools that match any of them
in their name, description or input names, the best first.`,
		Example:           "  graph tool list\n  graph tool list create issue\n  graph tool list --at 7d --json",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, words []string) error {
			tools, skipped, err := inv.listTools(command.Context(), at)
			if err != nil {
				return err
			}
			inv.warnOfSkipped(skipped)
			query := strings.TrimSpace(strings.Join(words, " "))
			if query != "" {
				tools = app.RankTools(tools, query)
			}
			switch {
			case inv.asJSON:
				return inv.console.Out.JSON(app.NewToolListing(tools, skipped))
			case len(tools) == 0 && query != "":
				inv.console.Hintf("No tool matches %q.", query)
			case len(tools) == 0:
				inv.console.Hintf("No tool of this project had been recorded by then.")
			case query != "":
				return printRankedTools(inv.console.Out, tools)
			}
			return printTools(inv.console.Out, tools)
		},
	})
	command.Flags().StringVar(&at, "at", "", "the catalog as recorded at `AT`: a sequence number, a date, a time, or an age such as 7d")
	return command
}

// listTools lists the catalog as it is, or as it was recorded at a point.
func (inv *invocation) listTools(ctx context.Context, at string) ([]projections.Tool, []catalog.Skipped, error) {
	point, err := app.ParsePoint(at, inv.now(), app.EndOfDay)
	if err != nil {
		return nil, nil, usageErrorf("--at: %w", err)
	}
	runtime, err := inv.runtime(ctx)
	if err != nil {
		return nil, nil, err
	}
	if at == "" {
		return runtime.ListTools(ctx)
	}
	defer inv.console.ClearProgress()
	tools, err := runtime.ToolsAt(ctx, point)
	return tools, nil, err
}

func (inv *invocation) warnOfSkipped(skipped []catalog.Skipped) {
	for _, s := range skipped {
		inv.console.Warn("skipped " + describeSkipped(s))
	}
}

func describeSkipped(s catalog.Skipped) string {
	if strings.HasPrefix(s.Error, s.Path) {
		return s.Error
	}
	return s.Path + ": " + s.Error
}

// printTools groups tools by their source.
func printTools(out ui.Stream, tools []projections.Tool) error {
	table := out.Table()
	for i, tool := range tools {
		if i == 0 || tool.Source != tools[i-1].Source {
			table.Group(tool.Source)
		}
		table.Row(toolRow(out, tool)...)
	}
	return table.Flush()
}

func printRankedTools(out ui.Stream, tools []projections.Tool) error {
	table := out.Table()
	table.Group("best match first")
	for _, tool := range tools {
		table.Row(toolRow(out, tool)...)
	}
	return table.Flush()
}

func toolRow(out ui.Stream, tool projections.Tool) []ui.Cell {
	access := ui.Cell{Text: "writes", Style: ui.Yellow}
	switch {
	case tool.AwaitsApproval:
		access = ui.Cell{Text: "unapproved", Style: ui.Red}
	case tool.ReadOnly:
		access = ui.Cell{Text: "read-only", Style: ui.Faint}
	}
	seen := strconv.FormatInt(tool.SeenCount, 10)
	if out.IsTerminal() {
		seen = "seen " + seen
	}
	return []ui.Cell{{Text: tool.Name, Style: ui.Cyan}, access, {Text: seen, Style: ui.Faint}, ui.Text(tool.Description)}
}

func toolShowCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "show NAME",
		Short:             "Show a tool's description and schemas",
		Long:              "Show a tool's description and schemas. Where it declares no output schema, the observed one is shown.",
		Example:           "  graph tool show builtin__jq",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completeToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			tool, err := runtime.DescribeTool(ctx, args[0])
			if err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(app.NewToolDetails(tool))
			}
			return printTool(inv.console.Out, tool)
		}),
	})
}

func printTool(out ui.Stream, tool projections.Tool) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n", out.Paint(ui.Bold, tool.Name), ui.Safe(strings.TrimSpace(tool.Description)))
	if tool.AwaitsApproval {
		fmt.Fprintf(&text, "\n%s\n", out.Paint(ui.Red, "awaits approval: see `graph tool history "+tool.Name+"`"))
	}
	schema, declared := tool.BestSchema()
	schemaTitle, example := "output schema:", tool.OutputExample
	if schema != nil && !declared {
		schemaTitle = fmt.Sprintf("output schema (observed in %s):", count(tool.SeenCount, "call"))
		if example == nil {
			example = tool.Observed.Example
		}
	}
	for _, section := range []struct {
		title string
		value jsontext.Value
	}{{"input schema:", tool.InputSchema}, {schemaTitle, schema}, {"output example:", example}} {
		if section.value == nil {
			continue
		}
		pretty, err := jsonvalue.Pretty(section.value)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "\n%s\n%s\n", out.Paint(ui.Faint, section.title), pretty)
	}
	source := tool.File
	if source == "" {
		source = tool.Source
	}
	_, err := fmt.Fprintf(out, "%s%s %s\n", &text, out.Paint(ui.Faint, "source:"), ui.Safe(source))
	return err
}

// count is "1 call" or "2 calls".
func count[N int | int64 | uint64](n N, singular string) string {
	if n == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %ss", n, singular)
}
