package core

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
)

func killHost(w *graphtest.World) {
	host := w.HostPID()
	w.Must(syscall.Kill(host, syscall.SIGKILL))
	w.WaitGone(host)
}

func TestHostKilledInMidCall(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	caller := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(1)
	killHost(w)
	gate.Open()
	caller.Wait().Exits(0).Is(graphtest.GateResult)
	killHost(w) // the answer was on disk before the caller had it
	wantStatuses(t, w, events.StatusOK)
	w.Graph("shape", "show", "user__gate").Prints(`"passed": true`, `"seen_count": 1,`)
	wantRuns(t, gate, 1)
}

func TestKilledCallerEndsUnknownAndALiveOneDoesNot(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	patient := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(1)
	killed := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(2)
	killed.Signal(syscall.SIGKILL)
	killed.Wait()

	w.WaitFor("the dead caller's call to end", func() bool { return w.Calls()[0].Status.Ended() })
	wantStatuses(t, w, events.StatusRunning, events.StatusUnknown)
	gate.Open()
	patient.Wait().Exits(0).Is(graphtest.GateResult)
	w.Graph("stop")
	wantStatuses(t, w, events.StatusOK, events.StatusUnknown)
	w.Graph("shape", "show", "user__gate").Prints(`"seen_count": 1,`)
	wantRuns(t, gate, 2)
}

func TestSignalCancelsTheCallAndLeavesNoProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			w := graphtest.New(t)
			w.ShellTool("stubborn", `trap '' TERM INT; sleep 150 & echo $$ $! >pids; wait`)
			caller := w.Start("tool", "test", "user__stubborn")
			w.WaitFor("the tool to start", func() bool { return strings.HasSuffix(w.Read("pids"), "\n") })
			host := w.HostPID()
			caller.Signal(signal)
			caller.Wait().Exits(1).Says("cancelled")
			for field := range strings.FieldsSeq(w.Read("pids")) {
				pid, err := strconv.Atoi(field)
				w.Must(err)
				w.WaitGone(pid)
			}
			wantStatuses(t, w, events.StatusCancelled)
			if w.HostPID() != host {
				t.Error("the signal reached the host")
			}
		})
	}
}

func TestFullLogRefusesNewCallsOnly(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	running := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(1)

	w.WriteGlobalConfig("[log]\nmax_bytes = 100\n")
	gate.Open()
	w.Run("tool", "test", "user__gate").Exits(1).Is("").Says("the log is full", "max_bytes")
	running.Wait().Exits(0).Is(graphtest.GateResult)
	wantRuns(t, gate, 1)
	wantStatuses(t, w, events.StatusOK)
	w.Graph("tool", "list").Prints("user__gate")

	// The last tenth must have room for a seal, whenever one lands.
	w.WriteGlobalConfig("")
	w.Graph("tool", "test", "builtin__reshape", "--input", "shape="+strings.Repeat("x ", 20_000))
	w.WriteGlobalConfig("[log]\nmax_bytes = " + strconv.Itoa(w.Status().Bytes*10/9) + "\n")
	w.Graph("tool", "test", "user__gate").Is(graphtest.GateResult).Says("nearly full")
}

func TestFrozenHostStartsNoTool(t *testing.T) {
	w := graphtest.New(t)
	gate := openGate(w)
	callAny(w)
	host := w.HostPID()
	w.Must(syscall.Kill(host, syscall.SIGSTOP))
	thaw := func() { w.Must(syscall.Kill(host, syscall.SIGCONT)) }
	t.Cleanup(thaw)

	w.Run("tool", "test", "user__gate").Exits(1).Is("").Says("the log can't be reached")
	thaw()
	wantStatuses(t, w, events.StatusOK)
	wantRuns(t, gate, 0)
}

func TestUnusableDataDirectoryStartsNoTool(t *testing.T) {
	w := graphtest.New(t)
	gate := openGate(w)
	w.Write("../file", "")
	w.WithDataDir("file/data").Run("tool", "test", "user__gate").Exits(1).Is("").Says("data directory", "not a directory")
	w.Write("../future/log-format", "99\n")
	w.WithDataDir("future").Run("tool", "test", "user__gate").Exits(1).Is("").Says("format 99", "upgrade graph")
	wantRuns(t, gate, 0)
}

func TestFlippedBitInTheStoreIsDamage(t *testing.T) {
	ends := map[string]func(*graphtest.World){"stopped": func(w *graphtest.World) { w.Graph("stop") }, "killed": killHost}
	for how, end := range ends {
		for i, which := range []string{"older", "newest"} {
			t.Run(how+"/"+which, func(t *testing.T) {
				w := graphtest.New(t)
				gate := openGate(w)
				for _, n := range []string{"0", "1"} {
					w.Graph("tool", "test", "builtin__jq", `{"data": "`+n+`", "query": "\"result \" + ."}`, "--fail")
				}
				call, victim := w.Calls()[1-i].ID.String(), "result "+strconv.Itoa(i)
				end(w)
				flipInStore(t, w, victim)

				w.Run("call", "show", call).Says("the log is damaged")
				for range 2 { // a restart must not make it look healthy
					w.Run("tool", "test", "user__gate").Exits(1).Is("").Says("the log is damaged")
					w.Graph("status").Prints("the log is damaged")
					w.Graph("call", "list").Says("the log is damaged")
					w.Run("log", "replay").Exits(1).Says("the log is damaged")
					w.Graph("stop")
				}
				wantRuns(t, gate, 0)
			})
		}
	}
}

func flipInStore(t *testing.T, w *graphtest.World, victim string) {
	t.Helper()
	for _, path := range w.Files(w.DataDir) {
		if block := w.Read(path); strings.HasSuffix(path, ".blk") && strings.Contains(block, victim) {
			w.Write(path, flipBit(block, strings.Index(block, victim)))
			return
		}
	}
	t.Fatalf("%q is nowhere in the store", victim)
}

func flipBit(text string, at int) string {
	data := []byte(text)
	data[at] ^= 1
	return string(data)
}
