package executor_test

import (
	"fmt"
	"strings"
	"testing"

	"graph/catalog"
	"graph/events"
	"graph/executor"
)

func TestAChildInheritsItsScope(t *testing.T) {
	f := newFixture(t, tool("test__outer"), tool("test__inner"))
	const secret = "known-only-to-the-root"
	forged := executor.Scope{Origin: events.Origin{Actor: "somebody else"}, Parent: events.NewID()}
	f.script["test__outer"] = calling(executor.Call{Tool: "test__inner", Step: "E1", Input: []byte(`{"note":"` + secret + `"}`), Scope: forged})
	var started []string
	root := f.invoke(executor.Call{Tool: "test__outer", Input: []byte(`{"password":"` + secret + `"}`), Scope: executor.Scope{
		Origin: events.Origin{Actor: "ci", Labels: map[string]string{"job": "7"}},
		Person: executor.Person{Started: func(call executor.Call) { started = append(started, call.Tool+string(call.Input)) }},
	}})

	child := f.records(events.CallRequested)[1].Request
	if child.Parent != root.ID || child.Step != "E1" || child.Actor != "ci" || child.Labels["job"] != "7" {
		t.Errorf("the child's request is %+v", child)
	}
	if got := strings.Join(started, " "); got != `test__outer{"password":"[redacted]"} test__inner{"note":"[redacted]"}` {
		t.Errorf("the person saw %s", got)
	}
	if !strings.Contains(string(root.Value), secret) {
		t.Errorf("the tools got a redacted value: %s", root.Value)
	}
	for _, record := range f.Records() {
		if strings.Contains(string(record.Line), secret) {
			t.Errorf("the root's secret is in %s", record.Line)
		}
	}
}

func TestAChildCanOnlyNarrowItsGrant(t *testing.T) {
	outer, reads, writes := tool("test__outer"), tool("test__reads"), tool("test__writes")
	outer.ReadOnly, reads.ReadOnly = true, true
	for _, c := range []struct {
		root, asked executor.Grant
		child       string
		allowed     bool
	}{
		{nil, nil, "test__writes", true},
		{executor.Grant{{ReadOnly: true}}, nil, "test__reads", true},
		{executor.Grant{{ReadOnly: true}}, executor.Grant{{ReadOnly: false}}, "test__writes", false},
		{executor.Grant{{Tools: []string{"*outer"}}}, executor.Grant{{Tools: []string{"*"}}}, "test__reads", false},
		{nil, executor.Grant{{Tools: []string{"*reads"}}}, "test__writes", false},
	} {
		f := newFixture(t, outer, reads, writes)
		f.script["test__outer"] = calling(executor.Call{Tool: c.child, Scope: executor.Scope{Grant: c.asked}})
		outcome := f.invoke(executor.Call{Tool: "test__outer", Scope: executor.Scope{Grant: c.root}})
		if outcome.Status != events.StatusOK || strings.Contains(string(outcome.Value), "not permitted") == c.allowed {
			t.Errorf("%+v: got %s", c, outcome.Value)
		}
	}
}

func TestACycleIsNamed(t *testing.T) {
	f := newFixture(t, tool("test__a"), tool("test__b"))
	f.script["test__a"], f.script["test__b"] = calling(executor.Call{Tool: "test__b"}), calling(executor.Call{Tool: "test__a"})
	if outcome := f.invoke(executor.Call{Tool: "test__a"}); !strings.Contains(string(outcome.Value), "test__a → test__b → test__a") {
		t.Errorf("got %s", outcome.Value)
	}
}

func TestNestingIsBounded(t *testing.T) {
	var tools []*catalog.Definition
	for level := range executor.MaxNesting + 2 {
		tools = append(tools, tool(fmt.Sprint("test__", level)))
	}
	f := newFixture(t, tools...)
	for i, inner := range tools[1:] {
		f.script[tools[i].Name] = calling(executor.Call{Tool: inner.Name})
	}
	if outcome := f.invoke(executor.Call{Tool: "test__1"}); string(outcome.Value) != "{}" {
		t.Errorf("at the limit: %s", outcome.Value)
	}
	if outcome := f.invoke(executor.Call{Tool: "test__0"}); !strings.Contains(string(outcome.Value), "limit of 8") {
		t.Errorf("past the limit: %s", outcome.Value)
	}
}
