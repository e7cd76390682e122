package gateway

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"graph/cmd/internal/web"
)

const (
	maxRunning = 512
	// maxHeldBytes bounds the requests that run or wait their turn, each counted as at least smallMessage.
	maxHeldBytes = 128 << 20
	// A small message is read whatever the load, since it may be the cancellation or the answer that relieves it.
	smallMessage = 64 << 10
	// maxOutside is how many requests may wait for room; more are refused.
	maxOutside = 2048
	// maxResultBytes bounds the large results that are expected, or that their clients have yet to read.
	maxResultBytes = 128 << 20
	// tokenShare divides each limit, and that of sessions, into what one token may take.
	tokenShare = 2
)

var errOverloaded = errors.New("graph is overloaded, and did not start the call; try again")

// load makes callers wait, first for room in memory and then for their turn to run.
type load struct {
	held, turns, results *semaphore.Weighted
	outside, running     atomic.Int64

	shares   sync.Map // *web.Bearer → *share
	expected sync.Map // tool name → int64, for the tools whose results have been large
}

func newLoad() *load {
	return &load{held: semaphore.NewWeighted(maxHeldBytes), turns: semaphore.NewWeighted(maxRunning), results: semaphore.NewWeighted(maxResultBytes)}
}

// A share is one token's part of the load. Its surplus waits in a line of its own, and so is never ahead of another token's call.
type share struct {
	all                  *load
	held, turns, results quota
	outside              atomic.Int64
	maxOutside           int64
}

// shareOf gives the whole to the one client of stdio, which has no token.
func (l *load) shareOf(bearer *web.Bearer) *share {
	known, ok := l.shares.Load(bearer)
	if !ok {
		parts := int64(tokenShare)
		if bearer == nil {
			parts = 1
		}
		known, _ = l.shares.LoadOrStore(bearer, &share{
			all: l, maxOutside: maxOutside / parts,
			held: newQuota(l.held, maxHeldBytes/parts), turns: newQuota(l.turns, maxRunning/parts), results: newQuota(l.results, maxResultBytes/parts),
		})
	}
	return known.(*share)
}

// A quota is a part of a common limit.
type quota struct {
	own, common *semaphore.Weighted
	size        int64
}

func newQuota(common *semaphore.Weighted, size int64) quota {
	return quota{own: semaphore.NewWeighted(size), common: common, size: size}
}

// take returns how much the caller has to give back, which is never more than the whole quota.
func (q quota) take(ctx context.Context, amount int64) (int64, error) {
	amount = min(amount, q.size)
	if q.own.Acquire(ctx, amount) != nil {
		return 0, context.Cause(ctx)
	}
	if q.common.Acquire(ctx, amount) != nil {
		q.own.Release(amount)
		return 0, context.Cause(ctx)
	}
	return amount, nil
}

func (q quota) give(amount int64) {
	if amount > 0 {
		q.common.Release(amount)
		q.own.Release(amount)
	}
}

// hold waits for room for a request of that size, and returns how much the caller has to release.
// However many others wait, a token may have one request waiting.
func (s *share) hold(ctx context.Context, size int64) (int64, error) {
	own, all := s.outside.Add(1), s.all.outside.Add(1)
	defer s.outside.Add(-1)
	defer s.all.outside.Add(-1)
	if own > s.maxOutside || own > 1 && all > maxOutside {
		return 0, errOverloaded
	}
	return s.held.take(ctx, max(size, smallMessage))
}

func (s *share) release(size int64) { s.held.give(size) }

func (s *share) start(ctx context.Context) error {
	taken, err := s.turns.take(ctx, 1)
	s.all.running.Add(taken)
	return err
}

func (s *share) finish() {
	s.all.running.Add(-1)
	s.turns.give(1)
}

// reserve waits for room for a result such as the tool has given of late. The caller passes the size on to delivered.
func (s *share) reserve(ctx context.Context, tool string) (int64, error) {
	if size := s.all.expectedOf(tool); size > 0 {
		return s.results.take(ctx, size)
	}
	return 0, nil
}

func (s *share) delivered(size int64) { s.results.give(size) }

func (l *load) expectedOf(tool string) int64 {
	known, _ := l.expected.Load(tool)
	size, _ := known.(int64)
	return size
}

// expect notes the size of a result. One large result is forgotten by degrees.
func (l *load) expect(tool string, size int64) {
	if size = min(max(size, l.expectedOf(tool)/8*7), maxResultBytes); size > smallMessage {
		l.expected.Store(tool, size)
	} else {
		l.expected.Delete(tool)
	}
}

// idle reports whether every call that has started is recorded.
func (l *load) idle() bool { return l.running.Load() == 0 }
