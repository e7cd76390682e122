package worker

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"graph/catalog"
	"graph/events"
	"graph/projections/ledger"
)

// A need is what a call asks of a worker.
type need struct {
	Tool      string `json:"tool,omitzero"`
	Behaviour string `json:"behaviour,omitzero"`
}

// match returns this worker's own definition, if that meets the need.
func (w *Worker) match(ctx context.Context, n need) (*catalog.Definition, error) {
	tool, err := w.Executor.Catalog.Lookup(ctx, n.Tool)
	switch {
	case err != nil:
		return nil, err
	case w.Executor.Runners[tool.Kind] == nil:
		return nil, fmt.Errorf("it can't run a %s tool", tool.Kind)
	case n.Behaviour != "" && tool.Behaviour() != n.Behaviour:
		return nil, fmt.Errorf("its definition of %s does something other than the submitter's; a worker keeps those that it started with", n.Tool)
	}
	return tool, nil
}

// decline hands a call back, or rejects it once it has waited out the patience with no worker to match.
func (w *Worker) decline(ctx context.Context, offer *events.Offer, standing ledger.Standing, n need, mismatch error) error {
	delay, waited := backoff(offer.Deliveries, w.MatchPatience)
	if unmet := w.unmatched.since(n, w.MatchPatience, func() bool { return w.anyMatches(ctx, n) }); min(unmet, waited) < w.MatchPatience {
		offer.HandBack(delay)
		return nil
	}
	why := fmt.Errorf("no worker of the queue could run this call in %s; the last, on %s, said: %w", w.MatchPatience, w.Origin.Machine, mismatch)
	return w.dismiss(ctx, offer, standing, why)
}

// backoff is the delay after a delivery, and the sum of those before it: how long the call has waited, by no machine's clock.
// The first are short, for the sake of a worker that matches; the later are long, or the calls behind would never be offered.
func backoff(deliveries int, patience time.Duration) (delay, waited time.Duration) {
	longest := patience / 20
	for delay = longest / 128; deliveries > 1 && waited < patience; deliveries-- {
		waited, delay = waited+delay, min(2*delay, longest)
	}
	return delay, waited
}

// unmatched keeps track of the needs that this worker can't meet.
type unmatched struct {
	mu    sync.Mutex
	needs map[need]*search
}

// A search is the rounds of asking whether any worker meets a need.
type search struct {
	began, asked time.Time
	// unmet is for how long each round has found none.
	unmet  time.Duration
	asking bool
}

// since returns for how long no worker is known to have met the need. It has anyMatches asked now and then, in the background.
func (u *unmatched) since(n need, patience time.Duration, anyMatches func() bool) time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	if s := u.needs[n]; s == nil || time.Since(s.asked) > patience/4 {
		maps.DeleteFunc(u.needs, func(_ need, s *search) bool { return time.Since(s.asked) > patience/4 })
		u.needs[n] = &search{began: time.Now()}
	}
	s := u.needs[n]
	if !s.asking && time.Since(s.asked) > patience/60 {
		s.asking, s.asked = true, time.Now()
		go func() {
			found := anyMatches()
			u.mu.Lock()
			defer u.mu.Unlock()
			if s.asking = false; found {
				s.began = time.Now()
			}
			s.unmet = time.Since(s.began)
		}()
	}
	return s.unmet
}

// anyMatches says yes if it can't tell.
func (w *Worker) anyMatches(ctx context.Context, n need) bool {
	found, err := anyWorker(ctx, w.Conn, w.Queue, n)
	return found || err != nil
}
