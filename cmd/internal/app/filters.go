package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"graph/catalog/config"
	"graph/catalog/suggest"
	"graph/events"
	"graph/projections/callindex"
)

// Filters pick calls. They are as a person typed them.
type Filters struct {
	Tool, Status, Actor, Project, Batch, Parent, Since, Until, Grep string
	Labels                                                          []string
	// All lets in the calls of no catalog tool.
	All bool
}

// StatusNames lists what a call can be.
func StatusNames() (names []string) {
	for _, status := range events.Statuses() {
		names = append(names, string(status))
	}
	return names
}

// ParseCallID reads an id that a person gave.
func ParseCallID(text string) (events.ID, error) {
	id, err := events.ParseID(text)
	if err != nil {
		return id, fmt.Errorf("%q is not the id of a call; graph call list shows them", text)
	}
	return id, nil
}

// Parse leaves the project as it was typed; see [Runtime.ProjectID]. An error begins with the name of its filter.
func (f *Filters) Parse(now time.Time) (callindex.Filter, error) {
	filter := callindex.Filter{Tool: f.Tool, Status: events.Status(f.Status), Actor: f.Actor, Project: f.Project, Internal: f.All}
	var first error
	check := func(name string, err error) {
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("%s: %w", name, err))
		}
	}
	_, err := path.Match(f.Tool, "")
	check("tool", err)
	if f.Status != "" && !slices.Contains(StatusNames(), f.Status) {
		hint := cmp.Or(suggest.Hint(f.Status, StatusNames()), "; it is one of "+strings.Join(StatusNames(), ", "))
		check("status", fmt.Errorf("no call is %q%s", f.Status, hint))
	}
	filter.Labels, err = ParseLabels(f.Labels)
	check("label", err)
	if f.Batch != "" {
		filter.Batch, err = ParseCallID(f.Batch)
		check("batch", err)
	}
	if f.Parent != "" {
		filter.Parent, err = ParseCallID(f.Parent)
		check("parent", err)
	}
	filter.Since, err = ParsePoint(f.Since, now, StartOfDay)
	check("since", err)
	filter.Until, err = ParsePoint(f.Until, now, EndOfDay)
	check("until", err)
	return filter, first
}

// ProjectID takes name for an id if any call has that one, and else for a directory if there is such.
func (r *Runtime) ProjectID(ctx context.Context, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	for _, err := range r.Queries.Calls(ctx, callindex.Page{Filter: callindex.Filter{Project: name}, Limit: 1}) {
		return name, err
	}
	env := r.Env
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
