package events_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"graph/events"
	"graph/events/logtest"
)

func exportOf(tb testing.TB, f *logtest.Fixture) []byte {
	tb.Helper()
	var export bytes.Buffer
	if _, err := f.Log.Export(tb.Context(), &export); err != nil {
		tb.Fatal(err)
	}
	return export.Bytes()
}

func importInto(t *testing.T, f *logtest.Fixture, export []byte) error {
	_, err := f.Log.Import(t.Context(), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(export)), nil })
	return err
}

func TestAnInterruptedImportShowsAndResumes(t *testing.T) {
	from, to := logtest.New(t), logtest.New(t)
	from.Publish([]byte("\n{\"end\":1}\nnot JSON \xff\r\n"))
	for range 20 {
		from.Append(logtest.Request("user__a", `"`+strings.Repeat("ab ", 10_000)+`"`))
	}
	var export bytes.Buffer
	if _, err := from.Log.Export(t.Context(), &export); err != nil {
		t.Fatal(err)
	}
	opened := 0
	open := func() (io.ReadCloser, error) {
		var r io.Reader = bytes.NewReader(export.Bytes())
		if opened++; opened == 2 {
			r = io.MultiReader(io.LimitReader(r, int64(export.Len()/2)), iotest.ErrReader(io.ErrClosedPipe))
		}
		return io.NopCloser(r), nil
	}
	if _, err := to.Log.Import(t.Context(), open); !errors.Is(err, events.ErrUnfinishedImport) || len(to.Records()) == 0 {
		t.Fatalf("the first import: %v", err)
	}
	to.Stop()
	to.Start()
	if _, err := to.Log.Verify(t.Context()); !errors.Is(err, events.ErrUnfinishedImport) {
		t.Errorf("half a log verifies with %v", err)
	}
	if _, err := to.Log.Import(t.Context(), open); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(from.Records(), to.Records(), func(a, b events.Record) bool { return bytes.Equal(a.Line, b.Line) }) {
		t.Error("the lines differ")
	}
	if report, err := to.Log.Verify(t.Context()); err != nil || report.Unreadable != 3 || len(report.Losses) > 0 {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestTheLongestLineThatTheLogTakesIsImported(t *testing.T) {
	from, to := logtest.New(t), logtest.New(t)
	if _, err := from.Conn.JetStream.Publish(t.Context(), "graph.log.events.submitter", make([]byte, 1<<20)); err == nil {
		t.Error("the log took a line that no import could send")
	}
	from.Publish(make([]byte, 900<<10-100))
	if err := importInto(t, to, exportOf(t, from)); err != nil || !bytes.Equal(exportOf(t, to), exportOf(t, from)) {
		t.Errorf("the copy differs: %v", err)
	}
}
