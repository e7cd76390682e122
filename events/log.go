package events

import (
	"context"
	"sync"
	"time"

	"graph/events/broker"
	"graph/events/redact"
)

// Names in JetStream. No call id or tool name is ever in a subject: the server keeps state for each one.
const (
	streamName     = "GRAPH"
	streamSubjects = "graph.log.>"
	payloadBucket  = "GRAPH_PAYLOADS"
	payloadStream  = "OBJ_" + payloadBucket
	// What a role must be permitted in order to change the stream, and to read it with a consumer of its own.
	updateSubject  = "$JS.API.STREAM.UPDATE." + streamName
	consumeSubject = "$JS.API.CONSUMER.CREATE." + streamName + ".reader"

	dropConsumerSubjects = "$JS.API.CONSUMER.DELETE." + streamName + "."

	// The ledger drops repeats, so the server's window is the shortest that it allows: a long one slows its start.
	duplicateWindow = 100 * time.Millisecond
)

// Options configure a [Log].
type Options struct {
	// Redactor cleans every event. Without one, only the built-in rules apply.
	Redactor *redact.Redactor
	// Admit, if set, is asked before any event that starts new work, and may refuse it.
	Admit func(context.Context) error
	// OnDamage, if set, is told of each loss that a fetch meets.
	OnDamage func(context.Context, Loss)
}

// A Log appends to and reads the stream. It is safe for concurrent use.
type Log struct {
	conn    *broker.Conn
	options Options
	writer  Writer
	commits committer
	tokens  committer

	streams sync.Map // handles, by name
}

// Open returns the log behind conn, without a word to the server.
func Open(conn *broker.Conn, options Options) *Log {
	if options.Redactor == nil {
		options.Redactor = redact.New(redact.Options{})
	}
	l := &Log{conn: conn, options: options, writer: writerOf(conn.Role)}
	subject := eventsSubjects + l.writer.token()
	l.commits.publish = func(message []byte) error { return l.publish(subject, message) }
	l.tokens.publish = func(message []byte) error { return l.publish(tokenSubject, message) }
	return l
}

// Admits says why the log takes no new work, if it doesn't.
func (l *Log) Admits(ctx context.Context) error {
	if l.options.Admit == nil {
		return nil
	}
	return l.options.Admit(ctx)
}

// NewSecrets starts the set of secrets of one root call.
func (l *Log) NewSecrets() *redact.Scope {
	return l.options.Redactor.NewScope()
}

// Reconnects counts the times that the connection has been made anew, perhaps to another log.
func (l *Log) Reconnects() uint64 {
	return l.conn.NATS.Stats().Reconnects
}

// Extent is how far the stream reaches.
type Extent struct {
	LastMessage uint64
	// Missing counts the messages up to the last that the server knows it lacks.
	Missing uint64
	Bytes   int64
	// Import is set while the log holds only a part of an import.
	Import string
	// ID tells the log from any other, and Copies is the number of servers that keep it.
	ID     string
	Copies int
}

// Extent covers every append that had returned before it was called.
func (l *Log) Extent(ctx context.Context) (Extent, error) {
	info, err := l.info(ctx, streamName)
	state := info.State
	return Extent{
		LastMessage: state.LastSeq, Missing: state.LastSeq - state.Msgs, Bytes: int64(state.Bytes),
		Import: info.Config.Metadata[importKey], ID: info.Config.Metadata[idKey], Copies: info.Config.Replicas,
	}, err
}

// Size is the bytes that the events and their large payloads take.
func (l *Log) Size(ctx context.Context) (int64, error) {
	extent, err := l.Extent(ctx)
	if err != nil {
		return 0, err
	}
	payloads, err := l.info(ctx, payloadStream)
	return extent.Bytes + int64(payloads.State.Bytes), err
}
