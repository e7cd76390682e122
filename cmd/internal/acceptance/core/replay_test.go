package core

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"graph/cmd/internal/graphtest"
)

// history makes calls of every ending that needs no wait, and returns what asks every query about them.
func history(w *graphtest.World) (answers func() string) {
	w.ShellTool("echo", `printf %s "$1"`, "{{input.value}}")
	for _, input := range []string{`{"value": {"id": 9223372036854775807, "price": 0.10}}`, `{"value": [null, "é"], "password": "p"}`, `{"value": "no JSON"}`} {
		w.Graph("tool", "test", "user__echo", input)
	}
	w.Run("tool", "test", "user__absent").Exits(1)
	w.Graph("tool", "test", "builtin__jq", `{"data": 300000, "query": "{long: (\"x\" * .)}"}`, "--fail")
	calls := w.Calls()
	queries := []string{
		"tool list --json", "tool show user__echo", "shape list --json", "shape show user__echo", "call list --json",
		"call show --json " + calls[0].ID.String(), "call show " + calls[len(calls)-1].ID.String(),
	}
	return func() string { return w.Shell("graph " + strings.Join(queries, " 2>&1\ngraph ") + " 2>&1").Stdout }
}

func wantSame(t *testing.T, after, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the answers changed after %s:\n%.3000s", after, diff)
	}
}

func TestReplayAndDeletedSnapshotsChangeNoAnswer(t *testing.T) {
	w := graphtest.New(t)
	answers := history(w)
	want := answers()
	snapshots := filepath.Join(w.DataDir, "log-snapshots")

	w.Graph("log", "replay").Prints("replayed ")
	wantSame(t, "a replay", want, answers())
	w.Must(os.RemoveAll(snapshots))
	wantSame(t, "deleting the snapshots under the host", want, answers())
	killHost(w)
	wantSame(t, "a crash", want, answers())
	w.Graph("stop")
	w.Must(os.RemoveAll(snapshots))
	wantSame(t, "deleting the snapshots", want, answers())
}

func TestCorruptSnapshotsChangeNoAnswer(t *testing.T) {
	harms := map[string]func(string) string{
		"flipped":   func(text string) string { return flipBit(text, len(text)/2) },
		"truncated": func(text string) string { return text[:len(text)/2] },
	}
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t)
			answers := history(w)
			want := answers()
			snapshots := filepath.Join(w.DataDir, "log-snapshots")
			w.Graph("stop")
			sound := map[string]string{}
			for _, path := range w.Files(snapshots) {
				sound[path] = w.Read(path)
			}
			if len(sound) < 2 {
				t.Fatalf("a stopped host left %d snapshot files", len(sound))
			}
			restore := func() {
				w.Graph("stop")
				w.Must(os.RemoveAll(snapshots))
				for path, text := range sound {
					w.Write(path, text)
				}
			}
			for path, text := range sound {
				restore()
				w.Write(path, harm(text))
				wantSame(t, "harming "+path, want, answers())
			}

			restore()
			w.Graph("tool", "show", "builtin__reshape")
			for path, text := range sound {
				w.Write(path, harm(text))
			}
			wantSame(t, "harming every file under the host", want, answers())
		})
	}
}
