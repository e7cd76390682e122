package events

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// A Position is the end of one of the stream's messages. The zero value is the start of the log.
type Position struct {
	Message uint64 `json:"message"`
	Seq     uint64 `json:"seq"` // events up to here
}

// A Location is where the stream keeps an event. It differs between copies of
// one log, so it is never part of an answer.
type Location struct {
	Message uint64 `json:"message"`
	Line    int    `json:"line"`
}

// A Record is one line of the log, as read.
type Record struct {
	Event
	Seq      uint64
	Location Location

	Line []byte // without its newline
	// Leaf is the part of Line that a seal covers: the event's exact bytes, or the whole of a line that isn't one.
	Leaf []byte
	Salt []byte
	// Payload is nil where there is none, or while a large one is not loaded: see [Log.LoadPayload].
	Payload jsontext.Value
	// Object names a large payload in the object store.
	Object string

	// Unreadable says why this line is not an event. It still has its Seq.
	Unreadable error
}

// ParseRecord reads one line. The record shares the line's memory.
func ParseRecord(line []byte) Record {
	record := Record{Line: line, Leaf: line}
	if err := record.parse(); err != nil {
		return Record{Line: line, Leaf: record.Leaf, Unreadable: err}
	}
	return record
}

// A span is where a value stands in the line, so that it need not be copied out.
type span struct{ start, end int64 }

func (s *span) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	s.end = dec.InputOffset()
	s.start = s.end - int64(len(value))
	return err
}

func (s span) in(line []byte) []byte {
	if s.end == 0 {
		return nil
	}
	return line[s.start:s.end:s.end]
}

func (r *Record) parse() error {
	var envelope struct {
		Event   span   `json:"event"`
		Salt    []byte `json:"salt"`
		Payload span   `json:"payload"`
		Object  string `json:"object"`
	}
	if err := json.Unmarshal(r.Line, &envelope, jsonvalue.Lenient); err != nil {
		return err
	}
	if envelope.Event.end == 0 {
		return errors.New("the line holds no event")
	}
	r.Leaf, r.Salt, r.Payload, r.Object = envelope.Event.in(r.Line), envelope.Salt, envelope.Payload.in(r.Line), envelope.Object
	var err error
	r.Event, err = ParseEvent(r.Leaf)
	return err
}

// ParseEvent reads a record's Leaf.
func ParseEvent(leaf []byte) (Event, error) {
	var event Event
	err := jsonvalue.Unmarshal(leaf, &event)
	switch {
	case err != nil:
		return Event{}, err
	case event.Format != Format:
		return Event{}, fmt.Errorf("the event has format %d, and this graph reads format %d", event.Format, Format)
	case event.ID.IsZero() || !event.complete():
		return Event{}, fmt.Errorf("unknown or incomplete event of kind %q", event.Kind)
	}
	return event, nil
}

// saltedDigest hides a payload from whoever has only the event, even if the payload is easy to guess.
func saltedDigest(salt []byte, payloadSum [sha256.Size]byte) []byte {
	sum := sha256.Sum256(append(bytes.Clone(salt), payloadSum[:]...))
	return sum[:]
}

// A Message is one message of the stream: one or more records that were synced together.
type Message struct {
	End     Position
	Data    []byte
	Records []Record

	subject string
}

func parseMessage(number, seqBefore uint64, subject string, data []byte) *Message {
	message := countLines(number, seqBefore, subject, data)
	message.parse()
	return message
}

// countLines returns a message whose Records are yet to be parsed.
func countLines(number, seqBefore uint64, subject string, data []byte) *Message {
	lines := 0
	for range bytes.Lines(data) {
		lines++
	}
	end := Position{Message: number, Seq: seqBefore + uint64(lines)}
	return &Message{End: end, Data: data, Records: make([]Record, lines), subject: subject}
}

func (m *Message) parse() {
	at, first := Location{Message: m.End.Message}, m.End.Seq-uint64(len(m.Records))+1
	for line := range bytes.Lines(m.Data) {
		record := &m.Records[at.Line]
		*record = parseLine(at, m.subject, line)
		record.Seq = first + uint64(at.Line)
		at.Line++
	}
}

func parseLine(at Location, subject string, line []byte) Record {
	record := ParseRecord(bytes.TrimSuffix(line, []byte("\n"))).onSubject(subject)
	record.Location = at
	return record
}
