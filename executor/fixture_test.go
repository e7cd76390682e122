package executor_test

import (
	"context"
	"testing"

	"graph/catalog"
	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/executor"
	"graph/projections"
)

// A script is a runner that does what a test says, for each tool by name.
type script map[string]func(context.Context, executor.Call, executor.Invoker) executor.Result

func (s script) Run(ctx context.Context, tool *catalog.Definition, call executor.Call, children executor.Invoker) executor.Result {
	if run := s[tool.Name]; run != nil {
		return run(ctx, call, children)
	}
	return executor.OK(call.Input)
}

type fixture struct {
	*logtest.Fixture
	*executor.Executor
	t      *testing.T
	views  *projections.Service
	script script
}

func tool(name string) *catalog.Definition {
	return &catalog.Definition{Name: name, Source: "test", Kind: catalog.KindExec, InputSchema: []byte(`{"type":"object"}`)}
}

func newFixture(t *testing.T, tools ...*catalog.Definition) *fixture {
	t.Helper()
	log := logtest.New(t)
	views, err := projections.Start(t.Context(), log.Log, projections.Files{})
	if err != nil {
		t.Fatal(err)
	}
	handlers := broker.NewHandlers(log.Conn)
	views.Serve(handlers)
	f := &fixture{Fixture: log, t: t, views: views, script: script{}}
	f.Executor = &executor.Executor{
		Catalog:  catalog.New(catalog.Static("test", tools...)),
		Runners:  map[catalog.Kind]executor.Runner{catalog.KindExec: f.script},
		Presence: executor.NewPresence(log.Conn),
	}
	f.useLog(log.Log)
	t.Cleanup(func() {
		f.Presence.Close()
		handlers.Close()
		_ = views.Close()
	})
	return f
}

func (f *fixture) useLog(log *events.Log) {
	f.Executor.Log, f.Queries = log, projections.NewClient(f.Conn, log)
	f.Definitions = &executor.Definitions{Project: "p", Log: log, Queries: f.Queries}
}

func (f *fixture) invoke(call executor.Call) executor.Outcome {
	f.t.Helper()
	outcome, err := f.Invoke(f.t.Context(), call)
	if err != nil {
		f.t.Fatal(err)
	}
	return outcome
}

func (f *fixture) records(kind events.Kind) (records []events.Record) {
	for _, record := range f.Records() {
		if record.Kind == kind {
			records = append(records, record)
		}
	}
	return records
}

// calling is a tool that makes one child call and returns its result.
func calling(child executor.Call) func(context.Context, executor.Call, executor.Invoker) executor.Result {
	return func(ctx context.Context, _ executor.Call, children executor.Invoker) executor.Result {
		outcome, err := children.Invoke(ctx, child)
		if err != nil {
			return executor.Failed(err)
		}
		return executor.OK(outcome.Value)
	}
}
