package gateway

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"graph/cmd/internal/web"
)

func TestCallersWaitForRoomAndAreThenRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		l := newLoad().shareOf(nil)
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

func TestOneTokenLeavesRoomForAnother(t *testing.T) {
	for name, take := range map[string]func(context.Context, *share) (int64, error){
		"turns":          func(ctx context.Context, s *share) (int64, error) { return 0, s.start(ctx) },
		"small requests": func(ctx context.Context, s *share) (int64, error) { return s.hold(ctx, 1) },
		"large requests": func(ctx context.Context, s *share) (int64, error) { return s.hold(ctx, maxMessageBytes) },
		"results":        func(ctx context.Context, s *share) (int64, error) { return s.reserve(ctx, "large") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				l := newLoad()
				l.expect("large", maxResultBytes)
				greedy := l.shareOf(&web.Bearer{})
				for range maxHeldBytes/smallMessage + maxOutside {
					go func() { _, _ = take(ctx, greedy) }()
				}
				synctest.Wait()
				if _, err := take(ctx, l.shareOf(&web.Bearer{})); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestANewTokenGetsTheNextTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		l := newLoad()
		var greedy *share
		for range tokenShare {
			next := l.shareOf(&web.Bearer{})
			for range maxRunning {
				go func() { _ = next.start(ctx) }()
			}
			greedy = next
		}
		time.AfterFunc(time.Minute, greedy.finish)
		synctest.Wait()
		if err := l.shareOf(&web.Bearer{}).start(ctx); err != nil || l.running.Load() != maxRunning {
			t.Errorf("got %v, and %d run", err, l.running.Load())
		}
	})
}

func TestOnlyAnIdleSessionGivesWay(t *testing.T) {
	var s sessions
	first, second, third := &web.Bearer{}, &web.Bearer{}, &web.Bearer{}
	fill := func(prefix string, bearer *web.Bearer) {
		if _, full := s.surplus(bearer); full {
			t.Fatalf("no room for the %s", prefix)
		}
		for i := range maxSessions / tokenShare {
			s.add(prefix+strconv.Itoa(i), &client{bearer: bearer})
			s.enter(prefix + strconv.Itoa(i))
		}
	}
	fill("first", first)
	if id, full := s.surplus(first); id != "" || !full {
		t.Errorf("with its share in use, got %q, %t", id, full)
	}
	fill("second", second)
	s.leave(s.byID["second7"])
	if id, full := s.surplus(first); id != "" || !full {
		t.Errorf("past its share, a token got %q, %t", id, full)
	}
	if id, _ := s.surplus(third); id != "second7" || s.enter(id) != nil {
		t.Errorf("got %q, want the idle one to be gone", id)
	}
}

func TestCallsWithLargeResultsWaitUntilOthersAreDelivered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoad().shareOf(nil)
		l.all.expect("large", maxResultBytes/2)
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
			l.all.expect("large", 1)
		}
		if size := l.all.expectedOf("large"); size != 0 {
			t.Errorf("%d bytes are still expected", size)
		}
	})
}
