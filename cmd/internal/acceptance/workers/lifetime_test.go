package workers

import (
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

func stop(worker *graphtest.Process) {
	worker.Signal(syscall.SIGTERM)
	worker.Wait().Exits(0)
}

func TestASlowCallRunsOnceAndHoldsUpNoOther(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	noteTool(w)
	busy := startWorker(w, "--concurrency", "1")
	follower := w.Start("call", "list", "--follow", "--status", "running")
	slow := submit(w, "user__gate")
	gate.WaitRuns(1)
	w.WaitFor("the follower to show the call", func() bool { return strings.Contains(follower.Stdout(), slow) })
	quick := submit(w, "user__note", "--input", "n=1")
	other := startWorker(w)
	ended(t, w, quick, events.StatusOK, 1)
	w.Run("call", "wait", slow, "--timeout", "6s").Exits(1).Says("1 running") // longer than an offer waits for its answer
	stop(other)

	busy.Signal(syscall.SIGTERM)
	w.WaitFor("the worker to drain", func() bool { return strings.Contains(busy.Stderr(), "1 call to finish") })
	left := strings.TrimSpace(w.Graph("call", "submit", "user__note", "--input", "n=2").Says("has no worker").Stdout)
	gate.Open()
	busy.Wait().Exits(0)
	ended(t, w, slow, events.StatusOK, 1)
	if status := show(w, left).Status; status != events.StatusQueued {
		t.Errorf("the call after SIGTERM is %s", status)
	}
	wantRuns(t, gate, 1)
}

func TestCancelStopsQueuedRunningAndDirectCalls(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("gate")
	startWorker(w, "--concurrency", "2")
	batch := submit(w.WithStdin(numbered(20)), "user__gate", "--each", "-")
	gate.WaitRuns(2)
	w.Graph("call", "cancel", batch, "--json").Prints(`"count": 20`)
	w.Run("call", "wait", batch).Exits(1).Says("20 cancelled")

	direct := w.Start("tool", "test", "user__gate")
	gate.WaitRuns(3)
	id := w.Calls("--status", "running")[0].ID.String()
	w.Graph("call", "cancel", id).Prints("cancelled")
	direct.Wait().Exits(1).Prints("cancelled by ")
	for _, pid := range gate.Runs() {
		w.WaitGone(pid)
	}
	wantRuns(t, gate, 3)
	w.Graph("call", "cancel", id).Prints("cancelled")
	w.Run("call", "cancel", events.NewID().String()).Exits(1).Says("no such call or batch")
}

func TestAFrozenWorkerLosesItsCalls(t *testing.T) {
	w := graphtest.New(t)
	reading, writing := w.GateTool("reading"), w.GateTool("writing")
	amend(w, "reading", "read_only: true\n")
	noteTool(w)
	frozen := startWorker(w)
	read, dropped, write := submit(w, "user__reading"), submit(w, "user__reading"), submit(w, "user__writing")
	reading.WaitRuns(2)
	writing.WaitRuns(1)
	frozen.Signal(syscall.SIGSTOP)
	defer frozen.Signal(syscall.SIGCONT)
	offered := submit(w, "user__note", "--input", "n=1") // to the frozen one, which is still asking
	reading.Open()
	writing.Open()
	startWorker(w)
	w.Graph("call", "cancel", dropped).Prints("cancelled")

	ended(t, w, offered, events.StatusOK, 1)
	ended(t, w, write, events.StatusUnknown, 1)
	ended(t, w, read, events.StatusOK, 2)
	frozen.Signal(syscall.SIGCONT)
	w.WaitFor("the late endings", func() bool { return len(show(w, write).Notes)+len(show(w, read).Notes) == 2 })
	ended(t, w, write, events.StatusUnknown, 1)
	w.Graph("call", "show", read).Prints("1, at ", "; lost at ", "2, at ", "a later ending")
	wantRuns(t, reading, 3)
	wantRuns(t, writing, 1)
	wantNotes(t, w, 1)
}

func TestAStaleWorkerSpoilsNoBatch(t *testing.T) {
	w := graphtest.New(t)
	w.ShellTool("note", `echo stale >>stale.txt; echo {}`)
	startWorker(w)
	noteTool(w)
	batch := submit(w.WithStdin(numbered(40)), "user__note", "--each", "-")
	w.Graph("call", "submit", "builtin__jq", `{"data": 1, "query": "."}`, "--wait") // behind the batch
	w.Write(".graph/tools/note.yaml", strings.Replace(w.Read(".graph/tools/note.yaml"), "A script.", "Described otherwise.", 1))
	startWorker(w, "--concurrency", "2")
	w.Graph("call", "wait", batch)
	wantNotes(t, w, 40)
	if stale := w.Read("stale.txt"); stale != "" {
		t.Errorf("the stale definition ran: %q", stale)
	}
}

func TestAnIdleWorkerBringsTheHostBack(t *testing.T) {
	w := graphtest.New(t)
	startWorker(w)
	killed := w.HostPID()
	w.Must(syscall.Kill(killed, syscall.SIGKILL))
	w.WaitGone(killed)
	w.WaitFor("a new host", func() bool { return w.Status().Running })
}

func TestKillsLoseNoCallAndRepeatNone(t *testing.T) {
	const calls, kills = 2000, 8
	w := graphtest.New(t)
	noteTool(w)
	batch := submit(w.WithStdin(numbered(calls)), "user__note", "--each", "-")
	var workers [4]*graphtest.Process
	for i := range workers {
		workers[i] = w.Start("worker", "run", "--concurrency", "4")
	}
	random := rand.New(rand.NewPCG(5, 5))
	for kill := range kills {
		notes := kill*100 + 1 + random.IntN(100)
		w.WaitFor("more calls to run", func() bool { return strings.Count(w.Read("notes.txt"), "\n") >= notes })
		if kill%3 == 1 {
			w.WaitFor("a host", func() bool {
				status := w.Status()
				return status.Running && syscall.Kill(status.PID, syscall.SIGKILL) == nil
			})
			continue
		}
		i := random.IntN(len(workers))
		w.Must(syscall.Kill(workers[i].PID, syscall.SIGKILL))
		workers[i] = w.Start("worker", "run", "--concurrency", "4")
	}

	waited := w.Run("call", "wait", batch)
	noted, statuses := map[string]int{}, map[events.Status]int{}
	for note := range strings.FieldsSeq(w.Read("notes.txt")) {
		noted[`{"n":`+note+`}`]++
	}
	for line := range strings.Lines(waited.Stdout) {
		var call callindex.Call
		w.Must(jsonvalue.Unmarshal([]byte(line), &call))
		statuses[call.Status]++
		if runs := noted[string(call.Input)]; runs > 1 || call.Status == events.StatusOK && runs != 1 || len(call.Notes) > 0 {
			t.Errorf("a call ran %d times: %s", runs, line)
		}
	}
	if statuses[events.StatusOK]+statuses[events.StatusUnknown] != calls || statuses[events.StatusUnknown] > 4*kills {
		t.Errorf("the calls ended as %v: %s", statuses, waited.Stderr)
	}
	t.Log(statuses)
	w.Graph("log", "verify")
	w.Graph("log", "replay", "--check")
}
