package worker

import (
	"context"
	"sync"

	"graph/events"
	"graph/projections"
	"graph/projections/ledger"
)

// verdicts asks the ledger about calls. Those that come while one question is on its way all go in the next.
type verdicts struct {
	queries *projections.Client

	mu      sync.Mutex
	waiting []*question
	asking  bool
}

type question struct {
	calls     []events.ID
	answered  chan struct{}
	standings []ledger.Standing
	err       error
}

// of covers every append that had returned before it was called.
func (v *verdicts) of(ctx context.Context, call events.ID) (ledger.Standing, error) {
	v.mu.Lock()
	if n := len(v.waiting); n == 0 || len(v.waiting[n-1].calls) == projections.CallsPerQuestion {
		v.waiting = append(v.waiting, &question{answered: make(chan struct{})})
	}
	q := v.waiting[len(v.waiting)-1]
	place := len(q.calls)
	q.calls = append(q.calls, call)
	if !v.asking {
		v.asking = true
		go v.askAll(context.WithoutCancel(ctx))
	}
	v.mu.Unlock()

	select {
	case <-q.answered:
	case <-ctx.Done():
		return ledger.Standing{}, context.Cause(ctx)
	}
	if q.err != nil {
		return ledger.Standing{}, q.err
	}
	return q.standings[place], nil
}

func (v *verdicts) askAll(ctx context.Context) {
	for q := v.next(); q != nil; q = v.next() {
		q.standings, q.err = v.queries.Verdicts(ctx, q.calls)
		close(q.answered)
	}
}

func (v *verdicts) next() (q *question) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.asking = len(v.waiting) > 0; v.asking {
		q, v.waiting = v.waiting[0], v.waiting[1:]
	}
	return q
}
