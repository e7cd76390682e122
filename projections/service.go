package projections

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/seal"
	"graph/projections/snapshot"
)

const (
	snapshotInterval = 2 * time.Second
	refollowDelay    = time.Second

	liveDir    = "live"
	scratchDir = "scratch"
)

var errReplaced = errors.New("the views were replaced")

// Files says where a service keeps its files. With the zero value it keeps none.
type Files struct {
	Snapshots string // a directory that may be deleted at any time
	// Witness, Checkpoint and Damage hold the [Evidence].
	Witness, Checkpoint, Damage string
	// Inventory vouches for the store's files, and is deleted once damage is found.
	Inventory string
	Key       string // signs the seals
	Store     string // the directory of the embedded server's own files
}

// A Service keeps the views up with the log.
type Service struct {
	id      events.ID // tells it from other replicas
	log     *events.Log
	files   Files
	witness witness
	// importing is what the last query saw of the log.
	importing atomic.Bool
	replaying chan struct{} // holds a token while a replay runs

	sealing sync.Mutex
	key     *seal.Key

	current atomic.Pointer[state]
	// swapping is held while current is replaced, and guards unfollow.
	swapping sync.Mutex
	unfollow func()
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Start resumes from the last snapshot. The rest of the log is folded in the background.
func Start(ctx context.Context, log *events.Log, files Files) (*Service, error) {
	s := &Service{id: events.NewID(), log: log, files: files, unfollow: func() {}, replaying: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open the projections: %w", err), s.Close())
	}
	s.running.Go(s.saveRegularly)
	return s, nil
}

func (s *Service) open(ctx context.Context) error {
	if s.files == (Files{}) {
		return s.startOver(nil)
	}
	if err := s.witness.open(ctx, s.log, s.files); err != nil {
		return err
	}
	_ = os.RemoveAll(filepath.Join(s.files.Snapshots, scratchDir))
	store, err := snapshot.Open(filepath.Join(s.files.Snapshots, liveDir), layout)
	if err != nil {
		return errors.Join(os.RemoveAll(s.files.Snapshots), s.startOver(nil))
	}
	restored, err := restore(ctx, s.log, store)
	if errors.Is(err, snapshot.ErrDamaged) {
		return s.startOver(nil)
	} else if err != nil {
		return err
	}
	s.follow(restored)
	return nil
}

// Close takes a last snapshot.
func (s *Service) Close() error {
	s.stop()
	s.swapping.Lock()
	s.unfollow()
	s.swapping.Unlock()
	s.running.Wait()
	if current := s.current.Load(); current != nil {
		current.save()
	}
	return s.witness.close()
}

func (s *Service) saveRegularly() {
	ticker := time.NewTicker(snapshotInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.current.Load().save()
		case <-s.ctx.Done():
			return
		}
	}
}

// fresh returns an empty state in a store of its own.
func (s *Service) fresh(ctx context.Context) (*state, error) {
	store := snapshot.InMemory()
	if s.files.Snapshots != "" {
		// A data directory that was deleted must not come back.
		_, err := os.Stat(filepath.Dir(s.files.Snapshots))
		if err != nil {
			return nil, err
		}
		if store, err = snapshot.Open(filepath.Join(s.files.Snapshots, scratchDir, events.NewID().String()), layout); err != nil {
			return nil, err
		}
	}
	empty, err := restore(ctx, s.log, store)
	if err != nil {
		return nil, errors.Join(err, store.Discard())
	}
	return empty, nil
}

// startOver replaces a state that can't be trusted with an empty one, unless that has been done already.
func (s *Service) startOver(failed *state) error {
	s.swapping.Lock()
	defer s.swapping.Unlock()
	if s.current.Load() != failed {
		return nil
	}
	empty, err := s.fresh(s.ctx)
	if err != nil {
		return err
	}
	return s.swapLocked(empty)
}

// swapLocked makes next the live state. Queries wait for it to catch up, so none gets a stale answer.
func (s *Service) swapLocked(next *state) error {
	if s.ctx.Err() != nil {
		return errors.Join(s.ctx.Err(), next.store.Discard())
	}
	s.unfollow()
	if old := s.current.Load(); old != nil {
		_ = old.advance(func() error { return errReplaced })
	}
	// Even if this fails, the store is whole where it is.
	err := next.store.MoveTo(filepath.Join(s.files.Snapshots, liveDir))
	s.follow(next)
	return err
}

func (s *Service) follow(next *state) {
	next.watch = s.witness.note
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan struct{})
	s.unfollow = func() { cancel(); <-done }
	s.current.Store(next)
	s.running.Go(func() {
		defer close(done)
		for next.trouble() == nil && ctx.Err() == nil {
			if err := next.fold(ctx, events.Follow); ctx.Err() == nil && next.trouble() == nil {
				slog.Warn("reading the log failed", "error", err)
				select {
				case <-time.After(refollowDelay):
				case <-ctx.Done():
				}
			}
		}
	})
}

func (s *state) trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken
}

// Read runs query on views that hold every append that had returned before the
// call. A damaged snapshot is rebuilt, and query is run again.
func (s *Service) Read(ctx context.Context, query func(*Views) error) error {
	extent, err := s.log.Extent(ctx)
	if err != nil {
		return err
	}
	s.importing.Store(extent.Import != "")
	return s.readAt(ctx, extent.LastMessage, query)
}

func (s *Service) readAt(ctx context.Context, message uint64, query func(*Views) error) error {
	const rebuilds = 3
	for failures := 0; ; {
		current := s.current.Load()
		err := current.readAt(ctx, message, query)
		broken := current.trouble()
		if err == nil || ctx.Err() != nil || broken == nil && !errors.Is(err, snapshot.ErrDamaged) {
			return err
		}
		if !errors.Is(broken, errReplaced) {
			if failures++; failures > rebuilds {
				return err
			}
		}
		if err := s.startOver(current); err != nil {
			return err
		}
	}
}

func (s *state) readAt(ctx context.Context, message uint64, query func(*Views) error) error {
	for {
		s.mu.Lock()
		reached, advanced := s.views.Position.Message, s.advanced
		if s.broken != nil || reached >= message {
			defer s.mu.Unlock()
			if s.broken != nil {
				return s.broken
			}
			return query(&s.views)
		}
		s.mu.Unlock()
		broker.ReportProgress(ctx, broker.Progress{Done: reached, Total: message})
		select {
		case <-advanced:
		case <-time.After(refollowDelay): // a cluster that has lost its quorum would never send the rest
			if _, err := s.log.Extent(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Summary is the state of the log, as the views know it.
type Summary struct {
	Events     uint64 `json:"events"`
	Calls      uint64 `json:"calls"`
	OpenCalls  int    `json:"open_calls"`
	Unreadable uint64 `json:"unreadable"`
	// Damage is the first loss. While there is one, the host takes no calls.
	Damage *Loss `json:"damage"`
	// AcceptedLosses counts the times that damage was accepted.
	AcceptedLosses int        `json:"accepted_losses"`
	Seal           *SealState `json:"seal"`
}

// Summary covers every append that had returned before the call.
func (s *Service) Summary(ctx context.Context) (summary Summary, err error) {
	err = s.Read(ctx, func(v *Views) error {
		summary = Summary{
			Events: v.Position.Seq, Calls: v.Ledger.Calls(), OpenCalls: v.Ledger.OpenCount(),
			Unreadable: v.Unreadable, Damage: s.damage(v),
			AcceptedLosses: len(v.Proof.Accepted), Seal: StateOf(&v.Proof.Last, v.Proof.Active),
		}
		if s.importing.Load() {
			summary.OpenCalls = 0 // their endings may be yet to come, and they keep no host up
		}
		return nil
	})
	return summary, err
}
