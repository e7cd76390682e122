// Package core tests the main job from outside: call a tool, record the call, and ask about it.
package core

import (
	"slices"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, nil)
}

func TestTranscripts(t *testing.T) {
	graphtest.Scripts(t, "testdata")
}

// callAny makes a call that needs no tool file.
func callAny(w *graphtest.World) {
	w.Graph("tool", "test", "builtin__reshape", `{"shape": {"n": 1}}`, "--fail").Is("{\n  \"n\": 1\n}\n")
}

// wantStatuses checks the status of every call, oldest first.
func wantStatuses(t *testing.T, w *graphtest.World, want ...events.Status) {
	t.Helper()
	var got []events.Status
	for _, call := range slices.Backward(w.Calls()) {
		got = append(got, call.Status)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the calls are %v, want %v", got, want)
	}
}

func wantRuns(t *testing.T, gate *graphtest.Gate, want int) {
	t.Helper()
	if got := len(gate.Runs()); got != want {
		t.Errorf("the tool ran %d times, want %d", got, want)
	}
}

// openGate is a tool that returns at once and counts its runs.
func openGate(w *graphtest.World) *graphtest.Gate {
	gate := w.GateTool("gate")
	gate.Open()
	return gate
}
