package gateway

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"graph/catalog"
	"graph/cmd/internal/web"
	"graph/events"
	"graph/executor"
)

// bucketBounds are those of the histogram of durations, in seconds.
func bucketBounds() [12]float64 {
	return [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600}
}

// metrics count this process's calls. They are written by hand, since Prometheus's library would slow every command's start.
type metrics struct {
	mu                     sync.Mutex
	byTool                 map[string]*toolMetrics // under "" are the names that no tool has, of which there is no end
	notStarted, unrecorded int64
}

type toolMetrics struct {
	tool     *catalog.Definition
	statuses map[events.Status]int64
	buckets  [12]int64
	calls    int64
	seconds  float64
}

func (m *metrics) count(outcome executor.Outcome, err error, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(err, executor.ErrNotStarted) {
		m.notStarted++
		return
	} else if err != nil {
		m.unrecorded++
	}
	var name string
	if outcome.Tool != nil {
		name = outcome.Tool.Name
	}
	if m.byTool == nil {
		m.byTool = map[string]*toolMetrics{}
	}
	t := m.byTool[name]
	if t == nil {
		t = &toolMetrics{statuses: map[events.Status]int64{}}
		m.byTool[name] = t
	}
	t.tool = outcome.Tool
	t.statuses[outcome.Status]++
	t.calls++
	t.seconds += took.Seconds()
	for i, bound := range bucketBounds() {
		if took.Seconds() <= bound {
			t.buckets[i]++
		}
	}
}

func family(out io.Writer, name, kind, help string) {
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func single[Number int | int64](out io.Writer, name, kind, help string, value Number) {
	family(out, name, kind, help)
	fmt.Fprintf(out, "%s %d\n", name, value)
}

// write leaves out the tools that grant does.
func (m *metrics) write(out io.Writer, grant executor.Grant) {
	m.mu.Lock()
	defer m.mu.Unlock()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(m.byTool)), func(name string) bool {
		return name != "" && grant.Check(m.byTool[name].tool) != nil
	})
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	family(out, "graph_calls_total", "counter", "Calls through this gateway, by how they ended.")
	for _, name := range names {
		statuses := m.byTool[name].statuses
		for _, status := range slices.Sorted(maps.Keys(statuses)) {
			fmt.Fprintf(out, "graph_calls_total{tool=\"%s\",status=\"%s\"} %d\n", escape(name), status, statuses[status])
		}
	}
	const durations = "graph_call_duration_seconds"
	family(out, durations, "histogram", "How long calls took, with their recording.")
	for _, name := range names {
		t, label := m.byTool[name], `tool="`+escape(name)+`"`
		for i, bound := range bucketBounds() {
			fmt.Fprintf(out, "%s_bucket{%s,le=\"%g\"} %d\n", durations, label, bound, t.buckets[i])
		}
		fmt.Fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %d\n%[1]s_sum{%[2]s} %[4]g\n%[1]s_count{%[2]s} %[3]d\n", durations, label, t.calls, t.seconds)
	}
	single(out, "graph_calls_not_started_total", "counter", "Calls that did not run because their request was not recorded.", m.notStarted)
	single(out, "graph_calls_unrecorded_total", "counter", "Calls that ran, and whose result was not recorded.", m.unrecorded)
}

func (g *Gateway) serveMetrics(w http.ResponseWriter, r *http.Request, bearer *web.Bearer) {
	var text strings.Builder // a slow reader must not hold the lock
	g.metrics.write(&text, bearer.Grant)
	single(&text, "graph_calls_running", "gauge", "Calls that are running now.", g.load.running.Load())
	single(&text, "graph_mcp_sessions", "gauge", "HTTP sessions that have not ended.", g.sessions.count())
	if b, err := g.backend(r.Context()); err == nil {
		if size, err := b.Log.Size(r.Context()); err == nil {
			single(&text, "graph_log_bytes", "gauge", "The size of the log with its payloads.", size)
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(w, text.String())
}
