package ledger_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"graph/events"
	"graph/projections/ledger"
	"graph/projections/snapshot"
)

// A book is a ledger that can be restarted from its snapshot.
type book struct {
	ledger.Ledger
	t     *testing.T
	dir   string
	store *snapshot.Store
	now   time.Time
}

func newBook(t *testing.T) *book {
	b := &book{t: t, dir: t.TempDir(), now: time.Date(2026, 9, 24, 0, 0, 0, 0, time.UTC)}
	b.open()
	return b
}

func (b *book) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *book) open() {
	var err error
	b.store, err = snapshot.Open(b.dir, 1)
	b.must(err)
	b.must(b.Restore(b.store))
}

func (b *book) restart() {
	b.must(b.Snapshot())
	b.must(b.store.Commit())
	b.open()
}

// takes reports whether the event changes anything.
func (b *book) takes(event events.Event) bool {
	if event.At = b.now; event.ID.IsZero() {
		event.ID = events.NewID()
	}
	entry, counts, err := b.Judge(&events.Record{Event: event})
	b.must(err)
	return counts && !entry.Late
}

func (b *book) submit(queueing events.Queueing) (events.ID, bool) {
	queueing.Queue = "q"
	id := events.NewID()
	return id, b.takes(events.Event{ID: id, Kind: events.CallRequested, Request: &events.Request{Queueing: queueing}})
}

func claim(call events.ID, attempt int, repeatable bool) events.Event {
	return events.Event{Kind: events.CallClaimed, Claim: &events.WorkerClaim{
		Attempt: events.Attempt{Call: call, Number: attempt}, Binding: events.Binding{Repeatable: repeatable},
	}}
}

func release(call events.ID, attempt int) events.Event {
	return events.Event{Kind: events.CallReleased, Release: &events.Release{Attempt: events.Attempt{Call: call, Number: attempt}, Queue: "q"}}
}

func ending(call events.ID, attempt int) events.Event {
	return events.Event{Kind: events.CallEnded, Ending: &events.Ending{Call: call, Attempt: attempt, Status: events.StatusOK}}
}

func TestOnlyTheAttemptThatHoldsACallMovesIt(t *testing.T) {
	b := newBook(t)
	reading, _ := b.submit(events.Queueing{Expires: b.now.Add(time.Minute)})
	writing, _ := b.submit(events.Queueing{})
	cancelled, _ := b.submit(events.Queueing{})
	expired, _ := b.submit(events.Queueing{Expires: b.now})
	for i, step := range []struct {
		event events.Event
		takes bool
	}{
		{claim(reading, 2, true), false},
		{claim(reading, 1, true), true},
		{claim(reading, 1, true), false},
		{claim(reading, 2, true), false},
		{ending(reading, 0), false},
		{release(reading, 1), true},
		{release(reading, 1), false},
		{ending(reading, 1), false},
		{claim(reading, 1, true), false},
		{claim(reading, 2, true), true}, // past its expiry, but it had been started by then
		{release(reading, 1), false},
		{ending(reading, 1), false},
		{release(reading, 2), true},
		{claim(reading, 3, true), true},
		{release(reading, 3), false},
		{ending(reading, 3), true},
		{ending(reading, 3), false},
		{claim(writing, 1, false), true},
		{release(writing, 1), false},
		{ending(cancelled, 0), true},
		{claim(cancelled, 1, true), false},
		{claim(expired, 1, true), false},
		{claim(events.NewID(), 1, true), false},
	} {
		b.now = b.now.Add(10 * time.Second)
		if b.restart(); b.takes(step.event) != step.takes {
			t.Errorf("step %d: want the %s to take effect: %t", i, step.event.Kind, step.takes)
		}
	}
	due, err := b.Expired(b.now, 10)
	if err != nil || len(due) != 1 || due[0] != expired || b.Backlog()["q"] != 1 || b.OpenCount() != 1 {
		t.Errorf("%v have expired (%v), %v are queued and %d running", due, err, b.Backlog(), b.OpenCount())
	}
}

func TestAKeyLastsADayWhateverOneClockSays(t *testing.T) {
	b := newBook(t)
	fill := func(prefix string) {
		for i := range 5000 {
			b.submit(events.Queueing{Key: fmt.Sprint(prefix, i)})
		}
		b.restart()
	}
	start := b.now
	first, _ := b.submit(events.Queueing{Key: "k"})
	fill("a")
	b.now = start.AddDate(1, 0, 0)
	b.submit(events.Queueing{Key: "from a wrong clock"})
	b.now = start.Add(ledger.KeyLife - time.Second)
	fill("b")
	if _, counts := b.submit(events.Queueing{Key: "k"}); counts {
		t.Error("a key was taken twice within a day")
	}
	if holder, _ := b.Keyed("k", b.now); holder != first {
		t.Errorf("the key stands for %s, not %s", holder, first)
	}
	b.now = start.Add(ledger.KeyLife)
	second, counts := b.submit(events.Queueing{Key: "k"})
	fill("c")
	if holder, _ := b.Keyed("k", b.now); !counts || holder != second {
		t.Errorf("after a day the key stands for %s, not %s", holder, second)
	}
	if holder, _ := b.Keyed("a0", start); !holder.IsZero() {
		t.Error("yesterday's keys are still kept")
	}
}

func TestAKeyFromTheFutureKeepsNoOthersInMemory(t *testing.T) {
	b := newBook(t)
	start := b.now
	b.now = start.AddDate(1, 0, 0)
	b.submit(events.Queueing{Key: "from a wrong clock"})
	for day := range 2 {
		b.now = start.AddDate(0, 0, day)
		for i := range 5000 {
			b.submit(events.Queueing{Key: fmt.Sprint(day, "/", i)})
		}
	}
	if holder, _ := b.Keyed("0/3000", start); !holder.IsZero() {
		t.Error("yesterday's keys are still kept")
	}
}

func TestASnapshotWritesOnlyWhatHasChangedOfALongQueue(t *testing.T) {
	b := newBook(t)
	first, _ := b.submit(events.Queueing{})
	for i := range 30_000 {
		b.submit(events.Queueing{Key: fmt.Sprint(i), Expires: b.now.Add(time.Hour)})
	}
	b.restart()
	files := func() map[string]int64 {
		entries, err := os.ReadDir(b.dir)
		b.must(err)
		sizes := map[string]int64{}
		for _, entry := range entries {
			info, err := entry.Info()
			b.must(err)
			sizes[entry.Name()] = info.Size()
		}
		return sizes
	}
	before := files()
	b.takes(claim(first, 1, false))
	b.submit(events.Queueing{Key: "another"})
	b.restart()
	var written, all int64
	for name, size := range files() {
		if all += size; before[name] == 0 {
			written += size
		}
	}
	if written > all/10 || len(b.Open()) != 1 {
		t.Errorf("a snapshot wrote %d of %d bytes, and the reaper has %d calls to ask about", written, all, len(b.Open()))
	}
}
