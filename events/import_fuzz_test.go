package events

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"testing"

	"graph/shapes/jsonvalue"
)

// These need no server: what an import would store is read as the log would read it.

// sampleMessage has an event of writer's with a small payload, one with a large one, and a line that is no event.
func sampleMessage(writer Writer) []byte {
	large, small := sha256.Sum256([]byte(`"large"`)), sha256.Sum256([]byte(`{"n":0.10}`))
	request := Event{Format: Format, ID: ID{1}, Kind: CallRequested, Writer: writer, Request: &Request{Queueing: Queueing{Queue: "q"}}}
	ending := Event{Format: Format, ID: ID{2}, Kind: CallEnded, Writer: writer, Ending: &Ending{Call: ID{1}, Status: StatusOK, Attempt: 1}}
	request.Digest, ending.Digest = saltedDigest(nil, small), saltedDigest(nil, large)
	return fmt.Appendf(nil, "{\"event\":%s,\"payload\":{\"n\":0.10}}\n{\"event\":%s,\"object\":\"%x\"}\nnot JSON \xff\n",
		jsonvalue.MustMarshal(request), jsonvalue.MustMarshal(ending), large)
}

func exportRecords(tb testing.TB, records []Record) ([]byte, Report) {
	var file bytes.Buffer
	report, err := export(bufio.NewWriter(&file), newAudit(nil), func(a *audit, visit func(*Record) error) error {
		for _, record := range records {
			if a.add(&record, nil); visit(&record) != nil {
				tb.Fatalf("%s can't be exported", record.Line)
			}
		}
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return file.Bytes(), report
}

func importRecords(t *testing.T, file []byte) (records []Record, err error) {
	open := Opener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file)), nil })
	if _, _, err := verifyExport(t.Context(), open); err != nil {
		return nil, err
	}
	_, err = open.read(t.Context(), func(next exported) error {
		_, subject := next.record()
		record := parseMessage(0, uint64(len(records)), subject, append(bytes.Clone(next.line), '\n')).Records[0]
		if record.Object != "" && record.Object == next.object {
			record.Payload = next.payload
		}
		records = append(records, record)
		return nil
	})
	return records, err
}

func sameLine(a, b Record) bool {
	return bytes.Equal(a.Line, b.Line) && bytes.Equal(a.Leaf, b.Leaf) && a.Kind == b.Kind && bytes.Equal(a.Payload, b.Payload)
}

// An export with any edit is refused, or else gives the very same log.
func FuzzImportOfAnEditedExport(f *testing.F) {
	message := sampleMessage(ByWorker)
	records := parseMessage(1, 0, eventsSubjects+ByWorker.token(), message).Records
	records[1].Payload = []byte(`"large"`)
	whole, _ := exportRecords(f, records)
	f.Add(uint16(0), uint16(0), []byte("\ufeff"))
	f.Add(uint16(18), uint16(1), []byte("\r\n\n"))
	f.Add(uint16(19), uint16(0), []byte(`{"raw":""}`+"\n"))
	f.Add(uint16(19), uint16(0), []byte(`{"object":"00","payload":1}`+"\n"))
	f.Add(uint16(300), uint16(9999), []byte{})
	object := bytes.Index(whole, []byte("\n"+objectLine))
	f.Add(uint16(object), uint16(bytes.IndexByte(whole[object+1:], '\n')+1), []byte{})
	f.Fuzz(func(t *testing.T, at, cut uint16, put []byte) {
		start := int(at) % (len(whole) + 1)
		edited := slices.Concat(whole[:start], put, whole[min(start+int(cut), len(whole)):])
		if imported, err := importRecords(t, edited); err == nil && !slices.EqualFunc(imported, records, sameLine) {
			t.Fatalf("this is imported, as another log:\n%s", edited)
		}
	})
}

// Whatever a message holds, it is exported and imported as it was. Only a trusted writer's can be damage instead.
func FuzzImportOfAnyLog(f *testing.F) {
	writers := []Writer{BySubmitter, ByWorker, ByTrusted}
	for i, writer := range writers {
		message := sampleMessage(writer)
		f.Add(uint8(i), message)
		f.Add(uint8(i+1), message)
	}
	f.Add(uint8(2), []byte("\n{\"end\":1}\n {\"event\":{}}\r\n{\"raw\":\"\"}"))
	f.Fuzz(func(t *testing.T, by uint8, message []byte) {
		writer := writers[int(by)%len(writers)]
		records := parseMessage(1, 0, eventsSubjects+writer.token(), message).Records
		file, report := exportRecords(t, records)
		if len(report.Losses) > 0 && writer != ByTrusted {
			t.Fatalf("a %s wrote damage: %v", writer, report.Losses)
		}
		if imported, err := importRecords(t, file); len(report.Losses) == 0 && (err != nil || !slices.EqualFunc(imported, records, sameLine)) {
			t.Fatalf("%v; this is not imported as it was:\n%s", err, file)
		}
	})
}
