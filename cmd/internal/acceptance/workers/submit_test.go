package workers

import (
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/executor/worker"
)

func TestACallWaitsAcrossRestartsForAWorker(t *testing.T) {
	w := graphtest.New(t)
	noteTool(w)
	id := strings.TrimSpace(w.Graph("call", "submit", "user__note", "--input", "n=7").Says("has no worker").Stdout)
	w.Graph("stop")
	if queued := w.Calls("--status", "queued"); len(queued) != 1 || queued[0].Attempts != 0 {
		t.Errorf("queued: %+v", queued)
	}
	w.Run("call", "wait", id, "--timeout", "100ms").Exits(1).Says("timed out", "1 queued")
	w.Graph("worker", "list").Is("").Says("has 1 call and no worker")

	startWorker(w)
	call := ended(t, w, id, events.StatusOK, 1)
	listed := graphtest.JSON[struct {
		Workers []worker.Info `json:"workers"`
	}](w.Graph("worker", "list", "--json")).Workers
	if len(listed) != 1 || listed[0].ID != *call.Worker {
		t.Errorf("the call ran on %s, and the workers are %+v", *call.Worker, listed)
	}
	if result := w.Graph("call", "submit", "user__note", "--input", "n=8", "--wait").Is("{\n  \"noted\": 8\n}\n"); result.Stderr != "" {
		t.Error(result)
	}
	w.Graph("call", "submit", "user__note", "--wait", "--json").Prints(`"isError": true`, "invalid input")
	w.Run("call", "submit", "user__note").Exits(1).Is("").Says("rejected", "invalid input")
	w.Graph("log", "replay", "--check")
	w.Graph("log", "verify")
}

func TestTheSubmitterNeedsNoFileAndTheDefaultQueueIsTheDirectorys(t *testing.T) {
	w := graphtest.New(t)
	noteTool(w)
	const queue = "ü b.>*"
	startWorker(w)
	startWorker(w.In(w.Root), "--queue", queue, "--dir", "project")
	elsewhere := w.In("../elsewhere")
	call := ended(t, w, submit(elsewhere, "user__note", "--input", "n=1", "--queue", queue), events.StatusOK, 1)
	if string(call.Input) != `{"n":1}` || call.Definition == nil {
		t.Errorf("the input is %s, under the definition %v", call.Input, call.Definition)
	}
	w.Graph("shape", "show", "user__note").Prints(`"seen_count": 1`)
	w.Graph("tool", "stats", "--json").Prints(`"calls": 1`)
	elsewhere.Run("call", "submit", "user__nota", "--input", "n=1", "--queue", queue).Exits(0).Says("unknown tool", "no schema")

	noteTool(elsewhere)
	elsewhere.Graph("call", "submit", "user__note", "--input", "n=2").Says("has no worker")
	wantNotes(t, w, 1)
}

func TestAKeyIsOneCall(t *testing.T) {
	w := graphtest.New(t)
	noteTool(w)
	startWorker(w)
	var rivals []*graphtest.Process
	for range 4 {
		rivals = append(rivals, w.Start("call", "submit", "user__note", `{"n": 1, "x": 2}`, "--key", "k"))
	}
	id := rivals[0].Wait().Exits(0).Stdout
	for _, rival := range rivals {
		rival.Wait().Exits(0).Is(id)
	}
	w.Graph("call", "submit", "user__note", `{"x":2,"n":1}`, "--key", "k", "--wait").Prints(`"noted": 1`)
	w.Graph("stop")
	w.Run("call", "submit", "user__note", `{"n": 2}`, "--key", "k").Exits(1).Is("").Says("with other input", strings.TrimSpace(id))
	w.Run("call", "submit", "user__note", `{"n": 1, "x": 2}`, "--key", "k", "--queue", "q").Exits(1).Says("another queue")
	w.Run("call", "submit", "user__note", `{"n": 2}`, "--key", "").Exits(2)
	wantNotes(t, w, 1)
}

func TestABatchIsCheckedFirstAndResumesByKey(t *testing.T) {
	w := graphtest.New(t)
	noteTool(w)
	for lines, problem := range map[string]string{
		"{\"n\": 1}\n\n{\"n\": \"two\"}\n":            "line 3: invalid input",
		"{\"n\": 1}\n{\"n\": \n2}\n":                  "line 2: column",
		"[{\"n\": 1}]\n":                              "line 1: each line must be",
		"{\"n\": 1}\n{\"n\": 2, \"password\": \"x\"}": "line 2: input.password",
		"{\"n\": 1, \"x\": \"caf\xe9\"}":              "line 1: it is not UTF-8",
		"\n":                                          "no inputs",
	} {
		w.WithStdin(lines).Run("call", "submit", "user__note", "--each", "-").Exits(1).Is("").Says(problem, "Nothing was submitted")
	}
	if calls := w.Calls(); len(calls) > 0 {
		t.Fatalf("%d calls were submitted", len(calls))
	}

	w.Write("first.jsonl", "\ufeff"+strings.ReplaceAll(numbered(20), "\n", "\r\n")+"\r\n")
	w.Write("all.jsonl", strings.ReplaceAll(numbered(50), "\n", "\r"))
	batch := submit(w, "user__note", "--each", "first.jsonl", "--key", "k")
	rival := w.Start("call", "submit", "user__note", "--each", "all.jsonl", "--key", "k")
	w.Graph("call", "submit", "user__note", "--each", "all.jsonl", "--key", "k").Is(batch + "\n")
	rival.Wait().Exits(0).Is(batch + "\n")
	startWorker(w, "--concurrency", "1")
	if printed := w.Graph("call", "wait", batch).Stdout; strings.Count(printed, "\n") != 50 {
		t.Errorf("call wait printed:\n%s", printed)
	}
	wantNotes(t, w, 50)
	if notes := w.Read("notes.txt"); !strings.HasPrefix(notes, "0\n1\n2\n3\n4\n5\n6\n") {
		t.Errorf("the calls ran out of order:\n%s", notes)
	}
}

func TestWhatNoWorkerStartsInTimeIsCancelled(t *testing.T) {
	w := graphtest.New(t)
	noteTool(w)
	id := submit(w, "user__note", "--input", "n=1", "--expires", "1ms")
	startWorker(w)
	if call := ended(t, w, id, events.StatusCancelled, 0); !strings.Contains(string(call.Result), "expired") {
		t.Errorf("the result is %s", call.Result)
	}
	ended(t, w, submit(w, "user__note", "--input", "n=2", "--expires", "1h"), events.StatusOK, 1)
	wantNotes(t, w, 1)
}

func TestNothingIsQueuedInMemory(t *testing.T) {
	w := graphtest.New(t).WithEnv("GRAPH_STORAGE=memory")
	w.Run("call", "submit", "builtin__jq").Exits(1).Says("unset GRAPH_STORAGE")
	w.Run("worker", "run").Exits(1).Says("unset GRAPH_STORAGE")
}

func TestAnImportedLogRunsOnlyWhatWasStillQueued(t *testing.T) {
	w := graphtest.New(t)
	noteTool(w)
	first := startWorker(w)
	w.WithStdin(numbered(30)).Graph("call", "submit", "user__note", "--each", "-", "--wait")
	stop(first)
	id := submit(w, "user__note", "--input", "n=30")
	w.Graph("log", "export", "log.jsonl")

	moved := w.WithDataDir("moved")
	moved.Graph("log", "import", "log.jsonl")
	startWorker(moved, "--concurrency", "1")
	ended(t, moved, id, events.StatusOK, 1)
	wantNotes(t, w, 31)
	moved.Graph("log", "verify")
}
