package graphtest

import (
	"slices"
	"strings"

	"graph/projections/callindex"
)

// Status is the JSON of `graph status`.
type Status struct {
	Running   bool   `json:"running"`
	Automatic bool   `json:"automatic"`
	PID       int    `json:"pid"`
	DataDir   string `json:"data_dir"`
	Events    int    `json:"events"`
	Bytes     int    `json:"bytes"`
}

// Status starts no host.
func (w *World) Status() Status {
	w.t.Helper()
	return JSON[Status](w.Graph("status", "--json"))
}

// HostPID ends the test if no host is running.
func (w *World) HostPID() int {
	w.t.Helper()
	status := w.Status()
	if !status.Running || status.PID <= 0 {
		w.t.Fatal("no host is running")
	}
	return status.PID
}

// WaitGone returns once the process has exited.
func (w *World) WaitGone(pid int) {
	w.t.Helper()
	w.WaitFor("a process to exit", func() bool { return !Alive(pid) })
}

// Calls lists all the calls that pass the filters of `call list`, newest first.
func (w *World) Calls(filters ...string) []callindex.Call {
	w.t.Helper()
	return JSON[struct {
		Calls []callindex.Call `json:"calls"`
	}](w.Graph(slices.Concat([]string{"call", "list", "--json", "--limit", "0"}, filters)...)).Calls
}

// Recorded returns those of texts that are anywhere in the data directory. Since
// payloads and snapshots are compressed, it also reads them through the queries.
func (w *World) Recorded(texts ...string) (found []string) {
	w.t.Helper()
	places := []string{w.Graph("call", "list", "--json", "--limit", "0").Stdout, w.Graph("shape", "list", "--json").Stdout}
	for _, call := range w.Calls() {
		places = append(places, w.Graph("call", "show", call.ID.String(), "--json").Stdout)
	}
	for _, path := range w.Files(w.DataDir) {
		places = append(places, w.Read(path))
	}
	for _, text := range texts {
		if slices.ContainsFunc(places, func(place string) bool { return strings.Contains(place, text) }) {
			found = append(found, text)
		}
	}
	return found
}
