package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/projections/callindex"
)

const (
	chartBuckets = 60
	chartHeight  = 4
	// bucketsPerSpark makes a tool's own chart narrow enough for its row.
	bucketsPerSpark = 4
)

func toolStatsCommand(inv *invocation) *cobra.Command {
	var since string
	var survey callindex.Survey
	command := reporting(inv, &cobra.Command{
		Use:               "stats [GLOB]",
		Short:             "Count each tool's calls and errors, and how long they took",
		Example:           "  graph tool stats\n  graph tool stats 'user__*' --since 24h",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: inv.completeToolName,
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			survey.Filter.Tool = strings.Join(args, "")
			if _, err := path.Match(survey.Filter.Tool, ""); err != nil {
				return usageErrorf("%s: %w", survey.Filter.Tool, err)
			}
			survey.Filter.Since, err = inv.parsePointFlag("since", since, app.StartOfDay)
			return err
		},
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			out := inv.console.Out
			if out.IsTerminal() && !inv.asJSON {
				survey.Buckets, survey.Through = min(chartBuckets, out.Width*3/4), inv.now()
			}
			stats, err := runtime.Queries.Stats(ctx, survey)
			switch {
			case err != nil:
				return err
			case inv.asJSON:
				return out.JSON(struct {
					Tools []callindex.ToolStats `json:"tools"`
					Count int                   `json:"count"`
				}{stats.Tools, len(stats.Tools)})
			case len(stats.Tools) == 0:
				inv.console.Hintf("No calls.")
				return nil
			}
			return errors.Join(printToolStats(out, stats.Tools), printActivity(out, stats))
		}),
	})
	command.Flags().StringVar(&since, "since", "", sinceUsage)
	return command
}

func printToolStats(out ui.Stream, tools []callindex.ToolStats) error {
	table := out.Table("TOOL", "CALLS", "ERRORS", "P50", "P99", "LAST CALLED", "ACTIVITY")
	for _, tool := range tools {
		failed := ui.Text(strconv.FormatInt(tool.Errors, 10))
		if tool.Errors > 0 {
			failed.Style = ui.Red
		}
		cells := []ui.Cell{
			{Text: tool.Name, Style: ui.Cyan}, ui.Text(strconv.FormatInt(tool.Calls, 10)), failed,
			ui.Text(showDuration(out, tool.P50)), ui.Text(showDuration(out, tool.P99)), ui.Text(showTime(out, tool.LastCalledAt)),
		}
		if out.IsTerminal() {
			spark := make([]int64, (len(tool.Activity)+bucketsPerSpark-1)/bucketsPerSpark)
			for i, bucket := range tool.Activity {
				spark[i/bucketsPerSpark] += bucket.Calls
			}
			cells = append(cells, ui.Cell{Text: ui.Bars(spark, 1)[0], Style: ui.Green})
		}
		table.Row(cells...)
	}
	return table.Flush()
}

func printActivity(out ui.Stream, stats callindex.Stats) error {
	if len(stats.Activity) == 0 {
		return nil
	}
	var calls, failed []int64
	for _, bucket := range stats.Activity {
		calls, failed = append(calls, bucket.Calls), append(failed, bucket.Errors)
	}
	var text strings.Builder
	draw := func(label string, counts []int64, height int, style ui.Style) {
		scale := fmt.Sprint(" max ", slices.Max(counts))
		for _, line := range ui.Bars(counts, height) {
			fmt.Fprintf(&text, "%s%s%s\n", out.Paint(ui.Faint, fmt.Sprintf("%6s │", label)), out.Paint(style, line), out.Paint(ui.Faint, scale))
			label, scale = "", ""
		}
	}
	draw("calls", calls, chartHeight, ui.Green)
	if slices.Max(failed) > 0 {
		draw("errors", failed, 1, ui.Red)
	}
	caption := fmt.Sprintf("%6s └ from %s, %s a bar", "", showTime(out, stats.Start), showStep(stats.StepSeconds))
	_, err := fmt.Fprintf(out, "\n%s%s\n", &text, out.Paint(ui.Faint, caption))
	return err
}

func showStep(seconds int64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch {
	case seconds >= day:
		return count(seconds/day, "day")
	case seconds >= hour:
		return count(seconds/hour, "hour")
	case seconds >= minute:
		return count(seconds/minute, "minute")
	default:
		return count(seconds, "second")
	}
}
