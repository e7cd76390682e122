package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/catalog/suggest"
	"graph/cmd/internal/app"
	"graph/events"
	"graph/projections"
	"graph/projections/callindex"
)

const sinceUsage = "only from `AT` on: a sequence number, a date, a time, or an age such as 2h or 7d"

// filterFlags are the FILTERS of the commands that pick calls.
type filterFlags struct {
	tool, status, actor, project, batch, parent, since, until, grep string
	labels                                                          []string
	all                                                             bool
}

func statusNames() (names []string) {
	for _, status := range events.Statuses() {
		names = append(names, string(status))
	}
	return names
}

func (f *filterFlags) register(inv *invocation, command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.tool, "tool", "", "only tools that match this `GLOB`")
	flags.StringVar(&f.status, "status", "", "only this `STATUS`: "+strings.Join(statusNames(), ", "))
	flags.StringVar(&f.actor, "actor", "", "only this `ACTOR`")
	flags.StringVar(&f.project, "project", "", "only this `PROJECT`, by its id or its directory")
	flags.StringArrayVar(&f.labels, "label", nil, "only calls with this label, as `key=value`")
	flags.StringVar(&f.batch, "batch", "", "only the batch with this `ID`")
	flags.StringVar(&f.parent, "parent", "", "only calls made by the call with this `ID`")
	flags.StringVar(&f.since, "since", "", sinceUsage)
	flags.StringVar(&f.until, "until", "", "only up to and including `AT`")
	flags.StringVar(&f.grep, "grep", "", "only calls whose input or result holds this `TEXT`")
	flags.BoolVar(&f.all, "all", false, "also the calls of no catalog tool, such as a plan's questions and model requests")
	_ = command.RegisterFlagCompletionFunc("tool", inv.completeAnyToolName) // fails only for a flag that isn't there
	_ = command.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(statusNames(), cobra.ShellCompDirectiveNoFileComp))
}

func (f *filterFlags) parse(now time.Time) (callindex.Filter, error) {
	filter := callindex.Filter{Tool: f.tool, Status: events.Status(f.status), Actor: f.actor, Project: f.project, Internal: f.all}
	var first error
	check := func(flag string, err error) {
		if err != nil {
			first = cmp.Or(first, usageErrorf("--%s: %w", flag, err))
		}
	}
	_, err := path.Match(f.tool, "")
	check("tool", err)
	if f.status != "" && !slices.Contains(statusNames(), f.status) {
		hint := cmp.Or(suggest.Hint(f.status, statusNames()), "; it is one of "+strings.Join(statusNames(), ", "))
		check("status", fmt.Errorf("no call is %q%s", f.status, hint))
	}
	filter.Labels, err = app.ParseLabels(f.labels)
	check("label", err)
	if f.batch != "" {
		filter.Batch, err = parseCallID(f.batch)
		check("batch", err)
	}
	if f.parent != "" {
		filter.Parent, err = parseCallID(f.parent)
		check("parent", err)
	}
	filter.Since, err = parsePoint(f.since, now, startOfDay)
	check("since", err)
	filter.Until, err = parsePoint(f.until, now, endOfDay)
	check("until", err)
	return filter, first
}

// withSearch is the RunE of a command that picks calls. Wrong usage starts no host.
func (f *filterFlags) withSearch(inv *invocation, run func(context.Context, *app.Runtime, projections.Search) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		filter, err := f.parse(inv.now())
		if err != nil {
			return err
		}
		return inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			if filter.Project, err = projectID(ctx, runtime, f.project); err != nil {
				return fmt.Errorf("--project: %w", err)
			}
			return run(ctx, runtime, projections.Search{Page: callindex.Page{Filter: filter}, Grep: f.grep})
		})(command, args)
	}
}

// projectID takes name for an id if any call has that one, and else for a directory if there is such.
func projectID(ctx context.Context, runtime *app.Runtime, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	for _, err := range runtime.Queries.Calls(ctx, callindex.Page{Filter: callindex.Filter{Project: name}, Limit: 1}) {
		return name, err
	}
	env := runtime.Env
	if env.Dir = filepath.Join(env.Dir, name); filepath.IsAbs(name) {
		env.Dir = filepath.Clean(name)
	}
	if info, err := os.Stat(env.Dir); err != nil || !info.IsDir() {
		if filepath.IsAbs(name) || strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
			name = env.Dir // the calls of a project outlast its directory
		}
		return name, nil
	}
	loaded, err := config.Load(env)
	if err != nil {
		return "", err
	}
	return loaded.ProjectID, nil
}

// parsePointFlag reads the AT of a flag.
func (inv *invocation) parsePointFlag(flag, text string, edge dayEdge) (callindex.Point, error) {
	point, err := parsePoint(text, inv.now(), edge)
	if err != nil {
		return point, usageErrorf("--%s: %w", flag, err)
	}
	return point, nil
}

// A dayEdge says which moment a bare date stands for.
type dayEdge bool

const (
	startOfDay dayEdge = false
	endOfDay   dayEdge = true
)

// parsePoint reads an AT. A date, or a time with no zone, is in now's zone.
func parsePoint(text string, now time.Time, edge dayEdge) (callindex.Point, error) {
	if text == "" {
		return callindex.Point{}, nil
	}
	if seq, err := strconv.ParseUint(text, 10, 64); err == nil {
		if seq == 0 && edge == endOfDay {
			return callindex.Point{}, errors.New("sequence numbers start at 1")
		}
		return callindex.Point{Seq: seq}, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		if edge == endOfDay {
			day = day.AddDate(0, 0, 1).Add(-time.Microsecond)
		}
		return callindex.Point{Time: day}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, strings.Replace(strings.ToUpper(text), " ", "T", 1), now.Location()); err == nil {
			return callindex.Point{Time: at}, nil
		}
	}
	if age, err := parseDuration(text); err == nil {
		return callindex.Point{Time: now.Add(-age)}, nil
	}
	return callindex.Point{}, fmt.Errorf("%q is not a sequence number, a date (2026-09-24), an RFC 3339 time or an age (2h, 7d)", text)
}

// parseDuration reads Go's durations, with leading weeks or days: 90s, 7d, 1d12h.
func parseDuration(text string) (time.Duration, error) {
	const day, century = 24 * time.Hour, 36500
	rest, total := text, time.Duration(0)
	if i := strings.IndexAny(text, "dw"); i > 0 {
		days, err := strconv.ParseFloat(text[:i], 64)
		if text[i] == 'w' {
			days *= 7
		}
		if err == nil && days >= 0 && days <= century {
			rest, total = cmp.Or(text[i+1:], "0"), time.Duration(days*float64(day))
		}
	}
	short, err := time.ParseDuration(rest)
	if err != nil || short < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 2h or 7d", text)
	}
	return total + short, nil
}
