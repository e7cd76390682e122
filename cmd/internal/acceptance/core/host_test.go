package core

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"graph/cmd/internal/graphtest"
	"graph/events"
)

func TestFiftyCallersShareOneNewHost(t *testing.T) {
	const callers = 50
	w := graphtest.New(t)
	// Each call asks which host there is while it runs.
	w.ShellTool("host", "graph status --json")
	var started []*graphtest.Process
	for range callers {
		started = append(started, w.Start("tool", "test", "user__host", "--fail"))
	}
	hosts := map[int]int{}
	for _, caller := range started {
		hosts[graphtest.JSON[graphtest.Status](caller.Wait().Exits(0)).PID]++
	}
	if hosts[w.HostPID()] != callers {
		t.Errorf("calls by host: %v, want all on one", hosts)
	}
	wantStatuses(t, w, slices.Repeat([]events.Status{events.StatusOK}, callers)...)
	w.Graph("shape", "show", "user__host").Prints(`"seen_count": 50,`)
}

func TestHostHoldsNoPipeOfItsStarter(t *testing.T) {
	for name, redirect := range map[string]string{"stdout": "", "stderr": "2>&1", "3": "3>&1", "4": "4>&1", "9": "9>&1"} {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t)
			w.Shell("graph tool list " + redirect + " | cat").Prints("builtin__jq")
			w.HostPID()
		})
	}
}

func TestLongDataPathWithSpaces(t *testing.T) {
	w := graphtest.New(t).WithDataDir(strings.Repeat("a folder with spaces & 'quotes' é/", 8))
	callAny(w)
	if status := w.Status(); !status.Running || status.DataDir != w.DataDir {
		t.Errorf("status is %+v, want a host in %s", status, w.DataDir)
	}
	w.Graph("stop")
	wantStatuses(t, w, events.StatusOK)
}

func TestDataDirectoryIsPrivate(t *testing.T) {
	fresh := graphtest.New(t)
	used := fresh.WithDataDir("used")
	older := filepath.Join(used.DataDir, "shapes", "older.json")
	used.Write(older, "{}")
	for _, w := range []*graphtest.World{fresh, used} {
		w.Shell("umask 000; graph tool list")
		info, err := os.Stat(w.DataDir)
		w.Must(err)
		if info.Mode().Perm() != 0o700 {
			t.Errorf("%s has mode %o", w.DataDir, info.Mode().Perm())
		}
	}
	if used.Read(older) != "{}" {
		t.Error("a file that was already in the directory has changed")
	}
}

func TestHostExitsWhenItsDirectoryGoes(t *testing.T) {
	w := graphtest.New(t)
	callAny(w)
	host := w.HostPID()
	w.WaitFor("the directory to be removed", func() bool { return os.RemoveAll(w.DataDir) == nil })
	w.WaitGone(host)
	if _, err := os.Stat(w.DataDir); err == nil {
		t.Errorf("the host made its directory again, with %q", w.Files(w.DataDir))
	}
	callAny(w)
	wantStatuses(t, w, events.StatusOK)
}

func TestStopReturnsOnceTheHostHasExited(t *testing.T) {
	w := graphtest.New(t)
	callAny(w)
	w.Graph("log", "checkpoint") // or the stop would add a seal
	before := w.Status()
	w.Graph("stop", "--json").Is("{\n  \"stopped\": true\n}\n")
	if after := w.Status(); graphtest.Alive(before.PID) || after.Running || after.Events != before.Events {
		t.Errorf("status was %+v, and after stop is %+v", before, after)
	}
}

func TestServeTakesOverInMidCall(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	caller := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(1)
	automatic := w.HostPID()

	serve := w.Start("serve")
	w.WaitFor("serve to be ready", func() bool { return strings.Contains(serve.Stderr(), "Serving") })
	w.WaitGone(automatic)
	w.Run("serve").Exits(1).Says("already running", fmt.Sprint(serve.PID))
	gate.Open()
	caller.Wait().Exits(0).Is(graphtest.GateResult)
	wantStatuses(t, w, events.StatusOK)
	if status := w.Status(); status.PID != serve.PID || status.Automatic {
		t.Errorf("status is %+v, want serve's process %d", status, serve.PID)
	}

	serve.Signal(syscall.SIGTERM)
	serve.Wait().Exits(0).Is("")
}

func TestNewerBinaryTakesOver(t *testing.T) {
	w := graphtest.New(t)
	installed, err := exec.LookPath("graph")
	w.Must(err)
	// Another process copies it: a descriptor open for writing here could leak into a fork and make the file busy.
	w.StartProgram("cp", installed, "graph").Wait().Exits(0)
	newer, tomorrow := w.Path("graph"), time.Now().Add(24*time.Hour)
	w.Must(os.Chtimes(newer, tomorrow, tomorrow))

	callAny(w)
	old := w.HostPID()
	w.StartProgram(newer, "call", "list").Wait().Exits(0).Prints("builtin__reshape")
	w.WaitGone(old)
	successor := w.HostPID()
	callAny(w)
	if w.HostPID() != successor {
		t.Error("the older binary replaced the newer host")
	}
	wantStatuses(t, w, events.StatusOK, events.StatusOK)
}

func TestMemoryStorageLeavesNothing(t *testing.T) {
	w := graphtest.New(t).WithEnv("GRAPH_STORAGE=memory")
	callAny(w)
	wantStatuses(t, w)
	w.Run("serve").Exits(1).Says("GRAPH_STORAGE")

	gate := w.GateTool("gate")
	caller := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(1)
	caller.Signal(syscall.SIGKILL)
	caller.Wait()
	gate.Open()
	w.WaitGone(gate.Runs()[0])
	w.Shell(`find "$HOME" "$TMPDIR" -mindepth 1`).Is("")
}
