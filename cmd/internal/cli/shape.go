package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/catalog/suggest"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/projections/callindex"
	"graph/projections/shapecache"
)

func shapeCommand(inv *invocation) *cobra.Command {
	return noun("shape", "See what each tool really returns", shapeListCommand(inv), shapeShowCommand(inv),
		shapeFieldsCommand(inv), shapeHistoryCommand(inv), shapeCheckCommand(inv), shapeExportCommand(inv), shapeResetCommand(inv))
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
	var at string
	command := reporting(inv, &cobra.Command{
		Use:               "show NAME",
		Short:             "Print the schema that covers all of a tool's results, with an example",
		Example:           "  graph shape show user__recent_commits\n  graph shape show user__recent_commits --at 7d",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completeToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			point, err := inv.parsePointFlag("at", at, app.EndOfDay)
			if err != nil {
				return err
			}
			shape, err := findShape(ctx, runtime, args[0], point)
			if err != nil {
				return err
			}
			inv.console.ClearProgress()
			return inv.console.Out.JSON(showShape(shape))
		}),
	})
	command.Flags().StringVar(&at, "at", "", "as it was `AT` a sequence number, a date, a time, or an age such as 2h or 7d")
	return command
}

// findShape returns a tool's shape at a point, or now if that is zero.
func findShape(ctx context.Context, runtime *app.Runtime, name string, at callindex.Point) (*shapecache.Observed, error) {
	refs := []shapecache.Ref{runtime.ShapeRef(ctx, name)}
	if at != (callindex.Point{}) && refs[0].Key != "" { // the tool may have been edited since
		refs = append(refs, shapecache.Ref{Tool: name, Project: runtime.Config.ProjectID})
	}
	found, err := runtime.Queries.At(at).Shapes(ctx, refs...)
	if err != nil {
		return nil, err
	}
	if shape := cmp.Or(found...); shape != nil {
		return shape, nil
	}
	return nil, noShapeError(ctx, runtime, refs[0])
}

// onShape completes a command whose one argument names a tool that has a shape.
func (inv *invocation) onShape(command *cobra.Command, run func(context.Context, *app.Runtime, shapecache.Info) error) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.ExactArgs(1), inv.completeToolName
	command.RunE = inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
		shape, err := findShape(ctx, runtime, args[0], callindex.Point{})
		if err != nil {
			return err
		}
		return run(ctx, runtime, shape.Info)
	})
	return reporting(inv, command)
}

func shapeResetCommand(inv *invocation) *cobra.Command {
	return inv.onShape(&cobra.Command{
		Use:   "reset NAME",
		Short: "Start a tool's shape afresh",
		Long:  "Start a tool's shape, its history and its violations afresh. The calls stay in the log, and shape show --at still finds the old shape.",
	}, func(ctx context.Context, runtime *app.Runtime, shape shapecache.Info) error {
		by, err := runtime.Origin(events.SurfaceCLI)
		if err != nil {
			return err
		}
		if err := runtime.ResetShape(ctx, shape, by); err != nil {
			return err
		}
		if inv.asJSON {
			return inv.console.Out.JSON(struct {
				Tool      string `json:"tool"`
				Forgotten int64  `json:"forgotten"`
			}{shape.Tool, shape.SeenCount})
		}
		inv.console.Notef("The shape of %s starts afresh, without its %s so far.", shape.Tool, count(shape.SeenCount, "result"))
		return nil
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
	if near := suggest.Nearest(ref.Tool, known); len(near) > 0 && near[0] != ref.Tool {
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
