package mcpclient

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"graph/shapes/jsonvalue"
)

const (
	// maxMessageBytes leaves room for the envelope around the largest value.
	maxMessageBytes = jsonvalue.MaxBytes + 4<<10
	flushWait       = 250 * time.Millisecond
	readBuffer      = 64 << 10
	maxKeptBuffer   = 1 << 20
)

var (
	errHungUp   = errors.New("the connection closed")
	errTooLarge = fmt.Errorf("the server sent a message %w", jsonvalue.ErrTooLarge)
)

// An outbox writes in the background, so that a peer that doesn't read blocks no caller,
// and messages that arrive during one write go out together in the next.
type outbox struct {
	to      io.WriteCloser
	wake    chan struct{}
	flushed chan struct{}

	mu      sync.Mutex
	waiting []byte
	closed  bool
}

// newOutbox calls failed if a write does.
func newOutbox(to io.WriteCloser, failed func()) *outbox {
	o := &outbox{to: to, wake: make(chan struct{}, 1), flushed: make(chan struct{})}
	go func() {
		defer close(o.flushed)
		var batch []byte
		for range o.wake {
			o.mu.Lock()
			batch, o.waiting = o.waiting, batch[:0]
			o.mu.Unlock()
			if len(batch) == 0 {
				continue
			}
			if _, err := to.Write(batch); err != nil {
				failed()
				return
			}
			if cap(batch) > maxKeptBuffer {
				batch = nil
			}
		}
	}()
	return o
}

func (o *outbox) send(message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.waiting = append(append(o.waiting, message...), '\n')
		select {
		case o.wake <- struct{}{}:
		default:
		}
	}
}

// Close gives what is waiting a moment to get out.
func (o *outbox) Close() error {
	o.mu.Lock()
	if !o.closed {
		o.closed = true
		close(o.wake)
	}
	o.mu.Unlock()
	waitFor(o.flushed, flushWait)
	return o.to.Close()
}

func waitFor(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
