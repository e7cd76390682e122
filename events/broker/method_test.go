package broker_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"graph/events/broker"
	"graph/events/logtest"
)

const repeat broker.Method[int, string] = "test.repeat"

func serve(t *testing.T, f *logtest.Fixture, handler func(context.Context, int) (string, error)) *broker.Handlers {
	t.Helper()
	handlers := broker.NewHandlers(f.Connect(0))
	t.Cleanup(handlers.Close)
	repeat.Handle(handlers, handler)
	if err := handlers.Ready(); err != nil {
		t.Fatal(err)
	}
	return handlers
}

func TestAReplyMayExceedTheMessageLimit(t *testing.T) {
	f := logtest.New(t)
	serve(t, f, func(_ context.Context, n int) (string, error) {
		if n < 0 {
			return "", errors.New("too few")
		}
		return strings.Repeat("é", n), nil
	})
	if got, err := repeat.Call(t.Context(), f.Conn, 3<<20); err != nil || got != strings.Repeat("é", 3<<20) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	if _, err := repeat.Call(t.Context(), f.Conn, -1); err == nil || err.Error() != "too few" {
		t.Errorf("got %v", err)
	}
}

func TestASlowHandlerReportsProgress(t *testing.T) {
	f := logtest.New(t)
	watched, finish := context.WithCancel(t.Context())
	serve(t, f, func(ctx context.Context, _ int) (string, error) {
		broker.ReportProgress(ctx, broker.Progress{Done: 1, Total: 4})
		<-watched.Done()
		return "done", nil
	})
	var seen broker.Progress
	ctx := broker.WithProgress(t.Context(), func(p broker.Progress) { seen = p; finish() })
	if got, err := repeat.Call(ctx, f.Conn, 0); got != "done" || err != nil || seen != (broker.Progress{Done: 1, Total: 4}) {
		t.Errorf("got %q, %v after %+v", got, err, seen)
	}
}

func TestACallCutOffByARestartIsAskedAgain(t *testing.T) {
	f := logtest.New(t)
	asked := make(chan struct{})
	first := serve(t, f, func(ctx context.Context, _ int) (string, error) {
		close(asked)
		<-ctx.Done()
		return "", ctx.Err()
	})
	answer := make(chan string)
	go func() {
		got, err := repeat.Call(t.Context(), f.Conn, 0)
		if err != nil {
			t.Error(err)
		}
		answer <- got
	}()
	<-asked
	first.Close()
	f.Stop()
	f.Start()
	serve(t, f, func(context.Context, int) (string, error) { return "second", nil })
	if got := <-answer; got != "second" {
		t.Errorf("got %q", got)
	}
}
