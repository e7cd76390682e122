package proof

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events/logtest"
)

func TestAnIntactLogVerifies(t *testing.T) {
	w := graphtest.New(t)
	w.Write("empty", w.Graph("log", "checkpoint").Stdout)
	call(w, "a")
	callLarge(w)
	before := answers(w)
	kept := w.Graph("log", "checkpoint").Stdout
	w.Graph("log", "checkpoint").Is(kept) // seals alone are not sealed
	if answers(w) != before {
		t.Error("a seal changed the answers")
	}
	w.Write("kept", "\ufeff"+strings.ReplaceAll(kept, "\n", "\r\n")+"\r\n")
	w.Write("kept.json", w.Graph("log", "checkpoint", "--json").Stdout)
	call(w, "b")
	kill(w)
	w.Graph("log", "verify", "--strict", "--against", "kept", "--against", "kept.json", "--against", "empty").Prints("intact", "signed by", "graph+", "kept.json")
	w.Graph("log", "replay", "--check").Prints("the same answers")
	w.Graph("log", "accept-damage").Prints("no damage")
	stop(w)
	w.Graph("status").Prints("all events")
	if got := verify(w, 0); !got.Intact || got.Unsealed > 0 || len(got.Signers) != 1 {
		t.Errorf("after a clean stop: %+v", got)
	}

	w.Write("mangled", strings.Replace(kept, "\n", "\n1", 1))
	w.Run("log", "verify", "--against", "mangled").Exits(1).Says("signature")
	w.Write("other", "hello\n")
	w.Run("log", "verify", "--against", "other").Exits(1).Says("not a checkpoint")
}

func TestTheHostSealsByItself(t *testing.T) {
	w := graphtest.New(t)
	call(w, "a")
	w.WaitFor("a seal", func() bool { return strings.Contains(w.Graph("status").Stdout, "all events") })
}

func TestTamperingIsCaught(t *testing.T) {
	edits := map[string]func(lines []string, victim int) []string{
		"removed": func(lines []string, victim int) []string { return slices.Delete(lines, victim, victim+1) },
		"swapped": func(lines []string, victim int) []string {
			lines[victim-1], lines[victim] = lines[victim], lines[victim-1]
			return lines
		},
		"event altered": func(lines []string, victim int) []string {
			lines[victim] = strings.Replace(lines[victim], `"ok"`, `"error"`, 1)
			return lines
		},
		"payload altered": func(lines []string, victim int) []string {
			lines[victim] = strings.Replace(lines[victim], "result b", "result x", 1)
			return lines
		},
		"cut back": func(lines []string, victim int) []string { return lines[:victim] },
	}
	for name, edit := range edits {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t)
			call(w, "a")
			sealed := graphtest.JSON[report](w.Graph("log", "checkpoint", "--json")).Events
			call(w, "b")
			var seq uint64
			rewrite(t, w, func(lines []string) []string {
				victim := lineWith(t, lines, "result b")
				seq = uint64(victim + 1)
				return edit(lines, victim)
			})
			remove(w, "witness.json") // the seals must do without it
			if first := verify(w, 4).Losses[0]; first.Seq <= sealed || first.Seq > seq || max(first.Seq, first.Through) < seq {
				t.Errorf("event %d is bad and %d were sealed before, and verify blames %+v", seq, sealed, first)
			}
			stop(w)
			try(w, "c").Exits(1).Says("the log is damaged", "accept-damage")
			w.Run("log", "checkpoint").Exits(1).Is("")
			w.Run("log", "export", "backup").Exits(4)
			if files := w.Files("."); len(files) > 0 {
				t.Errorf("a failed export left %v", files)
			}
			w.Graph("log", "accept-damage")
			call(w, "c")
			stop(w)
			if got := verify(w, 0); got.Intact || len(got.Accepted) != 1 {
				t.Errorf("after accepting: %+v", got)
			}
		})
	}
}

func TestAHistorySignedAfreshIsCaughtByAKeptCheckpoint(t *testing.T) {
	w := graphtest.New(t)
	call(w, "a", "b")
	w.Write("kept", w.Graph("log", "checkpoint").Stdout)
	rewrite(t, w, func(lines []string) []string {
		victim := lineWith(t, lines, "result a")
		lines[victim] = strings.Replace(lines[victim], `"ok"`, `"error"`, 1)
		return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "log.sealed") })
	})
	remove(w, "witness.json", "checkpoint")
	w.Graph("log", "checkpoint")
	verify(w, 0)
	w.Run("log", "verify", "--against", "kept").Exits(4).Says("kept", "not the one that was signed")
	call(w, "c") // the file might have been of another log
}

func TestAcceptedDamageStaysOnRecordAndNewDamageShows(t *testing.T) {
	for name, end := range map[string]func(*graphtest.World){"stopped": stop, "killed": kill} {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t)
			call(w, "a", "b", "c")
			w.Write("kept", w.Graph("log", "checkpoint").Stdout)
			calls := w.Calls()
			next, victim := calls[0], calls[1]
			end(w)
			flip(t, w, "result b")
			try(w, "d").Exits(1).Says("the log is damaged")
			if got := verify(w, 4); got.FirstBad <= victim.Seq || got.FirstBad >= next.Seq {
				t.Errorf("the ending of event %d is lost: %+v", victim.Seq, got)
			}
			if kept := w.Files(filepath.Join(w.DataDir, "damaged-blocks")); len(kept) != 1 {
				t.Errorf("copies of the block: %v", kept)
			}

			w.WithEnv("GRAPH_ACTOR=auditor").Graph("log", "accept-damage").Prints("lost")
			call(w, "d")
			kill(w)
			w.Graph("call", "export", "--format", "jsonl").Prints("result a", "result c", "result d")
			w.Graph("log", "checkpoint")
			w.Graph("log", "verify").Prints("not whole", "auditor").Says("Warning: the log is not whole", "auditor")
			w.Run("log", "verify", "--strict").Exits(4).Says("not whole")
			w.Run("log", "verify", "--against", "kept").Exits(4)
			w.Graph("log", "replay", "--check")
			w.Graph("log", "export", "backup")
			moved := w.WithDataDir("moved")
			moved.Graph("log", "import", "backup").Says("not whole")
			moved.Graph("log", "verify").Prints("not whole", "auditor")
			call(moved, "e")

			end(w)
			flip(t, w, "result a")
			try(w, "e").Exits(1).Says("the log is damaged")
			verify(w, 4)
		})
	}
}

// rot damages a large payload and leaves the block's size and time as they were, as a failing disk does.
func rot(t *testing.T, w *graphtest.World) {
	t.Helper()
	for _, path := range logtest.Blocks(t, w.DataDir) {
		if info, err := os.Stat(path); err == nil && strings.Contains(path, "PAYLOADS") {
			w.Write(path, strings.Replace(w.Read(path), "long", "lung", 1))
			w.Must(os.Chtimes(path, info.ModTime(), info.ModTime()))
		}
	}
}

func TestAReaderThatMeetsAnAlteredLargePayloadTellsTheHost(t *testing.T) {
	w := graphtest.New(t)
	callLarge(w)
	callLarge(w)
	id := w.Calls()[0].ID.String()
	stop(w)
	rot(t, w)
	w.Run("call", "show", id).Exits(1).Says("the log is damaged")
	stop(w)
	w.Graph("status").Prints("the log is damaged")
	try(w, "a").Exits(1).Says("the log is damaged")
	w.Run("log", "verify").Exits(4).Says("payload")

	w.Graph("log", "accept-damage")
	w.Run("call", "show", id).Exits(1)
	w.Graph("log", "replay", "--check")
	callLarge(w) // meeting an accepted loss stops no call, and the same bytes are stored anew
	w.Graph("call", "show", w.Calls()[0].ID.String())
	w.Graph("log", "replay", "--check")
	verify(w, 0)
}

func TestDamageUnderARunningHostIsCaught(t *testing.T) {
	for name, marker := range map[string]string{"event": "result b", "large payload": `"long":`} {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t)
			callLarge(w)
			call(w, "a", "b", "c")
			calls := w.Calls()
			verify(w, 0) // which leaves every block in the server's memory
			flip(t, w, marker)
			if got := verify(w, 4); name == "event" && (got.FirstBad <= calls[1].Seq || got.FirstBad >= calls[0].Seq) {
				t.Errorf("the ending of event %d is lost: %+v", calls[1].Seq, got)
			}
			try(w, "d").Exits(1).Says("the log is damaged")
			stop(w)
			w.Graph("log", "accept-damage").Prints("lost")
			call(w, "d")
			verify(w, 0)
		})
	}
}
