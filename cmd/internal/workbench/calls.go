package workbench

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"graph/cmd/internal/app"
	"graph/projections"
	"graph/projections/callindex"
)

const callsPerPage = 50

// filtersIn reads the filters of `graph call list` from a query that has their names.
func filtersIn(query url.Values) app.Filters {
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	f := app.Filters{
		Tool: get("tool"), Status: get("status"), Actor: get("actor"), Project: get("project"), Batch: get("batch"),
		Parent: get("parent"), Since: get("since"), Until: get("until"), Grep: query.Get("grep"), All: query.Has("all"),
	}
	for _, label := range query["label"] {
		if label != "" {
			f.Labels = append(f.Labels, label)
		}
	}
	return f
}

func (b *Workbench) search(v *visit) (search projections.Search, err error) {
	filters := filtersIn(v.r.URL.Query())
	if search.Filter, err = filters.Parse(time.Now()); err != nil {
		return search, badRequest(err)
	}
	if after := v.query("after"); after != "" {
		if search.After, err = strconv.ParseUint(after, 10, 64); err != nil {
			return search, badRequest(fmt.Errorf("after: %q is not a sequence number", after))
		}
	}
	search.Grep = filters.Grep
	search.Filter.Project, err = b.runtime.ProjectID(v.ctx(), filters.Project)
	return search, err
}

// with is a page with the visit's query, in which names are set to other values.
func (v *visit) with(page string, pairs ...string) string {
	query := v.r.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return withQuery(page, query.Encode())
}

type choice struct {
	Label, URL string
	Chosen     bool
}

type callsPage struct {
	app.Filters
	Statuses          []string
	Ranges            []choice
	Filtered          bool
	ListURL, ChartURL string
	Problem           error
	// List is nil where it takes a search of the payloads, which the page doesn't wait for.
	List *callList
	Live bool
}

type callList struct {
	Calls         []callindex.Call
	Older, Newest string
	Filtered      bool
}

// Ranged reports whether one of the ranges is chosen, and so says what since does.
func (p callsPage) Ranged() bool {
	return slices.ContainsFunc(p.Ranges, func(c choice) bool { return c.Chosen })
}

func (v *visit) isFiltered() bool { return v.with("", "after", "") != "" }

func (b *Workbench) showCalls(v *visit) error {
	page := callsPage{
		Filters: filtersIn(v.r.URL.Query()), Statuses: app.StatusNames(), Filtered: v.isFiltered(),
		ListURL: v.with("calls/list"), ChartURL: v.with("calls/chart", "after", ""),
	}
	for _, age := range []string{"1h", "24h", "7d", "30d", ""} {
		page.Ranges = append(page.Ranges, choice{age, v.with("calls", "since", age, "until", "", "after", ""), page.Since == age && page.Until == ""})
	}
	search, err := b.search(v)
	if page.Problem = err; err == nil && search.Grep == "" {
		page.Live = search.After == 0
		if page.List, err = b.listCalls(v, search); err != nil {
			return err
		}
	}
	return b.page(v, frame{Title: "Calls", Section: "calls"}, "calls", page)
}

func (b *Workbench) showCallList(v *visit) error {
	search, err := b.search(v)
	if err != nil {
		return err
	}
	list, err := b.listCalls(v, search)
	if err != nil {
		return err
	}
	return v.part("call-list", list)
}

func (b *Workbench) listCalls(v *visit, search projections.Search) (*callList, error) {
	list := &callList{Filtered: v.isFiltered()}
	if search.Limit = callsPerPage; search.After > 0 {
		list.Newest = v.with("calls", "after", "")
	}
	var err error
	if list.Calls, err = b.find(v, search); len(list.Calls) == callsPerPage {
		list.Older = v.with("calls", "after", fmt.Sprint(list.Calls[callsPerPage-1].Seq))
	}
	return list, err
}

func (b *Workbench) find(v *visit, search projections.Search) (calls []callindex.Call, err error) {
	for call, err := range b.runtime.Queries.Search(v.ctx(), search) {
		if err != nil {
			return nil, err
		}
		calls = append(calls, call)
	}
	return calls, nil
}
