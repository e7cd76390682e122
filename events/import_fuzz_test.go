package events_test

import (
	"bytes"
	"io"
	"slices"
	"testing"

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

// An export with any edit is refused with nothing written, or else gives the very same log.
func FuzzImportOfAnEditedExport(f *testing.F) {
	from := logtest.New(f)
	request := logtest.Request("user__a", `{"n":0.10}`)
	from.Append(request, logtest.Ending(request, events.StatusOK, `"done"`))
	from.Publish([]byte("not JSON \xff\n"))
	whole, empty := exportOf(f, from), logtest.New(f)
	f.Add(uint16(0), uint16(0), []byte("\ufeff"))
	f.Add(uint16(18), uint16(1), []byte("\r\n\n"))
	f.Add(uint16(19), uint16(0), []byte(`{"raw":""}`+"\n"))
	f.Add(uint16(19), uint16(0), []byte(`{"object":"00","payload":1}`+"\n"))
	f.Add(uint16(300), uint16(9999), []byte{})
	f.Fuzz(func(t *testing.T, at, cut uint16, put []byte) {
		start := int(at) % (len(whole) + 1)
		edited := slices.Concat(whole[:start], put, whole[min(start+int(cut), len(whole)):])
		// The file's second reading is the one that writes, so a refusal can be told with one log for all.
		opened := 0
		_, err := empty.Log.Import(t.Context(), func() (io.ReadCloser, error) {
			if opened++; opened > 1 {
				return nil, io.ErrClosedPipe
			}
			return io.NopCloser(bytes.NewReader(edited)), nil
		})
		if extent, extentErr := empty.Log.Extent(t.Context()); err == nil || extentErr != nil || extent.LastMessage > 0 {
			t.Fatalf("%v; the log is %+v, %v", err, extent, extentErr)
		}
		if opened == 1 {
			return
		}
		to := logtest.New(t)
		if err := importInto(t, to, edited); err != nil || !bytes.Equal(exportOf(t, to), whole) {
			t.Fatalf("%v; it imports as\n%s", err, exportOf(t, to))
		}
	})
}

// Whatever a message holds, the log is exported and imported byte for byte, unless the export reports a loss.
func FuzzImportOfAnyLog(f *testing.F) {
	sample := logtest.New(f)
	sample.Append(logtest.Request("user__a", `{"n":0.10}`))
	f.Add(append(sample.Records()[0].Line, '\n'))
	f.Add([]byte("\n{\"end\":1}\n {\"event\":{}}\r\n{\"raw\":\"\"}"))
	f.Fuzz(func(t *testing.T, message []byte) {
		from, to := logtest.New(t), logtest.New(t)
		from.Publish(message)
		var export bytes.Buffer
		if report, err := from.Log.Export(t.Context(), &export); err != nil {
			t.Fatal(err)
		} else if len(report.Losses) > 0 {
			return
		}
		if err := importInto(t, to, export.Bytes()); err != nil || !bytes.Equal(exportOf(t, to), export.Bytes()) {
			t.Fatalf("%v; %s imports as\n%s", err, &export, exportOf(t, to))
		}
	})
}
