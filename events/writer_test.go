package events_test

import (
	"bytes"
	"fmt"
	"testing"

	"graph/events"
	"graph/events/logtest"
	"graph/shapes/jsonvalue"
)

func TestTheProofCoversWhetherALineCounts(t *testing.T) {
	from := logtest.New(t)
	from.Append(events.Draft{Event: events.Event{Kind: events.TokenRevoked, Token: &events.Token{Name: "old"}, By: &events.Origin{}}})
	record, export := from.Records()[0], exportOf(t, from)
	silenced := bytes.Replace(export, record.Line, fmt.Appendf(nil, `{"raw":%s}`, jsonvalue.MustMarshal(record.Line)), 1)
	if err := importInto(t, logtest.New(t), silenced); err == nil {
		t.Error("an export was imported in which an event no longer counts")
	}
	from.Publish(record.Leaf)
	if bare := from.Records()[1]; bare.Unreadable == nil || bytes.Equal(bare.Leaf, record.Leaf) {
		t.Errorf("a line that is no event has the leaf of one: %+v", bare)
	}
}
