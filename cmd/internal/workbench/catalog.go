package workbench

import (
	"slices"
	"strings"
	"time"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/shapecache"
	"graph/shapes"
)

const (
	maxListedTools = 500
)

type catalogList struct {
	app.ToolListing
	Words, Source string
	// Matches counts the tools of all sources, and Hidden those that the list has no room for.
	Matches, Hidden int
}

func (b *Workbench) showCatalog(v *visit) (err error) {
	page := struct {
		Words, Source, ListURL string
		// List is nil where servers may have to start, which the page doesn't wait for.
		List *catalogList
	}{Words: v.query("q"), Source: v.query("source"), ListURL: v.with("catalog/list")}
	if len(b.runtime.Servers) == 0 {
		if page.List, err = b.listCatalog(v); err != nil {
			return err
		}
	}
	return b.page(v, frame{Title: "Catalog", Section: "catalog"}, "catalog", page)
}

func (b *Workbench) showCatalogList(v *visit) error {
	list, err := b.listCatalog(v)
	if err != nil {
		return err
	}
	return v.part("catalog-list", list)
}

func (b *Workbench) listCatalog(v *visit) (*catalogList, error) {
	tools, skipped, err := b.runtime.ListTools(v.ctx())
	list := &catalogList{Words: strings.TrimSpace(v.query("q")), Source: v.query("source")}
	if list.Words != "" {
		tools = app.RankTools(tools, list.Words)
	}
	list.ToolListing, list.Matches = app.NewToolListing(tools, skipped), len(tools)
	if list.Source != "" {
		list.Tools = slices.DeleteFunc(list.Tools, func(t app.ToolSummary) bool { return t.Source != list.Source })
	}
	list.Hidden = max(len(list.Tools)-maxListedTools, 0)
	list.Tools = list.Tools[:len(list.Tools)-list.Hidden]
	return list, err
}

type toolPage struct {
	projections.Tool
	Observation observation
	History     []app.ToolRevision // the newest first
	Warnings    []string
	Form        testForm
	Callable    bool
	EditURL     string
}

// An observation is what a tool's results have shown.
type observation struct {
	Shape  *shapecache.Observed
	Fields []shapes.Field
	Drift  shapecache.Drift // the newest first
}

func (b *Workbench) showTool(v *visit) error {
	tool, err := b.runtime.DescribeTool(v.ctx(), v.query("name"))
	if err != nil {
		return err
	}
	page := toolPage{Tool: tool, Form: newTestForm(tool.Definition), Callable: tool.Kind != catalog.KindControl}
	if page.Observation, err = b.observe(v, tool); err != nil {
		return err
	}
	warn := func(warning string) { page.Warnings = append(page.Warnings, warning) }
	if strings.Contains(tool.Name, catalog.Separator) {
		history, err := b.runtime.ToolHistory(v.ctx(), tool.Name, warn)
		if err != nil {
			warn(err.Error())
		}
		page.History = history.Definitions
		slices.Reverse(page.History)
	}
	if file, ok := b.runtime.OwnFileOf(tool.Definition); ok && b.own {
		page.EditURL = editURL(file)
	}
	return b.page(v, frame{Title: tool.Name, Section: "catalog"}, "tool", page)
}

func (b *Workbench) observe(v *visit, tool projections.Tool) (o observation, err error) {
	if o.Shape = tool.Observed; o.Shape == nil {
		return o, nil
	}
	shape, err := b.runtime.Queries.Shape(v.ctx(), o.Shape.Key)
	if err != nil {
		return o, err
	}
	o.Fields = shape.Fields()
	o.Drift, err = b.runtime.Queries.Drift(v.ctx(), o.Shape.Key)
	slices.Reverse(o.Drift.Changes)
	slices.Reverse(o.Drift.Violations)
	return o, err
}

func (b *Workbench) showObserved(v *visit) error {
	tool, err := b.runtime.DescribeTool(v.ctx(), v.query("name"))
	if err != nil {
		return err
	}
	o, err := b.observe(v, tool)
	if err != nil {
		return err
	}
	return v.part("observed", o)
}

func (b *Workbench) showToolActivity(v *visit) error {
	filter := callindex.Filter{Tool: literalGlob(v.query("name"))}
	stats, err := b.runtime.Queries.Stats(v.ctx(), callindex.Survey{Filter: filter, Buckets: chartBuckets, Through: time.Now()})
	if err != nil {
		return err
	}
	var activity struct {
		Stats *callindex.ToolStats
		Chart chart
	}
	if len(stats.Tools) > 0 {
		activity.Stats = &stats.Tools[0]
		activity.Chart = newChart(stats, func(since, until string) string {
			return link("calls", "tool", filter.Tool, "since", since, "until", until)
		})
	}
	return v.part("tool-activity", activity)
}
