package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/projections/shapecache"
	"graph/shapes"
)

// observedShape warns that what follows is not the schema that counts, if the tool declares one.
func (inv *invocation) observedShape(ctx context.Context, runtime *app.Runtime, info shapecache.Info) (*shapes.Shape, error) {
	if tool := runtime.ToolOf(ctx, info); tool != nil && tool.OutputSchema != nil {
		inv.console.Notef("This is what %s has returned. Its declared output schema takes precedence: graph tool show %[1]s", info.Tool)
	}
	return runtime.Queries.Shape(ctx, info.Key)
}

// listedField is one of the fields in the JSON of `shape fields`.
type listedField struct {
	Path    string         `json:"path"`
	Types   []string       `json:"types"`
	Present int64          `json:"present"`
	OutOf   int64          `json:"out_of"`
	Sample  jsontext.Value `json:"sample"`
}

func shapeFieldsCommand(inv *invocation) *cobra.Command {
	return inv.onShape(&cobra.Command{
		Use:     "fields NAME",
		Short:   "List each template path in a tool's results, with its types and a sample",
		Example: "  graph shape fields user__recent_commits",
	}, func(ctx context.Context, runtime *app.Runtime, info shapecache.Info) error {
		shape, err := inv.observedShape(ctx, runtime, info)
		if err != nil {
			return err
		}
		var fields []listedField
		for _, field := range shape.Fields() {
			fields = append(fields, listedField(field))
		}
		if inv.asJSON {
			return inv.console.Out.JSON(struct {
				Fields []listedField `json:"fields"`
				Count  int           `json:"count"`
			}{fields, len(fields)})
		}
		table := inv.console.Out.Table("PATH", "TYPE", "PRESENT", "SAMPLE")
		for _, field := range fields {
			present, sample := ui.Text(fmt.Sprintf("%d/%d", field.Present, field.OutOf)), string(field.Sample)
			if field.Present < field.OutOf {
				present.Style = ui.Yellow
			}
			if sample == "null" {
				sample = ""
			}
			table.Row(pathCell(field.Path), ui.Text(strings.Join(field.Types, "|")), present, ui.Cell{Text: sample, Style: ui.Faint})
		}
		return table.Flush()
	})
}

func shapeExportCommand(inv *invocation) *cobra.Command {
	command := &cobra.Command{
		Use:     "export NAME",
		Short:   "Print a tool's shape as JSON Schema, TypeScript, Go or an output_schema block",
		Long:    "Print a tool's shape as JSON Schema, TypeScript, Go or an output_schema block. A field is required if it has always been there.",
		Example: "  graph shape export user__recent_commits --format typescript > commits.ts",
	}
	format := formatFlag(command, "jsonschema", "typescript", "go", "yaml")
	inv.onShape(command, func(ctx context.Context, runtime *app.Runtime, info shapecache.Info) error {
		shape, err := inv.observedShape(ctx, runtime, info)
		if err != nil {
			return err
		}
		var text string
		switch format.value {
		case "typescript":
			text = shape.TypeScript(info.Tool)
		case "go":
			text = shape.Go(info.Tool)
		case "yaml":
			text = shape.YAML()
		default:
			return inv.console.Out.JSON(shape.JSONSchema())
		}
		if inv.console.Out.IsTerminal() {
			text = ui.Safe(text)
		}
		_, err = fmt.Fprint(inv.console.Out, text)
		return err
	})
	command.MarkFlagsMutuallyExclusive("json", "format")
	return command
}
