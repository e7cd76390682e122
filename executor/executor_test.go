package executor_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"graph/catalog"
	"graph/events"
	"graph/executor"
)

func TestTheRequestIsStoredBeforeTheToolRuns(t *testing.T) {
	echo := tool("test__echo")
	echo.InputSchema = []byte(`{"type":"object","properties":{"n":{"default":0.10}}}`)
	f := newFixture(t, echo)
	f.script["test__echo"] = func(_ context.Context, call executor.Call, _ executor.Invoker) executor.Result {
		if requests := f.records(events.CallRequested); len(requests) != 1 || requests[0].ID != call.ID || string(requests[0].Payload) != `{"a":1}` {
			t.Errorf("while the tool runs, the log has %d requests, or not the input as sent", len(requests))
		}
		return executor.OK(call.Input)
	}
	outcome := f.invoke(executor.Call{Tool: "test__echo", Input: []byte("{\n \"a\": 1}")})
	endings := f.records(events.CallEnded)
	if string(outcome.Value) != `{"a":1,"n":0.10}` || len(endings) != 1 || string(endings[0].Payload) != string(outcome.Value) {
		t.Errorf("got %s, and %d endings", outcome.Value, len(endings))
	}
}

func TestARejectedCallIsRecordedAndNeverRuns(t *testing.T) {
	strict, prompt := tool("test__strict"), tool("test__prompt")
	strict.InputSchema, prompt.Kind = []byte(`{"type":"object","required":["a"]}`), "other"
	declined := errors.New("declined")
	decline := executor.Person{Confirm: func(context.Context, *catalog.Definition, executor.Call) error { return declined }}
	valid := []byte(`{"a":1}`)
	for want, call := range map[string]executor.Call{
		"unknown tool":    {Tool: "test__absent"},
		`"inputSchema":{`: {Tool: "test__strict"},
		"1000 levels":     {Tool: "test__strict", Input: []byte(strings.Repeat("[", 2000))},
		"can't run":       {Tool: "test__prompt"},
		"not permitted":   {Tool: "test__strict", Input: valid, Scope: executor.Scope{Grant: executor.Grant{{ReadOnly: true}}}},
		"declined":        {Tool: "test__strict", Input: valid, Scope: executor.Scope{Person: decline}},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, strict, prompt)
			f.script[call.Tool] = func(context.Context, executor.Call, executor.Invoker) executor.Result {
				t.Error("the tool ran")
				return executor.OK([]byte("{}"))
			}
			outcome := f.invoke(call)
			if outcome.Status != events.StatusRejected || outcome.Reason == nil || !strings.Contains(string(outcome.Value), want) {
				t.Errorf("got %s: %s", outcome.Status, outcome.Value)
			}
			if endings := f.records(events.CallEnded); len(endings) != 1 || endings[0].Ending.Status != events.StatusRejected {
				t.Errorf("%d endings", len(endings))
			}
		})
	}
}

func TestNoCallStartsUnrecorded(t *testing.T) {
	f := newFixture(t, tool("test__a"))
	f.useLog(events.Open(f.Conn, events.Options{Admit: func(context.Context) error { return errors.New("full") }}))
	f.script["test__a"] = func(context.Context, executor.Call, executor.Invoker) executor.Result {
		t.Error("the tool ran")
		return executor.OK([]byte("{}"))
	}
	if _, err := f.Invoke(t.Context(), executor.Call{Tool: "test__a"}); !errors.Is(err, executor.ErrNotStarted) {
		t.Errorf("got %v", err)
	}
}

func TestAResultThatCannotBeRecordedStillArrives(t *testing.T) {
	f := newFixture(t, tool("test__a"))
	f.useLog(events.Open(f.Connect(50*time.Millisecond), events.Options{}))
	f.script["test__a"] = func(context.Context, executor.Call, executor.Invoker) executor.Result {
		f.Stop()
		return executor.OK([]byte("7"))
	}
	if outcome, err := f.Invoke(t.Context(), executor.Call{Tool: "test__a"}); string(outcome.Value) != "7" || !errors.Is(err, executor.ErrUnrecorded) {
		t.Errorf("got %s, %v", outcome.Value, err)
	}
}

func TestCancellingAndPanicsEndTheCall(t *testing.T) {
	f := newFixture(t, tool("test__waits"), tool("test__panics"))
	ctx, cancel := context.WithCancel(t.Context())
	f.script["test__waits"] = func(ctx context.Context, _ executor.Call, _ executor.Invoker) executor.Result {
		cancel()
		return executor.Cancelled(ctx)
	}
	f.script["test__panics"] = func(context.Context, executor.Call, executor.Invoker) executor.Result { panic("oops") }
	if _, err := f.Invoke(ctx, executor.Call{Tool: "test__waits"}); err != nil {
		t.Fatal(err)
	}
	f.invoke(executor.Call{Tool: "test__panics"})
	endings := f.records(events.CallEnded)
	if got := fmt.Sprint(endings[0].Ending.Status, " ", endings[1].Ending.Status); got != "cancelled error" {
		t.Errorf("got %s", got)
	}
}

func TestTheRealResultIsCheckedAgainstItsSchema(t *testing.T) {
	typed := tool("test__typed")
	typed.OutputSchema = []byte(`{"properties":{"password":{"pattern":"^real"},"n":{"type":"string"}}}`)
	f := newFixture(t, typed)
	outcome := f.invoke(executor.Call{Tool: "test__typed", Input: []byte(`{"password":"real-secret","n":1}`)})
	if outcome.Status != events.StatusOK || !strings.Contains(string(outcome.Value), "real-secret") {
		t.Errorf("the caller got %s: %s", outcome.Status, outcome.Value)
	}
	if got := fmt.Sprint(f.records(events.CallEnded)[0].Ending.Violations); got != "[{n type}]" {
		t.Errorf("violations: %s", got)
	}
}

func TestDefinitionsAreRecordedWhenTheyDiffer(t *testing.T) {
	a, b := tool("test__a"), tool("test__b")
	f := newFixture(t, a, b)
	sync := func(listing catalog.Listing) {
		if err := f.Definitions.Sync(t.Context(), listing); err != nil {
			t.Fatal(err)
		}
	}
	f.invoke(executor.Call{Tool: "test__a"})
	f.useLog(f.Fixture.Log) // as another process would
	f.invoke(executor.Call{Tool: "test__a"})
	sync(f.Catalog.List(t.Context()))
	sync(catalog.Listing{Skipped: []catalog.Skipped{{Source: "test"}}})
	edited := tool("test__a")
	edited.Description = "edited"
	sync(catalog.Listing{Tools: []*catalog.Definition{edited}})

	var got []string
	for _, record := range f.Records() {
		if record.Tool != nil {
			got = append(got, string(record.Kind)+" "+record.Tool.Name)
		}
	}
	if want := "tool.defined test__a, tool.defined test__b, tool.defined test__a, tool.removed test__b"; strings.Join(got, ", ") != want {
		t.Errorf("got %v", got)
	}
}

func TestSecretsThatOnlyASchemaKnowsStayOut(t *testing.T) {
	login := tool("test__login")
	login.InputSchema = []byte(`{"properties":{"pin":{"writeOnly":true,"default":"the-default-pin"}}}`)
	f := newFixture(t, login)
	scope := executor.Scope{Secrets: f.Fixture.Log.NewSecrets()}
	f.invoke(executor.Call{Tool: "test__login"})
	f.invoke(executor.Call{Tool: "test__logni", Input: []byte(`{"pin":"the-typed-pin","user":"an ordinary name"}`), Scope: scope})
	f.invoke(executor.Call{Tool: "test__login", Input: []byte(`{"user":"an ordinary name"}`), Scope: scope})
	for _, record := range f.Records() {
		if line := string(record.Line); strings.Contains(line, "the-default-pin") || strings.Contains(line, "the-typed-pin") {
			t.Errorf("a secret is in %s", line)
		}
	}
	requests := f.records(events.CallRequested)
	if got := string(requests[1].Payload) + string(requests[2].Payload); got != `{"pin":"[redacted]","user":"[redacted]"}{"user":"an ordinary name"}` {
		t.Errorf("recorded %s", got)
	}
}
