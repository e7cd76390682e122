package projections_test

import (
	"strings"
	"testing"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/projections"
)

// workersCall records a large result as a worker would.
func (f *fixture) workersCall(word string) events.Draft {
	conn := f.Connect(0)
	conn.Role = broker.Worker
	request := logtest.Request("user__large", "{}")
	ending := logtest.Ending(request, events.StatusOK, `"`+strings.Repeat(word, 300<<10)+`"`)
	if err := events.Open(conn, events.Options{}).Append(f.t.Context(), request, ending); err != nil {
		f.t.Fatal(err)
	}
	return request
}

func (f *fixture) losePayloads() {
	if err := must(f.Conn.JetStream.Stream(f.t.Context(), "OBJ_GRAPH_PAYLOADS")).Purge(f.t.Context()); err != nil {
		f.t.Fatal(err)
	}
}

func TestAFoldNoticesThatAWorkersSealedPayloadIsGone(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.workersCall("a")
	must(f.service.Seal(ctx))
	f.losePayloads()
	must(f.client.Replay(ctx))
	if damage := f.summary().Damage; damage == nil || damage.Kind != events.LostPayload {
		t.Fatalf("the views went on without the result, and the damage is %+v", damage)
	}
	must(f.client.AcceptDamage(ctx, events.Origin{}))
	must(f.client.Replay(ctx))
	if summary := f.summary(); summary.Damage != nil || summary.AcceptedLosses != 1 {
		t.Errorf("after the acceptance: %+v", summary)
	}
}

func TestAnAcceptedLossExcusesNoOtherPayload(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.workersCall("a")
	must(f.service.Seal(ctx))
	f.losePayloads()
	must(f.client.AcceptDamage(ctx, events.Origin{}))
	f.workersCall("b")
	must(f.service.Seal(ctx))
	f.losePayloads()
	f.workersCall("a") // which brings the first one back
	if report := must(f.client.Verify(ctx)); len(report.Losses) != 1 || report.Absent != 0 {
		t.Errorf("the losses are %v, and %d are absent", report.Losses, report.Absent)
	}
}

func TestAFetchTellsTheHostOfAWorkersPayloadThatItOnceRead(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	request := f.workersCall("a")
	row := must(f.client.Row(ctx, request.ID))
	f.losePayloads()
	reader := events.Open(f.Conn, events.Options{OnDamage: projections.ReportDamage(f.Conn)})
	if _, err := reader.Fetch(ctx, *row.Ending); err == nil || f.summary().Damage == nil {
		t.Errorf("the fetch gave %v, and the damage is %+v", err, f.summary().Damage)
	}
}
