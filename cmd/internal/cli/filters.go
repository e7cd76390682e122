package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/catalog/suggest"
	"graph/cmd/internal/app"
	"graph/events"
	"graph/projections/callindex"
)

// filterFlags are the FILTERS of the commands that pick calls.
type filterFlags struct {
	tool, status, actor, project, batch, parent, since, until string
	labels                                                    []string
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
	flags.StringVar(&f.project, "project", "", "only this `PROJECT`, by its id")
	flags.StringArrayVar(&f.labels, "label", nil, "only calls with this label, as `key=value`")
	flags.StringVar(&f.batch, "batch", "", "only the batch with this `ID`")
	flags.StringVar(&f.parent, "parent", "", "only calls made by the call with this `ID`")
	flags.StringVar(&f.since, "since", "", "only from `AT` on: a sequence number, a date, a time, or an age such as 2h or 7d")
	flags.StringVar(&f.until, "until", "", "only up to and including `AT`")
	_ = command.RegisterFlagCompletionFunc("tool", inv.completeAnyToolName) // fails only for a flag that isn't there
	_ = command.RegisterFlagCompletionFunc("status", cobra.FixedCompletions(statusNames(), cobra.ShellCompDirectiveNoFileComp))
}

func (f *filterFlags) parse(now time.Time) (callindex.Filter, error) {
	filter := callindex.Filter{Tool: f.tool, Status: events.Status(f.status), Actor: f.actor, Project: f.project}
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
