// Package projections folds the log into views, keeps them up to date, and answers queries on them.
//
// A fold reads nothing but the log, so deleting every snapshot changes no answer.
package projections

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"sync"

	"graph/events"
	"graph/projections/callindex"
	"graph/projections/catalogview"
	"graph/projections/ledger"
	"graph/projections/queueview"
	"graph/projections/shapecache"
	"graph/projections/snapshot"
	"graph/projections/tokens"
)

const (
	// layout changes whenever a view stores or folds anything differently; older snapshots are then rebuilt.
	layout = 1

	// A snapshot is due after this many bytes of log, which bounds both memory and the tail that a start folds.
	snapshotBytes = 32 << 20
	progressKey   = "progress"
)

// A View is a fold of the ledger's entries.
type View interface {
	// Restore starts the view from the store's last snapshot, or empty.
	Restore(*snapshot.Store) error
	// Apply fails only if the store does. It must not keep the entry's bytes.
	Apply(*ledger.Entry) error
	// Snapshot writes what has changed to the store.
	Snapshot() error
}

// Views is all that is known of the log up to one position.
type Views struct {
	Progress
	Proof   events.Proof
	Ledger  ledger.Ledger
	Shapes  shapecache.View
	Catalog catalogview.View
	Calls   callindex.Index
	Tokens  tokens.View
	Queues  queueview.View
}

func (v *Views) all() []View {
	return []View{&v.Shapes, &v.Catalog, &v.Calls, &v.Tokens, &v.Queues}
}

// Progress is how far a fold has come, and what it could not read.
type Progress struct {
	Position events.Position `json:"position"`
	// Unreadable counts the lines that were not events.
	Unreadable uint64 `json:"unreadable"`
	// Losses are the signs of damage that the fold has met.
	Losses []Loss `json:"losses"`
}

// A Loss is something that the log once held.
type Loss = events.Loss

// saved ties a snapshot to the log that it came from.
type saved struct {
	Progress
	Last  Mark         `json:"last"`
	Proof events.Proof `json:"proof"`
	// Missing is how many messages the stream admitted to lacking when the fold began.
	Missing uint64 `json:"missing"`
}

// A state is one fold: its views, and the store that they keep their snapshots in.
type state struct {
	log   *events.Log
	store *snapshot.Store
	// watch, if set, is told of each message once it is folded.
	watch func(*events.Message)
	// folded are the views that are kept up: all of them, unless one query alone will read them.
	folded []View
	// until, if set, leaves out the events after it. Such a fold answers one query, and keeps no proof.
	until callindex.Point

	mu       sync.Mutex
	views    Views
	last     *events.Message // the last one folded since the restore
	lastMark Mark
	missing  uint64
	unsaved  int // bytes folded since the last snapshot
	// broken is set once the views can't be trusted: half a message is in them, or they were replaced.
	broken   error
	advanced chan struct{} // closed and renewed whenever the position or broken changes
}

// restore resumes the fold in store. It fails with [snapshot.ErrDamaged] if the log is no longer the one that was folded.
func restore(ctx context.Context, log *events.Log, store *snapshot.Store) (*state, error) {
	extent, err := log.Extent(ctx)
	if err != nil {
		return nil, err
	}
	from := saved{Missing: extent.Missing}
	if err := store.GetJSON(progressKey, &from); err != nil {
		return nil, err
	}
	if holds, err := from.Last.isIn(ctx, log); err != nil {
		return nil, err
	} else if !holds || from.Missing != extent.Missing || from.Proof.Tree.Size() != from.Position.Seq {
		return nil, snapshot.ErrDamaged
	}
	s := &state{log: log, store: store, lastMark: from.Last, missing: extent.Missing, advanced: make(chan struct{})}
	s.views.Progress, s.folded = from.Progress, s.views.all()
	s.views.Proof = from.Proof
	err = s.views.Ledger.Restore(store)
	for _, view := range s.views.all() {
		err = errors.Join(err, view.Restore(store))
	}
	return s, err
}

// fold applies the log up to message number through. It notes any damage and goes on past it.
// Only one goroutine at a time may fold a state.
func (s *state) fold(ctx context.Context, through uint64) error {
	return s.log.ReadPastGaps(ctx, s.views.Position, through, func(message *events.Message) error {
		return s.advance(func() error { return s.apply(ctx, message) })
	}, func(gap *events.Gap) error {
		return s.advance(func() error {
			s.views.Losses = append(s.views.Losses, gap.Loss())
			s.views.Position = gap.Resume()
			s.unsaved++
			return nil
		})
	})
}

// advance makes one change to the views and wakes whoever waits on them.
func (s *state) advance(change func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken == nil {
		if err := change(); err != nil {
			s.broken = err
		}
	}
	close(s.advanced)
	s.advanced = make(chan struct{})
	return s.broken
}

func (s *state) apply(ctx context.Context, message *events.Message) error {
	for i := range message.Records {
		record := message.Records[i] // a copy, so that a large payload is let go before the next is loaded
		if err := s.applyRecord(ctx, &record); err != nil {
			return err
		}
	}
	s.views.Position, s.last = message.End, message
	if s.watch != nil {
		s.watch(message)
	}
	if s.unsaved += len(message.Data); s.unsaved >= snapshotBytes {
		s.saveLocked()
	}
	return nil
}

func (s *state) applyRecord(ctx context.Context, record *events.Record) error {
	if !s.isDated() {
		s.views.Losses = s.views.Proof.Add(record, s.views.Losses) // every line is a leaf, whether or not it counts
	} else if past, err := s.isPast(record); past {
		return err
	}
	if record.Kind == "" { // only a line that is no event has none
		s.views.Unreadable++
		return nil
	}
	entry, counts, err := s.views.Ledger.Judge(record)
	if !counts && !record.MayLackPayload() || err != nil { // a seal counts all that are absent
		return err
	}
	if err := s.loadPayload(ctx, record); !counts || err != nil {
		return err
	}
	for _, view := range s.folded {
		if err := view.Apply(&entry); err != nil {
			return err
		}
	}
	return nil
}

// loadPayload leaves the record with the payload that was recorded, or with none, so that no view learns from an altered one.
func (s *state) loadPayload(ctx context.Context, record *events.Record) error {
	if err := s.log.LoadPayload(ctx, record); errors.Is(err, events.ErrDamaged) && record.MayLackPayload() {
		s.views.Proof.Absent = append(s.views.Proof.Absent, record.PayloadLoss(err))
		return nil
	} else if errors.Is(err, events.ErrDamaged) {
		s.views.Losses = append(s.views.Losses, record.PayloadLoss(err))
		return nil
	} else if err != nil {
		return err
	}
	if err := record.CheckPayload(); err != nil {
		record.Payload, record.Object = nil, "" // any object that it names is whole, and another event's
		s.views.Losses = append(s.views.Losses, record.PayloadLoss(err))
	}
	if record.Object == "" {
		return nil
	}
	if s.views.Proof.Missed[record.Object] {
		return snapshot.ErrDamaged // a later call has brought it back, and a fresh fold would see it in the earlier ones
	}
	s.unsaved += len(record.Payload)
	return nil
}

// save takes a snapshot if anything has changed.
func (s *state) save() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken == nil && s.unsaved > 0 {
		s.saveLocked()
	}
}

// saveLocked only logs a failure, such as a full disk: the views keep their changes for the next try.
func (s *state) saveLocked() {
	s.unsaved = 0
	if s.last != nil {
		s.lastMark = markOf(s.last)
	}
	err := s.views.Ledger.Snapshot()
	for _, view := range s.folded {
		err = errors.Join(err, view.Snapshot())
	}
	if err == nil {
		err = s.store.PutJSON(progressKey, saved{Progress: s.views.Progress, Last: s.lastMark, Proof: s.views.Proof, Missing: s.missing})
	}
	if err == nil {
		err = s.store.Commit()
	}
	if errors.Is(err, fs.ErrNotExist) {
		s.broken = snapshot.ErrDamaged // somebody deleted the snapshots
	} else if err != nil {
		slog.Warn("snapshot not saved", "error", err)
	}
}
