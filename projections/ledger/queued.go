package ledger

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"graph/events"
	"graph/projections/snapshot"
)

const (
	queuedPerPage = 512
	queuedKey     = "ledger/queued"
)

// A queuedTable holds the queued calls in pages, by their numbers. Only the
// pages in use are in memory, and a snapshot writes only those that changed.
type queuedTable struct {
	store *snapshot.Store
	queuedSummary
	loaded  map[uint64]queuedPage
	changed map[uint64]bool
}

type queuedSummary struct {
	// Backlog counts the calls of each queue that has any.
	Backlog map[string]int `json:"backlog"`
	// Expiries has, for each page with calls that expire, a time before which none does.
	Expiries map[uint64]time.Time `json:"expiries"`
}

type queuedPage map[uint64]*Call

func queuedPageKey(page uint64) string {
	return queuedKey + "/" + strconv.FormatUint(page, 10)
}

func (t *queuedTable) restore(store *snapshot.Store) error {
	*t = queuedTable{store: store, loaded: map[uint64]queuedPage{}, changed: map[uint64]bool{}}
	t.Backlog, t.Expiries = map[string]int{}, map[uint64]time.Time{}
	return store.GetJSON(queuedKey, &t.queuedSummary)
}

func (t *queuedTable) snapshot() error {
	if len(t.changed) == 0 {
		return nil
	}
	for number := range t.changed {
		page := t.loaded[number]
		if len(page) == 0 {
			t.store.Delete(queuedPageKey(number))
		} else if err := t.store.PutJSON(queuedPageKey(number), page); err != nil {
			return err
		}
		delete(t.Expiries, number)
		for _, call := range page {
			t.noteExpiry(call)
		}
	}
	if err := t.store.PutJSON(queuedKey, t.queuedSummary); err != nil {
		return err
	}
	clear(t.changed)
	return nil
}

func (t *queuedTable) noteExpiry(call *Call) {
	page, at := call.Number/queuedPerPage, call.expires()
	if earliest, known := t.Expiries[page]; !at.IsZero() && (!known || at.Before(earliest)) {
		t.Expiries[page] = at
	}
}

func (t *queuedTable) page(number uint64) (queuedPage, error) {
	if page := t.loaded[number]; page != nil {
		return page, nil
	}
	if len(t.loaded) >= len(t.changed)+pagesKept {
		maps.DeleteFunc(t.loaded, func(number uint64, _ queuedPage) bool { return !t.changed[number] })
	}
	page := queuedPage{}
	if err := t.store.GetJSON(queuedPageKey(number), &page); err != nil {
		return nil, err
	}
	t.loaded[number] = page
	return page, nil
}

func (t *queuedTable) find(number uint64) (*Call, error) {
	page, err := t.page(number / queuedPerPage)
	return page[number], err
}

func (t *queuedTable) add(call *Call) error {
	page, err := t.page(call.Number / queuedPerPage)
	if err != nil {
		return err
	}
	page[call.Number], t.changed[call.Number/queuedPerPage] = call, true
	t.Backlog[call.Request.Queue]++
	t.noteExpiry(call)
	return nil
}

func (t *queuedTable) remove(call *Call) error {
	page, err := t.page(call.Number / queuedPerPage)
	if err != nil {
		return err
	}
	delete(page, call.Number)
	t.changed[call.Number/queuedPerPage] = true
	if t.Backlog[call.Request.Queue]--; t.Backlog[call.Request.Queue] == 0 {
		delete(t.Backlog, call.Request.Queue)
	}
	return nil
}

// Backlog counts the queued calls of each queue that has any.
func (l *Ledger) Backlog() map[string]int {
	return maps.Clone(l.queued.Backlog)
}

// Queued returns the queued calls, oldest first.
func (l *Ledger) Queued() (calls []*Call, err error) {
	for number := range l.calls/queuedPerPage + 1 {
		page, err := l.queued.page(number)
		if err != nil {
			return nil, err
		}
		for _, call := range slices.Sorted(maps.Keys(page)) {
			calls = append(calls, page[call])
		}
	}
	return calls, nil
}

// Expired returns the oldest of the queued calls that no worker may start at now: all of them, or limit and a few more.
func (l *Ledger) Expired(now time.Time, limit int) (ids []events.ID, err error) {
	for _, number := range slices.Sorted(maps.Keys(l.queued.Expiries)) {
		if len(ids) >= limit || !now.After(l.queued.Expiries[number]) {
			continue
		}
		page, err := l.queued.page(number)
		if err != nil {
			return nil, err
		}
		for _, call := range page {
			if call.expiredAt(now) {
				ids = append(ids, call.ID)
			}
		}
	}
	slices.SortFunc(ids, events.ID.Compare)
	return ids, nil
}
