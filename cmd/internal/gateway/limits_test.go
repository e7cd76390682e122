package gateway

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
)

func TestCallersWaitForRoomAndAreThenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		l := newLoad()
		all, _ := l.hold(ctx, maxHeldBytes)
		admitted := make(chan error, maxOutside)
		for range maxOutside {
			go func() {
				_, err := l.hold(ctx, 1)
				admitted <- err
			}()
		}
		synctest.Wait()
		if _, err := l.hold(ctx, 1); !errors.Is(err, errOverloaded) || len(admitted) > 0 {
			t.Fatalf("with no room, got %v, and %d came in", err, len(admitted))
		}
		l.release(all)
		for range maxOutside {
			if err := <-admitted; err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestOnlyAnIdleSessionGivesWay(t *testing.T) {
	var s sessions
	for i := range maxSessions {
		if _, full := s.surplus(); full {
			t.Fatalf("full at %d", i)
		}
		s.add(strconv.Itoa(i), newClient(nil, ""))
		s.enter(strconv.Itoa(i))
	}
	if id, full := s.surplus(); id != "" || !full {
		t.Errorf("with all in use, got %q, %t", id, full)
	}
	s.leave(s.byID["7"])
	if id, _ := s.surplus(); id != "7" || s.enter("7") != nil {
		t.Errorf("got %q, want the idle one to be gone", id)
	}
}

func TestCallsWithLargeResultsWaitUntilOthersAreDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad()
		l.expect("large", maxResultBytes/2)
		reserved := make(chan int64, 3)
		for range cap(reserved) {
			go func() {
				size, _ := l.reserve(t.Context(), "large")
				reserved <- size
			}()
		}
		synctest.Wait()
		if size, err := l.reserve(t.Context(), "small"); size != 0 || err != nil || len(reserved) != 2 {
			t.Fatalf("%d large calls run, and a small one got %d, %v", len(reserved), size, err)
		}
		l.delivered(<-reserved)
		if synctest.Wait(); len(reserved) != 2 {
			t.Error("the third call still waits")
		}
		for range 100 {
			l.expect("large", 1)
		}
		if size := l.expectedOf("large"); size != 0 {
			t.Errorf("%d bytes are still expected", size)
		}
	})
}
