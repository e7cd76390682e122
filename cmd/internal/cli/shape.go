package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/catalog/suggest"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/projections/shapecache"
)

func shapeCommand(inv *invocation) *cobra.Command {
	return noun("shape", "See what each tool really returns", shapeListCommand(inv), shapeShowCommand(inv))
}

// shownShape is the JSON of `shape show`.
type shownShape struct {
	Example   jsontext.Value `json:"example"`
	Schema    jsontext.Value `json:"schema"`
	SeenCount int64          `json:"seen_count"`
	Tool      string         `json:"tool"`
}

func showShape(shape *shapecache.Observed) shownShape {
	return shownShape{Example: shape.Example, Schema: shape.Schema, SeenCount: shape.SeenCount, Tool: shape.Tool}
}

func shapeShowCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "show NAME",
		Short:             "Print the schema that covers all of a tool's results, with an example",
		Example:           "  graph shape show user__recent_commits",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completeToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			ref := runtime.ShapeRef(ctx, args[0])
			found, err := runtime.Queries.Shapes(ctx, ref)
			if err != nil {
				return err
			}
			if found[0] == nil {
				return noShapeError(ctx, runtime, ref)
			}
			return inv.console.Out.JSON(showShape(found[0]))
		}),
	})
}

func noShapeError(ctx context.Context, runtime *app.Runtime, ref shapecache.Ref) error {
	var known []string
	if ref.Key == "" { // not a tool here, so perhaps a slip
		infos, _ := runtime.Queries.ShapeInfos(ctx)
		for _, info := range infos {
			known = append(known, info.Tool)
		}
	}
	err := fmt.Errorf("no cached shape for tool %s", ref.Tool)
	if near := suggest.Nearest(ref.Tool, known); len(near) > 0 {
		return fmt.Errorf("%w\nDid you mean %s?", err, near[0]) // scripts match the first line whole
	}
	return err
}

func shapeListCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List the shapes of every project",
		Args:  cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			infos, err := runtime.Queries.ShapeInfos(ctx)
			if err != nil {
				return err
			}
			if inv.asJSON {
				return printShapesJSON(ctx, inv.console.Out, runtime, infos)
			}
			if len(infos) == 0 {
				inv.console.Hintf("No shapes yet. A tool gets one from its first result: graph tool test NAME")
			}
			table := inv.console.Out.Table("TOOL", "SEEN", "DEFINITION", "PROJECT")
			for _, info := range infos {
				table.Row(ui.Cell{Text: info.Tool, Style: ui.Cyan}, ui.Text(strconv.FormatInt(info.SeenCount, 10)),
					ui.Cell{Text: info.Definition, Style: ui.Faint}, ui.Text(info.Project))
			}
			return table.Flush()
		}),
	})
}

func printShapesJSON(ctx context.Context, out ui.Stream, runtime *app.Runtime, infos []shapecache.Info) error {
	type listedShape struct {
		shownShape
		Definition string  `json:"definition"`
		Project    *string `json:"project"`
	}
	refs := make([]shapecache.Ref, len(infos))
	for i, info := range infos {
		refs[i].Key = info.Key
	}
	found, err := runtime.Queries.Shapes(ctx, refs...)
	if err != nil {
		return err
	}
	var shapes []listedShape
	for _, shape := range found {
		if shape == nil {
			continue
		}
		listed := listedShape{shownShape: showShape(shape), Definition: shape.Definition}
		if shape.Project != "" {
			listed.Project = &shape.Project
		}
		shapes = append(shapes, listed)
	}
	return out.JSON(struct {
		Shapes []listedShape `json:"shapes"`
		Count  int           `json:"count"`
	}{shapes, len(shapes)})
}
