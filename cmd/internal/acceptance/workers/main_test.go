// Package workers tests queued calls from outside, with real submitters, workers and hosts.
package workers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/projections/callindex"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, nil)
}

// startWorker returns once the worker can be found.
func startWorker(w *graphtest.World, flags ...string) *graphtest.Process {
	worker := w.Start(slices.Concat([]string{"worker", "run"}, flags)...)
	w.WaitFor("a worker to start", func() bool {
		return strings.Contains(worker.Stderr(), "takes calls from") || strings.Contains(worker.Stderr(), "Error: ")
	})
	return worker
}

func submit(w *graphtest.World, args ...string) string {
	return strings.TrimSpace(w.Graph(slices.Concat([]string{"call", "submit"}, args)...).Stdout)
}

func show(w *graphtest.World, id string) callindex.Call {
	return graphtest.JSON[callindex.Call](w.Graph("call", "show", id, "--json"))
}

// ended waits for a call, and checks how it ended.
func ended(t *testing.T, w *graphtest.World, id string, status events.Status, attempts int) callindex.Call {
	t.Helper()
	call := graphtest.JSON[callindex.Call](w.Run("call", "wait", id))
	if call.Status != status || call.Attempts != attempts {
		t.Errorf("the call ended %s after %d attempts, with %s; want %s after %d", call.Status, call.Attempts, call.Result, status, attempts)
	}
	return call
}

// amend adds lines to the file of a tool.
func amend(w *graphtest.World, tool, lines string) {
	path := ".graph/tools/" + tool + ".yaml"
	w.Write(path, w.Read(path)+lines)
}

// noteTool writes user__note, which appends its input n to notes.txt.
func noteTool(w *graphtest.World) {
	w.ShellTool("note", `echo "$1" >>notes.txt; echo "{\"noted\": $1}"`, "{{input.n}}")
	amend(w, "note", "input_schema: {type: object, required: [n], properties: {n: {type: integer}}}\n")
}

// numbered is the lines of a batch for user__note.
func numbered(calls int) string {
	var lines strings.Builder
	for n := range calls {
		fmt.Fprintf(&lines, "{\"n\": %d}\n", n)
	}
	return lines.String()
}

func wantNotes(t *testing.T, w *graphtest.World, want int) {
	t.Helper()
	notes := strings.Fields(w.Read("notes.txt"))
	if distinct := slices.Compact(slices.Sorted(slices.Values(notes))); len(notes) != want || len(distinct) != want {
		t.Errorf("the tool ran %d times for %d inputs, want %d", len(notes), len(distinct), want)
	}
}

func wantRuns(t *testing.T, gate *graphtest.Gate, want int) {
	t.Helper()
	if got := len(gate.Runs()); got != want {
		t.Errorf("the tool ran %d times, want %d", got, want)
	}
}
