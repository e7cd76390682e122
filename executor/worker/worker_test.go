package worker

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"graph/catalog"
	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/executor"
	"graph/projections"
	"graph/projections/callindex"
)

type fixture struct {
	*logtest.Fixture
	t       *testing.T
	views   *projections.Service
	running sync.WaitGroup
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Fixture: logtest.New(t), t: t}
	var err error
	if f.views, err = projections.Start(t.Context(), f.Log, projections.Files{}); err != nil {
		t.Fatal(err)
	}
	handlers := broker.NewHandlers(f.Conn)
	f.views.Serve(handlers)
	t.Cleanup(func() {
		f.running.Wait()
		handlers.Close()
		_ = f.views.Close()
	})
	return f
}

// process has the read-only tool test__tool, whose behaviour is command.
func (f *fixture) process(command string, run executor.RunnerFunc) *executor.Executor {
	tool := &catalog.Definition{Name: "test__tool", Source: "test", Kind: catalog.KindExec, ReadOnly: true, Exec: &catalog.Exec{Command: command}}
	queries := projections.NewClient(f.Conn, f.Log)
	e := &executor.Executor{
		Catalog: catalog.New(catalog.Static("test", tool)), Runners: map[catalog.Kind]executor.Runner{catalog.KindExec: run},
		Log: f.Log, Queries: queries, Presence: executor.NewPresence(f.Conn),
		Definitions: &executor.Definitions{Project: command, Log: f.Log, Queries: queries},
	}
	f.t.Cleanup(e.Presence.Close)
	return e
}

func (f *fixture) start(e *executor.Executor, patience time.Duration) {
	ready := make(chan struct{})
	w := &Worker{Executor: e, Conn: f.Conn, Queue: "q", Concurrency: 1, MatchPatience: patience, Ready: func() { close(ready) }}
	f.running.Go(func() {
		if err := w.Run(f.t.Context()); err != nil {
			f.t.Error(err)
		}
	})
	<-ready
}

func (f *fixture) submit(e *executor.Executor) events.ID {
	target, _ := e.Target(f.t.Context(), "q", "test__tool")
	receipt, err := e.Submit(f.t.Context(), executor.Submission{Target: target, Inputs: []executor.Input{{Value: []byte("{}")}}})
	if err != nil {
		f.t.Fatal(err)
	}
	return receipt.Calls[0]
}

func (f *fixture) ended(e *executor.Executor, id events.ID) callindex.Call {
	_, awaitErr := e.Await(f.t.Context(), id, f.Log.NewSecrets())
	call, err := e.Queries.Call(f.t.Context(), id)
	if err := errors.Join(awaitErr, err); err != nil {
		f.t.Fatal(err)
	}
	return call
}

func TestACallIsRejectedOnlyWhenNoWorkerMatches(t *testing.T) {
	const patience = 2 * time.Second
	f := newFixture(t)
	started, open := make(chan struct{}, 2), make(chan struct{})
	current := f.process("current", func(context.Context, executor.Call) executor.Result {
		started <- struct{}{}
		<-open
		return executor.OK([]byte("{}"))
	})
	f.start(current, patience)
	f.submit(current)
	<-started
	f.start(f.process("stale", func(context.Context, executor.Call) executor.Result {
		t.Error("the stale definition ran")
		return executor.OK([]byte("{}"))
	}), patience)

	// Only the stale worker has room, so it is offered both, over and over.
	waiting, start := f.submit(current), time.Now()
	for range 2 {
		call := f.ended(current, f.submit(f.process("unheard of", nil)))
		if call.Status != events.StatusRejected || !strings.Contains(string(call.Result), "does something other") || time.Since(start) < patience {
			t.Errorf("after %s the call that nobody matches is %s: %s", time.Since(start), call.Status, call.Result)
		}
		start = time.Now()
	}
	close(open)
	if call := f.ended(current, waiting); call.Status != events.StatusOK {
		t.Errorf("the call that a busy worker matches is %s: %s", call.Status, call.Result)
	}
}

func TestThreeWorkersAreLostToACallAtMost(t *testing.T) {
	f := newFixture(t)
	f.running.Go(func() {
		(&executor.Reaper{Conn: f.Conn, Log: f.Log, Views: f.views}).Run(t.Context(), 20*time.Millisecond)
	})
	var runs atomic.Int32
	var e *executor.Executor
	for range 4 {
		var own *executor.Executor
		own = f.process("tool", func(context.Context, executor.Call) executor.Result {
			runs.Add(1)
			own.Presence.Close()
			<-t.Context().Done()
			return executor.OK([]byte("{}"))
		})
		f.start(own, time.Minute)
		e = own
	}
	call := f.ended(e, f.submit(e))
	if call.Status != events.StatusUnknown || call.Attempts != 3 || len(call.Claims) != 3 || runs.Load() > 3 {
		t.Errorf("the call is %s after %d runs, with the claims %+v", call.Status, runs.Load(), call.Claims)
	}
}

func TestAnOldVerdictStartsNothing(t *testing.T) {
	f := newFixture(t)
	e := f.process("tool", nil)
	attempt := events.Attempt{Call: f.submit(e), Number: 1}
	tool, _ := e.Catalog.Lookup(t.Context(), "test__tool")
	f.Append(e.Claim(attempt, tool, ""))
	l := lease{worker: &Worker{Executor: e, verdicts: verdicts{queries: e.Queries}}, call: attempt.Call, attempt: 1}
	if err := l.confirm(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.Append(executor.Dismissal(attempt, events.StatusUnknown, errors.New("silent")))
	l.asked = l.asked.Add(-15 * time.Second)
	if err := l.confirm(t.Context()); !errors.Is(err, executor.ErrLost) {
		t.Errorf("a worker that woke up was told %v", err)
	}
}

func TestASubmitInDoubtKeepsItsID(t *testing.T) {
	f := newFixture(t)
	e := f.process("tool", nil)
	target, _ := e.Target(t.Context(), "q", "test__tool")
	target.Own = false // so that nothing but the request is written

	// A log that takes the request and dies before it says so.
	silent := logtest.New(t)
	if err := silent.Conn.JetStream.DeleteStream(t.Context(), "GRAPH"); err != nil {
		t.Fatal(err)
	}
	conn, taken := silent.Connect(300*time.Millisecond), make(chan []byte, 1)
	_, err := conn.NATS.Subscribe("graph.log.queue.>", func(request *nats.Msg) {
		silent.Stop()
		taken <- request.Data
	})
	if err != nil {
		t.Fatal(err)
	}
	e.Log = events.Open(conn, events.Options{})
	receipt, err := e.Submit(t.Context(), executor.Submission{Target: target, Inputs: []executor.Input{{Value: []byte("{}")}}})
	if !errors.Is(err, executor.ErrMayYetRun) || receipt.Sent != 1 || !strings.Contains(string(<-taken), receipt.Calls[0].String()) {
		t.Errorf("got %+v and %v", receipt, err)
	}
}
