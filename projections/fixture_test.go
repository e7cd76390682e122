package projections_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/catalogview"
	"graph/projections/shapecache"
	"graph/shapes/jsonvalue"
)

// A fixture is a log with a service over it.
type fixture struct {
	*logtest.Fixture
	t       *testing.T
	files   projections.Files
	service *projections.Service
	client  *projections.Client
	// stopService may be called again.
	stopService func()
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Fixture: logtest.New(t), t: t}
	f.files = projections.Files{Snapshots: filepath.Join(f.Dir, "snapshots"), Witness: filepath.Join(f.Dir, "witness.json")}
	f.client = projections.NewClient(f.Conn, f.Log)
	f.startService()
	t.Cleanup(func() { f.stopService() })
	return f
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) startService() {
	f.t.Helper()
	f.service = must(projections.Start(f.t.Context(), f.Log, f.files))
	handlers := broker.NewHandlers(f.Conn)
	f.service.Serve(handlers)
	f.stopService = func() {
		f.stopService = func() {}
		handlers.Close()
		if err := f.service.Close(); err != nil {
			f.t.Error(err)
		}
	}
}

func (f *fixture) call(tool, result string) events.Draft {
	request := logtest.Request(tool, "{}")
	f.Append(request)
	f.Append(logtest.Ending(request, events.StatusOK, result))
	return request
}

// epoch is when the calls of fill begin, a minute apart.
var epoch = time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)

// fill makes n calls that differ in every facet, and returns their requests.
func (f *fixture) fill(n int) []events.Draft {
	var requests, drafts []events.Draft
	for i := range n {
		request := logtest.Request(fmt.Sprintf("user__t%d", i%7), fmt.Sprintf(`{"i":%d}`, i))
		request.At = epoch.Add(time.Duration(i) * time.Minute)
		request.Request.Actor, request.Request.Project = fmt.Sprint("actor", i%3), fmt.Sprint("project", i%5)
		request.Request.Labels = map[string]string{"job": fmt.Sprint(i / 100), "odd": fmt.Sprint(i%2 == 1)}
		if i%500 > 0 {
			request.Request.Parent = requests[i-i%500].ID
		}
		requests, drafts = append(requests, request), append(drafts, request)
		if status := fillStatus(i); status.Ended() {
			drafts = append(drafts, logtest.Ending(request, status, fmt.Sprintf(`{"n":%d,"k%d":[0.10]}`, i, i%4)))
		}
	}
	f.Append(drafts...)
	return requests
}

func fillStatus(i int) events.Status {
	switch {
	case i%400 == 9:
		return events.StatusRunning
	case i%11 == 0:
		return events.StatusError
	default:
		return events.StatusOK
	}
}

func (f *fixture) list(page callindex.Page) (calls []callindex.Call) {
	for row, err := range f.client.Calls(f.t.Context(), page) {
		calls = append(calls, must(row, err).Call)
	}
	return calls
}

func (f *fixture) shape(tool string) *shapecache.Observed {
	return must(f.client.Shapes(f.t.Context(), shapecache.Ref{Tool: tool}))[0]
}

func (f *fixture) summary() projections.Summary {
	return must(f.service.Summary(f.t.Context()))
}

// answers is what every query says.
func (f *fixture) answers() string {
	ctx := f.t.Context()
	calls := f.list(callindex.Page{})
	all := []any{
		f.summary(), calls, must(f.client.Call(ctx, calls[0].ID)), must(f.client.Call(ctx, calls[len(calls)-1].ID)),
		must(f.client.Standings(ctx, catalogview.Selection{Project: "p"})),
	}
	for _, info := range must(f.client.ShapeInfos(ctx)) {
		all = append(all, f.shape(info.Tool))
	}
	return string(jsonvalue.MustMarshal(all))
}

func toolChange(name, digest string) events.Draft {
	change := &events.ToolChange{Project: "p", Name: name, Source: "user", Definition: digest}
	if digest == "" {
		return events.Draft{Event: events.Event{Kind: events.ToolRemoved, Tool: change}}
	}
	return events.Draft{Event: events.Event{Kind: events.ToolDefined, Tool: change}, Payload: []byte("{}")}
}

func longText(bytes int) string {
	return `{"text":"` + strings.Repeat("ab ", bytes/3) + `"}`
}
