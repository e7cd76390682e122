// Package ledger is the first fold of the log. The log may hold repeats and
// rivals; the ledger decides which events count, and every view reads its output.
package ledger

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"graph/events"
	"graph/projections/snapshot"
)

const openCallsKey = "ledger/open"

// An Entry is a record that counts.
type Entry struct {
	*events.Record
	// Call is the call that the event opens, moves on or closes.
	Call *Call
	// Late marks an ending of a call that had ended already, or from an attempt that was lost.
	// It changes nothing, it may be a repeat, and of its Call only ID and Number are known.
	Late bool
}

// A Call is a call that has not ended.
type Call struct {
	ID events.ID `json:"id"`
	// Number is the call's position among all calls, from 0.
	Number uint64 `json:"number"`
	// Request has, once a worker has claimed the call, that worker's process and binding.
	Request *events.Request `json:"request"`
	// Writer is the role that made the request.
	Writer events.Writer `json:"writer,omitzero"`
	// Attempts counts the claims that have won.
	Attempts int `json:"attempts,omitzero"`
	// Fingerprint is that of a queued request, until its first claim.
	Fingerprint string `json:"fingerprint,omitzero"`
}

// A Ledger holds the running calls in memory, and on disk the queued ones and the ids of all.
type Ledger struct {
	store  *snapshot.Store
	ids    idTable
	calls  uint64
	open   map[events.ID]*Call
	queued queuedTable
	keys   keyTable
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
	return errors.Join(l.ids.restore(store), l.queued.restore(store), l.keys.restore(store))
}

// Snapshot writes what has changed to the store.
func (l *Ledger) Snapshot() error {
	if err := l.store.PutJSON(openCallsKey, savedCalls{Calls: l.calls, Open: l.Open()}); err != nil {
		return err
	}
	return errors.Join(l.ids.snapshot(), l.queued.snapshot(), l.keys.snapshot())
}

// Judge folds a readable record, and reports whether it counts.
func (l *Ledger) Judge(record *events.Record) (entry Entry, counts bool, err error) {
	switch record.Kind { // these three take effect once at most, so their ids need not be kept
	case events.CallEnded:
		return l.end(record)
	case events.CallClaimed:
		return l.claim(record)
	case events.CallReleased:
		return l.release(record)
	}
	if _, repeat, err := l.ids.find(record.ID); repeat || err != nil {
		return Entry{}, false, err
	}
	if record.Kind == events.CallRequested {
		return l.request(record)
	}
	l.ids.add(record.ID, notACall)
	return Entry{Record: record}, true, nil
}

func (l *Ledger) request(record *events.Record) (Entry, bool, error) {
	if key := record.Request.Key; key != "" {
		if _, taken, err := l.keys.find(key, record.At); taken || err != nil {
			l.ids.add(record.ID, notACall)
			return Entry{}, false, err
		}
		if err := l.keys.add(key, record.ID, record.At); err != nil {
			return Entry{}, false, err
		}
	}
	call := &Call{ID: record.ID, Number: l.calls, Request: record.Request, Writer: record.Writer}
	l.calls++
	l.ids.add(call.ID, call.Number)
	if call.Request.Queue != "" {
		call.Fingerprint = Fingerprint(record)
		return Entry{Record: record, Call: call}, true, l.queued.add(call)
	}
	l.open[call.ID] = call
	return Entry{Record: record, Call: call}, true, nil
}

func (l *Ledger) end(record *events.Record) (Entry, bool, error) {
	id, attempt := record.Ending.Call, record.Ending.Attempt
	if call := l.open[id]; call != nil && !call.mayBeEndedBy(record) {
		return Entry{}, false, nil
	} else if call != nil && call.Attempts == attempt {
		delete(l.open, id)
		return Entry{Record: record, Call: call}, true, nil
	} else if call != nil && attempt == 0 {
		return Entry{}, false, nil // it was meant for a queued call, and a claim came first
	}
	number, known, err := l.Number(id)
	if known && attempt == 0 {
		if call, err := l.queued.find(number); err != nil || call != nil && !call.mayBeEndedBy(record) {
			return Entry{}, false, err
		} else if call != nil {
			return Entry{Record: record, Call: call}, true, l.queued.remove(call)
		}
	}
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

// OpenCount counts the calls that are running.
func (l *Ledger) OpenCount() int {
	return len(l.open)
}

// Open returns the calls that are running, oldest first.
func (l *Ledger) Open() []*Call {
	return slices.SortedFunc(maps.Values(l.open), func(a, b *Call) int { return cmp.Compare(a.Number, b.Number) })
}
