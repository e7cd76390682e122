package executor_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/executor"
)

func TestOnlyCallsThatNobodyAnswersForEndUnknown(t *testing.T) {
	f := newFixture(t, tool("test__slow"))
	ctx, cancel := context.WithCancel(t.Context())
	var reaping sync.WaitGroup
	defer reaping.Wait()
	defer cancel()

	dead, abandoned, forged := logtest.Request("test__slow", "{}"), logtest.Request("test__slow", "{}"), logtest.Request("test__slow", "{}")
	dead.Request.Process, abandoned.Request.Process, forged.Request.Process = events.NewID().String(), f.Presence.ID(), "a b.>"
	orphans := map[events.ID]bool{dead.ID: true, abandoned.ID: true, forged.ID: true}
	f.script["test__slow"] = func(context.Context, executor.Call, executor.Invoker) executor.Result {
		f.Append(dead, abandoned, forged)
		reaping.Go(func() {
			(&executor.Reaper{Conn: f.Conn, Log: f.Fixture.Log, Views: f.views}).Run(ctx, 20*time.Millisecond)
		})
		reaped := errors.New("all reaped")
		err := f.Fixture.Log.Read(ctx, events.Position{}, events.Follow, func(m *events.Message) error {
			for _, record := range m.Records {
				if record.Ending == nil {
					continue
				}
				if !orphans[record.Ending.Call] || record.Ending.Status != events.StatusUnknown {
					t.Errorf("the reaper wrote %s", record.Line)
				}
				if delete(orphans, record.Ending.Call); len(orphans) == 0 {
					return reaped
				}
			}
			return nil
		})
		if !errors.Is(err, reaped) {
			t.Error(err)
		}
		return executor.OK([]byte("{}"))
	}
	outcome := f.invoke(executor.Call{Tool: "test__slow"})
	if call, err := f.Queries.Call(t.Context(), outcome.ID); err != nil || call.Status != events.StatusOK {
		t.Errorf("the slow call is %s, %v", call.Status, err)
	}
}

func TestAProcessThatAlwaysAnswersLateKeepsItsCalls(t *testing.T) {
	f := newFixture(t)
	slow := logtest.Request("test__slow", "{}")
	slow.Request.Process = events.NewID().String()
	f.Append(slow)

	// Each ping is answered only once the next has come, and so after its own round.
	pings := make(chan chan struct{})
	handlers := broker.NewHandlers(f.Conn)
	defer handlers.Close()
	running := broker.Method[struct{}, []events.ID](broker.Administrator.ProcessSubject(slow.Request.Process, "running"))
	running.Handle(handlers, func(ctx context.Context, _ struct{}) ([]events.ID, error) {
		answer := make(chan struct{})
		select {
		case pings <- answer:
			select {
			case <-answer:
			case <-ctx.Done():
			}
		case <-ctx.Done():
		}
		return []events.ID{slow.ID}, nil
	})
	var reaping sync.WaitGroup
	defer reaping.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reaping.Go(func() {
		(&executor.Reaper{Conn: f.Conn, Log: f.Fixture.Log, Views: f.views}).Run(ctx, 20*time.Millisecond)
	})
	for last, rounds := <-pings, 0; rounds < 20; {
		select {
		case next := <-pings:
			close(last)
			last, rounds = next, rounds+1
		case <-time.After(time.Second): // a call that has ended gets no more pings
		}
		if call, err := f.Queries.Call(ctx, slow.ID); err != nil || call.Status != events.StatusRunning {
			t.Fatalf("after %d rounds the call is %s, %v", rounds, call.Status, err)
		}
	}
}
