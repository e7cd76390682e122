package gateway

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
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
)

var errOverloaded = errors.New("graph is overloaded, and did not start the call; try again")

// load makes callers wait, first for room in memory and then for their turn to run.
type load struct {
	held    *semaphore.Weighted
	outside atomic.Int64
	running chan struct{}

	results  *semaphore.Weighted
	expected sync.Map // tool name → int64, for the tools whose results have been large
}

func newLoad() *load {
	return &load{held: semaphore.NewWeighted(maxHeldBytes), running: make(chan struct{}, maxRunning), results: semaphore.NewWeighted(maxResultBytes)}
}

// hold waits for room for a request of that size, and returns how much the caller has to release.
func (l *load) hold(ctx context.Context, size int64) (int64, error) {
	size = max(size, smallMessage)
	defer l.outside.Add(-1)
	if l.outside.Add(1) > maxOutside {
		return 0, errOverloaded
	}
	if l.held.Acquire(ctx, size) != nil {
		return 0, context.Cause(ctx)
	}
	return size, nil
}

func (l *load) release(size int64) { l.held.Release(size) }

func (l *load) start(ctx context.Context) error {
	select {
	case l.running <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *load) finish() { <-l.running }

// reserve waits for room for a result such as the tool has given of late. The caller passes the size on to delivered.
func (l *load) reserve(ctx context.Context, tool string) (int64, error) {
	size := l.expectedOf(tool)
	if size > 0 && l.results.Acquire(ctx, size) != nil {
		return 0, context.Cause(ctx)
	}
	return size, nil
}

func (l *load) delivered(size int64) { l.results.Release(size) }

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
func (l *load) idle() bool { return len(l.running) == 0 }
