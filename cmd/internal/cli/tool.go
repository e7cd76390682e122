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
		toolListCommand(inv), toolShowCommand(inv), toolTestCommand(inv), toolValidateCommand(inv))
}

func toolListCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:     "list",
		Short:   "List the catalog, grouped by source",
		Example: "  graph tool list\n  graph tool list --json",
		Args:    cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			tools, skipped, err := runtime.ListTools(ctx)
			if err != nil {
				return err
			}
			for _, s := range skipped {
				inv.console.Warn("skipped " + describeSkipped(s))
			}
			if inv.asJSON {
				return inv.console.Out.JSON(app.NewToolListing(tools, skipped))
			}
			return printTools(inv.console.Out, tools)
		}),
	})
}

func describeSkipped(s catalog.Skipped) string {
	if strings.HasPrefix(s.Error, s.Path) {
		return s.Error
	}
	return s.Path + ": " + s.Error
}

func printTools(out ui.Stream, tools []projections.Tool) error {
	table := out.Table()
	for i, tool := range tools {
		if i == 0 || tool.Source != tools[i-1].Source {
			table.Group(tool.Source)
		}
		access := ui.Cell{Text: "writes", Style: ui.Yellow}
		if tool.ReadOnly {
			access = ui.Cell{Text: "read-only", Style: ui.Faint}
		}
		seen := strconv.FormatInt(tool.SeenCount, 10)
		if out.IsTerminal() {
			seen = "seen " + seen
		}
		table.Row(ui.Cell{Text: tool.Name, Style: ui.Cyan}, access, ui.Cell{Text: seen, Style: ui.Faint}, ui.Text(tool.Description))
	}
	return table.Flush()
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
