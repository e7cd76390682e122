package events_test

import (
	"bytes"
	"io"
	"testing"

	"graph/events"
	"graph/events/logtest"
)

func TestATokenCountsOnlyFromTheAdminSubjectAlsoAfterAnImport(t *testing.T) {
	from := logtest.New(t)
	from.Append(events.Draft{Event: events.Event{Kind: events.TokenCreated, Token: &events.Token{Name: "real", Hash: "00"}, By: &events.Origin{}}})
	from.Publish(append(bytes.Replace(from.Records()[0].Line, []byte("real"), []byte("mock"), 1), '\n'))
	from.Append(logtest.Request("user__a", "{}"))

	var exported bytes.Buffer
	if _, err := from.Log.Export(t.Context(), &exported); err != nil {
		t.Fatal(err)
	}
	to := logtest.New(t)
	if _, err := to.Log.Import(t.Context(), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(exported.Bytes())), nil }); err != nil {
		t.Fatal(err)
	}
	for _, log := range []*logtest.Fixture{from, to} {
		records := log.Records()
		if len(records) != 3 || records[0].Kind != events.TokenCreated || records[1].Token != nil || records[1].Unreadable == nil || records[2].Request == nil {
			t.Errorf("read %+v", records)
		}
	}
}
