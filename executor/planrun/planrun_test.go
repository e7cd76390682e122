package planrun_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/catalog/yamlfile"
	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/executor"
	"graph/executor/planrun"
	"graph/projections"
)

// setUp has the plan p, and the tool test__echo, which does what echo says.
func setUp(t *testing.T, steps string, echo executor.RunnerFunc) (*executor.Executor, *planrun.Runner) {
	t.Helper()
	dir, log := t.TempDir(), logtest.New(t)
	if err := os.WriteFile(filepath.Join(dir, "p.yaml"), []byte("identifier: p\nname: p\ndescription: p\n"+steps), 0o600); err != nil {
		t.Fatal(err)
	}
	views, err := projections.Start(t.Context(), log.Log, projections.Files{})
	if err != nil {
		t.Fatal(err)
	}
	handlers, presence, queries := broker.NewHandlers(log.Conn), executor.NewPresence(log.Conn), projections.NewClient(log.Conn, log.Log)
	views.Serve(handlers)
	t.Cleanup(func() {
		presence.Close()
		handlers.Close()
		_ = views.Close()
	})
	files := &plan.Files{Dirs: []yamlfile.Dir{{Path: dir, Display: "plans"}}}
	tools := catalog.New(files.Source(), catalog.Static("test", &catalog.Definition{Name: "test__echo", Source: "test", Kind: catalog.KindExec}))
	runner := &planrun.Runner{Catalog: tools, Conn: log.Conn, Log: log.Log, Queries: queries}
	return &executor.Executor{
		Catalog: tools, Log: log.Log, Queries: queries, Presence: presence,
		Definitions: &executor.Definitions{Project: "p", Log: log.Log, Queries: queries},
		Runners:     map[catalog.Kind]executor.Runner{catalog.KindExec: echo, catalog.KindPlan: runner},
	}, runner
}

func TestAQuestionNeedsNoGrantAndIsAskedOnce(t *testing.T) {
	e, runner := setUp(t, `steps:
  - {id: A, tool_name: ask, input: {prompt: Who, output_schema: {type: object, properties: {name: {type: string}}}}}
  - {id: B, tool_name: test__echo, input: {name: "{{A.answer.name}}"}}
output: {name: "{{B.name}}"}`, func(_ context.Context, call executor.Call) executor.Result { return executor.OK(call.Input) })
	asked := 0
	person := executor.Person{Ask: func(context.Context, executor.Question) (jsontext.Value, error) {
		asked++
		return jsontext.Value(`{"name":"x"}`), nil
	}}
	limited := executor.Scope{Person: person, Grant: executor.Grant{{Tools: []string{"plan__*"}}}}
	outcome, report, err := planrun.Start(t.Context(), e, executor.Call{Tool: "plan__p", Scope: limited})
	if err != nil || report.Failure == nil || report.Failure.Step != "B" || !strings.Contains(report.Failure.Error, "not permitted") {
		t.Fatalf("the limited run gave %s, %v", outcome.Value, err)
	}
	from, err := runner.FindResumable(t.Context(), outcome.ID)
	if err != nil {
		t.Fatal(err)
	}
	call := executor.Call{Scope: executor.Scope{Person: person}}
	if outcome, _, err = planrun.Resume(t.Context(), e, from, call, ""); err != nil || string(outcome.Value) != `{"name":"x"}` || asked != 1 {
		t.Errorf("the resume gave %s, %v, after %d questions", outcome.Value, err, asked)
	}
	// This one found the run resumable before the other began, so only the log can stop it.
	if outcome, _, _ = planrun.Resume(t.Context(), e, from, call, ""); !strings.Contains(string(outcome.Value), "already been resumed") {
		t.Errorf("the second resume gave %s", outcome.Value)
	}
}

func TestMapReportsTheLowestFailure(t *testing.T) {
	var calls atomic.Int32
	second := make(chan struct{})
	e, _ := setUp(t, `steps: [{id: M, tool_name: map, input: {over: [a, b, c], concurrency: 2, do: {tool_name: test__echo}}}]`,
		func(_ context.Context, call executor.Call) executor.Result {
			if calls.Add(1); call.Step == "M/0" {
				<-second
			}
			return executor.Result{Status: events.StatusError, Value: call.Input}
		})
	person := executor.Person{Step: func(step executor.StepReport) {
		if step.Done == 1 {
			close(second)
		}
	}}
	_, report, err := planrun.Start(t.Context(), e, executor.Call{Tool: "plan__p", Scope: executor.Scope{Person: person}})
	if err != nil || report.Failure == nil || report.Failure.Step != "M/0" || calls.Load() != 2 {
		t.Errorf("got %+v, %v, after %d calls", report.Failure, err, calls.Load())
	}
}

// solver stands in for a model, and answers with what it was told.
type solver struct{ planrun.Models }

func (solver) Ready(string) error { return nil }

func (solver) Solve(_ context.Context, _ executor.Invoker, p planrun.Problem) (string, error) {
	return p.Query + string(p.Data["a"]) + string(p.Data["b"]) + p.RanOut[0], nil
}

func TestEmptyDataGoesOnToTheSolver(t *testing.T) {
	e, runner := setUp(t, `steps: [{id: A, tool_name: test__echo}, {id: B, tool_name: test__echo, input: {x: "{{A.0}}"}}]
solver: {query_to_answer: Why, data: {a: "{{A}}", b: "{{B.x}}"}}`,
		func(context.Context, executor.Call) executor.Result { return executor.OK(jsontext.Value("[]")) })
	runner.Models = solver{}
	outcome, _, err := planrun.Start(t.Context(), e, executor.Call{Tool: "plan__p"})
	if want := `{"answer":"Why[]nullstep B (test__echo) failed: empty data at {{A.0}}: A has length 0"}`; err != nil || string(outcome.Value) != want {
		t.Errorf("got %s, %v; want %s", outcome.Value, err, want)
	}
}
