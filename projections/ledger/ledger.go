// Package ledger is the first fold of the log. The log may hold repeats and
// rivals; the ledger decides which events count, and every view reads its output.
package ledger

import (
	"cmp"
	"maps"
	"slices"

	"graph/events"
	"graph/projections/snapshot"
)

const openCallsKey = "ledger/open"

// An Entry is a record that counts.
type Entry struct {
	*events.Record
	// Call is the call that a request opens or an ending closes.
	Call *Call
	// Late marks an ending of a call that had ended already. It changes nothing,
	// it may be a repeat, and of its Call only ID and Number are known.
	Late bool
}

// A Call is a call that has not ended.
type Call struct {
	ID events.ID `json:"id"`
	// Number is the call's position among all calls, from 0.
	Number  uint64          `json:"number"`
	Request *events.Request `json:"request"`
}

// A Ledger holds the open calls in memory, and the ids of all others on disk.
type Ledger struct {
	store *snapshot.Store
	ids   idTable
	calls uint64
	open  map[events.ID]*Call
}

type savedCalls struct {
	Calls uint64  `json:"calls"`
	Open  []*Call `json:"open"`
}

// Restore starts the ledger from the store's last snapshot, if it has one.
func (l *Ledger) Restore(store *snapshot.Store) error {
	var saved savedCalls
	if err := store.GetJSON(openCallsKey, &saved); err != nil {
		return err
	}
	*l = Ledger{store: store, calls: saved.Calls, open: make(map[events.ID]*Call, len(saved.Open))}
	for _, call := range saved.Open {
		l.open[call.ID] = call
	}
	return l.ids.restore(store)
}

// Snapshot writes what has changed to the store.
func (l *Ledger) Snapshot() error {
	if err := l.store.PutJSON(openCallsKey, savedCalls{Calls: l.calls, Open: l.Open()}); err != nil {
		return err
	}
	return l.ids.snapshot()
}

// Judge folds a readable record, and reports whether it counts.
func (l *Ledger) Judge(record *events.Record) (entry Entry, counts bool, err error) {
	if record.Kind == events.CallEnded {
		return l.end(record)
	}
	if _, repeat, err := l.ids.find(record.ID); repeat || err != nil {
		return Entry{}, false, err
	}
	entry = Entry{Record: record}
	number := uint64(notACall)
	if record.Kind == events.CallRequested {
		number = l.calls
		l.calls++
		entry.Call = &Call{ID: record.ID, Number: number, Request: record.Request}
		l.open[record.ID] = entry.Call
	}
	l.ids.add(record.ID, number)
	return entry, true, nil
}

func (l *Ledger) end(record *events.Record) (Entry, bool, error) {
	id := record.Ending.Call
	if call, open := l.open[id]; open {
		delete(l.open, id)
		return Entry{Record: record, Call: call}, true, nil
	}
	number, known, err := l.Number(id)
	return Entry{Record: record, Call: &Call{ID: id, Number: number}, Late: true}, known, err
}

// Number finds a call's position among all calls.
func (l *Ledger) Number(id events.ID) (number uint64, found bool, err error) {
	number, found, err = l.ids.find(id)
	return number, found && number != notACall, err
}

// Calls counts the calls so far.
func (l *Ledger) Calls() uint64 {
	return l.calls
}

// OpenCount counts the calls that have not ended.
func (l *Ledger) OpenCount() int {
	return len(l.open)
}

// Open returns the calls that have not ended, oldest first.
func (l *Ledger) Open() []*Call {
	return slices.SortedFunc(maps.Values(l.open), func(a, b *Call) int { return cmp.Compare(a.Number, b.Number) })
}
