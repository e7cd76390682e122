package events_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"graph/events"
	"graph/events/logtest"
)

func TestALostMessageIsAGap(t *testing.T) {
	for name, lost := range map[string]uint64{"first": 1, "middle": 2, "last": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := logtest.New(t)
			for i := 1; i <= 3; i++ {
				f.Append(logtest.Request("user__x", fmt.Sprintf(`"input-%d"`, i)))
			}
			f.Stop()
			logtest.FlipBit(t, f.Dir, fmt.Appendf(nil, "input-%d", lost))
			f.Start()

			var read uint64
			err := f.Log.Read(t.Context(), events.Position{}, 3, func(*events.Message) error { read++; return nil })
			gap, ok := errors.AsType[*events.Gap](err)
			if !ok || !errors.Is(err, events.ErrDamaged) || gap.After.Seq != lost-1 || gap.Through != lost || read != lost-1 {
				t.Errorf("read %d messages, then: %v", read, err)
			}
		})
	}
}

func TestADamagedLargePayloadIsReported(t *testing.T) {
	f := logtest.New(t)
	f.Append(logtest.Request("user__x", largePayload()))
	f.Stop()
	for _, path := range logtest.Blocks(t, f.Dir) {
		if data, _ := os.ReadFile(path); strings.Contains(path, "PAYLOADS") {
			logtest.FlipBit(t, f.Dir, data[5000:5032])
		}
	}
	f.Start()
	if _, err := f.Log.Fetch(t.Context(), f.Records()[0].Location); !errors.Is(err, events.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestAFollowerMissesNothingAcrossARestart(t *testing.T) {
	f := logtest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	seen, done := make(chan string), make(chan error)
	go func() {
		done <- f.Log.Read(ctx, events.Position{}, events.Follow, func(m *events.Message) error {
			seen <- fmt.Sprint(m.End.Seq, " ", m.Records[0].Payload)
			return nil
		})
	}()
	for i := 1; i <= 3; i++ {
		f.Append(logtest.Request("user__x", fmt.Sprint(i)))
		if got, want := <-seen, fmt.Sprint(i, " ", i); got != want {
			t.Errorf("saw %q, want %q", got, want)
		}
		f.Stop()
		f.Start()
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLinesThatAreNotEventsKeepTheirPlace(t *testing.T) {
	f := logtest.New(t)
	f.Publish([]byte("not json\n{}\n" + `{"event":{"v":2,"kind":"call.requested"}}` + "\n" +
		`{"event":{"v":1,"id":"` + events.NewID().String() + `","kind":"call.ended"}}` + "\n"))
	f.Append(logtest.Request("user__x", "{}"))
	records := f.Records()
	for _, record := range records[:4] {
		if record.Unreadable == nil || len(record.Leaf) == 0 {
			t.Errorf("%s was read, or has nothing to seal", record.Line)
		}
	}
	if !strings.Contains(records[2].Unreadable.Error(), "format 2") {
		t.Errorf("a newer format: %v", records[2].Unreadable)
	}
	if last := records[4]; last.Unreadable != nil || last.Seq != 5 {
		t.Errorf("the event after them: seq %d, %v", last.Seq, last.Unreadable)
	}
}

func TestAReadLeavesNoConsumer(t *testing.T) {
	f := logtest.New(t)
	f.Append(logtest.Request("user__x", "{}"))
	deleted, err := f.Conn.NATS.SubscribeSync("$JS.EVENT.ADVISORY.CONSUMER.DELETED.>")
	if err != nil {
		t.Fatal(err)
	}
	f.Records()
	if _, err := deleted.NextMsg(40 * time.Second); err != nil { // the server's own timer takes a minute
		t.Error(err)
	}
}
