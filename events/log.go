package events

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
	"graph/events/redact"
)

// Names in JetStream. No call id or tool name is ever in a subject: the server keeps state for each one.
const (
	streamName     = "GRAPH"
	streamSubjects = "graph.log.>"
	eventsSubject  = "graph.log.events"
	payloadBucket  = "GRAPH_PAYLOADS"
	payloadStream  = "OBJ_" + payloadBucket

	// The ledger drops repeats, so the server's window is the shortest that it allows: a long one slows its start.
	duplicateWindow = 100 * time.Millisecond
)

// Storage is where a new log is kept.
type Storage struct {
	Memory bool
}

// Create makes the stream and the object store, unless they exist.
func Create(ctx context.Context, conn *broker.Conn, storage Storage) error {
	medium := jetstream.FileStorage
	if storage.Memory {
		medium = jetstream.MemoryStorage
	}
	_, err := conn.JetStream.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		_, err = conn.JetStream.CreateStream(ctx, jetstream.StreamConfig{
			Name:       streamName,
			Subjects:   []string{streamSubjects},
			Storage:    medium,
			Discard:    jetstream.DiscardNew,
			Duplicates: duplicateWindow,
			DenyDelete: true,
			DenyPurge:  true,
		})
	}
	if err != nil {
		return fmt.Errorf("open the log's stream: %w", err)
	}
	_, err = conn.JetStream.ObjectStore(ctx, payloadBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		_, err = conn.JetStream.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: payloadBucket, Storage: medium})
	}
	if err != nil {
		return fmt.Errorf("open the log's object store: %w", err)
	}
	return nil
}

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
	commits committer
	admin   committer

	mu      sync.Mutex
	reader  jetstream.Stream
	objects jetstream.ObjectStore
}

// Open returns the log behind conn, without a word to the server.
func Open(conn *broker.Conn, options Options) *Log {
	if options.Redactor == nil {
		options.Redactor = redact.New(redact.Options{})
	}
	l := &Log{conn: conn, options: options}
	l.commits.publish = func(message []byte) error { return l.publish(eventsSubject, message) }
	l.admin.publish = func(message []byte) error { return l.publish(adminSubject, message) }
	return l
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
}

// Extent covers every append that had returned before it was called.
func (l *Log) Extent(ctx context.Context) (Extent, error) {
	info, err := l.info(ctx, streamName)
	state := info.State
	return Extent{LastMessage: state.LastSeq, Missing: state.LastSeq - state.Msgs, Bytes: int64(state.Bytes), Import: info.Config.Metadata[importKey]}, err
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

func (l *Log) info(ctx context.Context, name string) (info jetstream.StreamInfo, err error) {
	err = l.conn.Do(ctx, func(ctx context.Context) error {
		stream, err := l.conn.JetStream.Stream(ctx, name)
		if err == nil {
			info = *stream.CachedInfo()
		}
		return err
	})
	return info, err
}

// once opens a handle on first need and keeps it; a failure is not kept.
func once[Handle comparable](mu *sync.Mutex, kept *Handle, open func() (Handle, error)) (Handle, error) {
	mu.Lock()
	defer mu.Unlock()
	var none Handle
	if *kept == none {
		handle, err := open()
		if err != nil {
			return none, err
		}
		*kept = handle
	}
	return *kept, nil
}

func (l *Log) stream(ctx context.Context) (jetstream.Stream, error) {
	return once(&l.mu, &l.reader, func() (jetstream.Stream, error) { return l.conn.JetStream.Stream(ctx, streamName) })
}

func (l *Log) objectStore(ctx context.Context) (jetstream.ObjectStore, error) {
	return once(&l.mu, &l.objects, func() (jetstream.ObjectStore, error) { return l.conn.JetStream.ObjectStore(ctx, payloadBucket) })
}
