package planrun_test

import (
	"context"
	"errors"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"graph/catalog"
	"graph/executor"
	"graph/executor/planrun"
)

func TestARunThatIsResumedJustBeforeItsRequestDoesNotRunTheCall(t *testing.T) {
	runs := 0
	e, runner := setUp(t, `steps: [{id: A, tool_name: test__echo}]`, func(_ context.Context, call executor.Call) executor.Result {
		runs++
		return executor.OK(call.Input)
	})
	// The step has passed its checks when it loses the host, and comes back to find the resume done.
	cutOff := func(ctx context.Context, tool *catalog.Definition, call executor.Call) error {
		if tool.Kind == catalog.KindPlan {
			return nil
		}
		from, err := runner.Find(ctx, call.Scope.Parent)
		if err == nil {
			_, _, err = planrun.Resume(t.Context(), e, from, executor.Call{}, "")
		}
		connected := runner.Conn.NATS.StatusChanged(nats.CONNECTED)
		if err = errors.Join(err, runner.Conn.NATS.ForceReconnect()); err != nil {
			t.Error(err)
			return err
		}
		<-connected
		return nil
	}
	_, report, err := planrun.Start(t.Context(), e, executor.Call{Tool: "plan__p", Scope: executor.Scope{Person: executor.Person{Confirm: cutOff}}})
	if err != nil || report.Failure == nil || runs != 1 {
		t.Errorf("got %+v, %v, after %d runs of the tool", report.Failure, err, runs)
	}
}

// A composite makes a writing call of its own and then fails, as a planner can.
type composite struct{ writes *int }

func (c composite) Run(ctx context.Context, _ *catalog.Definition, _ executor.Call, children executor.Invoker) executor.Result {
	write := executor.RunnerFunc(func(context.Context, executor.Call) executor.Result {
		*c.writes++
		return executor.OK(jsontext.Value("{}"))
	})
	inner := &executor.Internal{Tool: &catalog.Definition{Name: "write"}, Runner: write}
	_, err := children.Invoke(ctx, executor.Call{Tool: "write", Step: "inner", Internal: inner})
	return executor.Failed(errors.Join(err, errors.New("gave up")))
}

func TestAFailedCallThatHasWrittenIsNotRepeatedUnasked(t *testing.T) {
	writes := 0
	e, runner := setUp(t, `steps: [{id: A, tool_name: test__echo}]`, nil)
	e.Runners[catalog.KindExec] = composite{&writes}
	outcome, _, err := planrun.Start(t.Context(), e, executor.Call{Tool: "plan__p"})
	if err != nil {
		t.Fatal(err)
	}
	from, err := runner.FindResumable(t.Context(), outcome.ID)
	if err != nil {
		t.Fatal(err)
	}
	_, report, err := planrun.Resume(t.Context(), e, from, executor.Call{}, "")
	if err != nil || report.Failure == nil || report.Failure.Kind != planrun.KindUnconfirmed || writes != 1 {
		t.Errorf("got %+v, %v, after %d writes", report.Failure, err, writes)
	}
}
