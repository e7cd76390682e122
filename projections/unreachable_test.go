package projections

import (
	"errors"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
)

func TestAQueryDoesNotWaitForEverOnALogThatIsGone(t *testing.T) {
	f := logtest.New(t)
	behind := &state{log: events.Open(f.Connect(50*time.Millisecond), events.Options{}), advanced: make(chan struct{})}
	f.Stop()
	if err := behind.readAt(t.Context(), 1, func(*Views) error { return nil }); !errors.Is(err, broker.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}
