package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/executor"
	"graph/projections"
	"graph/projections/shapecache"
	"graph/shapes"
)

const (
	// breaksPatience is how long a command whose work is done waits to learn what its result broke.
	breaksPatience = 2 * time.Second
	breaksNamed    = 3
)

func pathCell(path string) ui.Cell {
	return ui.Cell{Text: cmp.Or(path, "(the result)"), Style: ui.Cyan}
}

func shapeHistoryCommand(inv *invocation) *cobra.Command {
	return inv.onShape(&cobra.Command{
		Use:     "history NAME",
		Short:   "List how a tool's results have changed, oldest first",
		Example: "  graph shape history user__recent_commits",
	}, func(ctx context.Context, runtime *app.Runtime, shape shapecache.Info) error {
		drift, err := runtime.Queries.Drift(ctx, shape.Key)
		if err != nil {
			return err
		}
		if drift.Dropped > 0 {
			inv.console.Warn("only the latest changes are kept, and this leaves out " + count(drift.Dropped, "earlier one"))
		}
		out := inv.console.Out
		if inv.asJSON {
			return out.JSON(struct {
				Changes []shapecache.Change `json:"changes"`
				Count   int                 `json:"count"`
			}{drift.Changes, len(drift.Changes)})
		}
		if len(drift.Changes) == 0 {
			inv.console.Hintf("No changes in %s.", count(shape.SeenCount, "result"))
		}
		table := out.Table("SEQ", "TIME", "CALL", "CHANGE", "PATH")
		for _, change := range drift.Changes {
			kind := ui.Cell{Text: string(change.Change), Style: ui.Green}
			if change.Breaking {
				kind.Style = ui.Red
			}
			table.Row(ui.Text(strconv.FormatUint(change.Seq, 10)), ui.Text(showTime(out, change.At)),
				ui.Cell{Text: change.Call.String(), Style: ui.Faint}, kind, pathCell(change.Path))
		}
		return table.Flush()
	})
}

func shapeCheckCommand(inv *invocation) *cobra.Command {
	var since string
	command := reporting(inv, &cobra.Command{
		Use:   "check [NAME…]",
		Short: "Exit 4 if results broke a declared schema or changed in a breaking way",
		Long: `Exit 4 if results broke a declared schema or changed in a breaking way.

With no name, it checks this project's tools and the shared ones. graph shape reset accepts a change.`,
		Example:           "  graph shape check\n  graph shape check user__recent_commits --since 24h",
		ValidArgsFunction: inv.completeAnyToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, names []string) error {
			point, err := inv.parsePointFlag("since", since, app.StartOfDay)
			if err != nil {
				return err
			}
			checked, err := shapesToCheck(ctx, runtime, names)
			if err != nil {
				return err
			}
			var problems []app.Problem
			for _, shape := range checked {
				found, err := runtime.CheckShape(ctx, shape, point)
				if err != nil {
					return err
				}
				problems = append(problems, found...)
			}
			if err := inv.printShapeProblems(problems, len(checked)); err != nil || len(problems) == 0 {
				return err
			}
			return exitError{code: exitCheck}
		}),
	})
	command.Flags().StringVar(&since, "since", "", sinceUsage)
	return command
}

func shapesToCheck(ctx context.Context, runtime *app.Runtime, names []string) (infos []shapecache.Info, err error) {
	if len(names) == 0 {
		return runtime.CurrentShapes(ctx)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		ref := runtime.ShapeRef(ctx, name)
		found, err := runtime.Queries.Shapes(ctx, ref)
		switch {
		case err != nil:
			return nil, err
		case found[0] != nil:
			infos = append(infos, found[0].Info)
		case ref.Key == "": // a tool with no results has broken nothing, but a slip must not pass
			return nil, noShapeError(ctx, runtime, ref)
		}
	}
	return infos, nil
}

func (inv *invocation) printShapeProblems(problems []app.Problem, checked int) error {
	out := inv.console.Out
	if inv.asJSON {
		return out.JSON(struct {
			OK       bool          `json:"ok"`
			Checked  int           `json:"checked"`
			Problems []app.Problem `json:"problems"`
			Count    int           `json:"count"`
		}{len(problems) == 0, checked, problems, len(problems)})
	}
	table := out.Table("TIME", "CALL", "TOOL", "PROBLEM", "PATH")
	for _, p := range problems {
		problem := p.Problem
		if p.Results > 0 {
			problem = fmt.Sprintf("breaks %s in %s", p.Keyword, count(p.Results, "result"))
		}
		table.Row(ui.Text(showTime(out, p.At)), ui.Cell{Text: p.Call.String(), Style: ui.Faint},
			ui.Text(p.Tool), ui.Cell{Text: problem, Style: ui.Red}, pathCell(p.Path))
	}
	defer inv.console.Notef("%s in %s.", count(len(problems), "problem"), count(checked, "shape"))
	return table.Flush()
}

// watchBreaks asks what a result broke while the result is printed. warn then says so in one line.
func (inv *invocation) watchBreaks(ctx context.Context, runtime *app.Runtime, outcome executor.Outcome) (warn func()) {
	if outcome.Status != events.StatusOK {
		return func() {}
	}
	answer := make(chan projections.Breaks, 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, breaksPatience)
		defer cancel()
		breaks, _ := runtime.Breaks(ctx, outcome.Tool, outcome.ID) // the call is done and on record, and shape check would report the same
		answer <- breaks
	}()
	return func() {
		if broken := describeBreaks(<-answer); broken != "" {
			inv.console.Warn(fmt.Sprintf("this result breaks %s; see graph shape check %s", broken, outcome.Tool.Name))
		}
	}
}

func describeBreaks(breaks projections.Breaks) string {
	var violations, changes, parts []string
	showPath := func(path string) string { return cmp.Or(path, "the whole") }
	for _, v := range breaks.Violations {
		violations = append(violations, fmt.Sprintf("%s fails %q", showPath(v.Path), v.Keyword))
	}
	for _, c := range breaks.Changes {
		if c.Change == shapes.Missing {
			changes = append(changes, showPath(c.Path)+" is missing")
		} else {
			changes = append(changes, showPath(c.Path)+" has a new type")
		}
	}
	add := func(what string, places []string) {
		if more := len(places) - breaksNamed; more > 0 {
			places = append(places[:breaksNamed], fmt.Sprintf("%d more", more))
		}
		if len(places) > 0 {
			parts = append(parts, fmt.Sprintf("%s (%s)", what, strings.Join(places, ", ")))
		}
	}
	add("the declared output schema", violations)
	add("the known shape", changes)
	return strings.Join(strings.Fields(strings.Join(parts, " and ")), " ") // a key may hold a newline
}
