package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"graph/events"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

const (
	// noticeWithin is the promised time for a dead process's call to end.
	noticeWithin = 30 * time.Second
	// settleWithin also leaves time for another attempt at a queued call.
	settleWithin = 2 * noticeWithin
)

// An observation is all that commands and files showed of a round.
type observation struct {
	attempts []attempt
	// runs has the words that the tools noted, by tag.
	runs  map[string][]run
	calls []callindex.Call
	// overdue are the calls that were still running noticeWithin after the last fault.
	overdue []events.ID
	// cuts are the records that were cut off the log on purpose.
	cuts []string
	// answers are what the queries printed, and rebuilt what they printed with the snapshots deleted.
	answers, rebuilt []string
	// files holds what graph left on the disk, and an export, which has the large payloads uncompressed.
	files map[string]string
	// failures are the commands that failed once all was well again.
	failures []string
	crashes  []string
}

type run struct {
	secret string
	// early is set if the tool looked for its request in the store, and it was not there.
	early bool
}

// observe waits for the calls to end, and then looks at everything.
func (r *round) observe() observation {
	r.settle()
	for i, j := range []job{directJobs()[2], directJobs()[3], queuedJobs()[2]} {
		if result := r.call(r.World, j, "tag-after-"+string(rune('a'+i))+"-end", 0, true); result.Code != 0 {
			r.seen.failures = append(r.seen.failures, result.String())
		}
	}
	r.stopWorkers()
	r.workers.Wait()

	o := r.seen
	ask := func(args ...string) string {
		result := r.Run(args...)
		if result.Code != 0 {
			o.failures = append(o.failures, result.String())
		}
		return result.Stdout
	}
	answers := func() []string {
		return []string{
			ask("call", "export"), ask("call", "list", "--json", "--limit", "0"), ask("shape", "list", "--json"),
			ask("shape", "show", "user__write", "--json"), ask("tool", "stats", "--json"), ask("tool", "history", "user__write", "--json"),
		}
	}
	o.answers = answers()
	if len(o.cuts) == 0 {
		ask("log", "verify", "--strict")
	} else {
		ask("log", "verify")
	}
	ask("log", "replay", "--check")
	ask("log", "export", filepath.Join(r.Home, "export.jsonl"))
	ask("stop")
	o.files = r.leftOnDisk()
	r.Must(os.RemoveAll(filepath.Join(r.DataDir, "log-snapshots")))
	o.rebuilt = answers()
	o.runs, o.calls = r.readRuns(), r.parseCalls(o.answers[0])
	if diagnostics := r.Read(filepath.Join(r.DataDir, "host.log")); crashed(diagnostics) {
		o.crashes = append(o.crashes, "host: "+diagnostics)
	}
	r.count(o)
	return o
}

// settle returns once no call is open and no process frozen, or that is long overdue.
func (r *round) settle() {
	open := func() []callindex.Call {
		return slices.DeleteFunc(r.Calls(), func(call callindex.Call) bool { return call.Status.Ended() })
	}
	r.thaws.Wait()
	first, since := open(), time.Now()
	r.WaitFor("the calls to end", func() bool {
		waited, left := time.Since(since), open()
		for _, call := range left {
			same := func(old callindex.Call) bool { return old.ID == call.ID && old.Attempts == call.Attempts }
			if waited > noticeWithin && call.Status == events.StatusRunning && slices.ContainsFunc(first, same) {
				r.note(func(o *observation) { o.overdue = append(o.overdue, call.ID) })
			}
		}
		if waited > settleWithin && len(left) > 0 {
			r.t.Fatalf("these calls don't end: %s", jsonvalue.MustMarshal(left))
		}
		if len(left) > 0 {
			time.Sleep(250 * time.Millisecond) // each look is a process
		}
		return len(left) == 0
	})
	r.callers.Wait()
	r.WaitFor("the last calls to end", func() bool { return len(open()) == 0 })
}

func (r *round) leftOnDisk() map[string]string {
	files := map[string]string{}
	for _, path := range r.Files(r.Root) {
		if path != r.Path(runsFile) {
			files[path] = r.Read(path)
		}
	}
	return files
}

func (r *round) readRuns() map[string][]run {
	runs := map[string][]run{}
	for line := range strings.Lines(r.Read(runsFile)) {
		words := strings.Fields(line)
		runs[words[0]] = append(runs[words[0]], run{secret: words[1], early: words[2] == "unrecorded"})
	}
	return runs
}

func (r *round) parseCalls(export string) (calls []callindex.Call) {
	for line := range strings.Lines(export) {
		var call callindex.Call
		r.Must(jsonvalue.Unmarshal([]byte(line), &call))
		calls = append(calls, call)
	}
	return calls
}

func (r *round) count(o observation) {
	for _, a := range o.attempts {
		r.totals.add("calls")
		r.totals.add("calls: %s", a.name)
		if o.excused(a.tag) {
			r.totals.add("calls that lost an event to a cut")
		}
	}
	for _, call := range o.calls {
		r.totals.add("recorded as %s", call.Status)
		if call.Attempts > 1 {
			r.totals.add("recorded with a second attempt")
		}
		if len(call.Notes) > 0 {
			r.totals.add("recorded with a late ending")
		}
	}
}
