package events

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go/jetstream"

	"graph/shapes/jsonvalue"
)

const (
	chunkSubjects     = "$O." + payloadBucket + ".C."
	payloadChunkBytes = 512 << 10
	payloadTimeout    = 15 * time.Second
	// Redaction can lengthen a payload, and a failure wraps the output that it reports.
	maxPayloadBytes = 16 * jsonvalue.MaxBytes
)

var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true)) // fails only on bad options
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxPayloadBytes)) // likewise
		return decoder
	})
)

// StorePayload puts payload into the object store under its SHA-256 in hex.
func (l *Log) StorePayload(ctx context.Context, name string, payload []byte) error {
	var compressed []byte
	err := l.conn.Do(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, payloadTimeout)
		defer cancel()
		store, err := l.objectStore(ctx)
		if err != nil {
			return err
		}
		if compressed == nil {
			// A second put would purge the chunks from under the first one's
			// readers. But after a put of ours broke off, what exists may be partial.
			if _, err := store.GetInfo(ctx, name); !errors.Is(err, jetstream.ErrObjectNotFound) {
				return err
			}
			compressed = compressor().EncodeAll(payload, nil)
		}
		meta := jetstream.ObjectMeta{Name: name, Opts: &jetstream.ObjectMetaOptions{ChunkSize: payloadChunkBytes}}
		_, err = store.Put(ctx, meta, bytes.NewReader(compressed))
		return err
	})
	if err != nil {
		return fmt.Errorf("store a payload of %d bytes: %w", len(payload), err)
	}
	return nil
}

// LoadPayload fills in the record's Payload if it is in the object store.
// One that is missing or altered is [ErrDamaged].
func (l *Log) LoadPayload(ctx context.Context, record *Record) error {
	if record.Object == "" || record.Payload != nil {
		return nil
	}
	payload, err := l.fetchPayload(ctx, record.Object)
	if errors.Is(err, ErrDamaged) {
		// Two writers of one new payload can overlap, and the second replaces the chunks being read.
		payload, err = l.fetchPayload(ctx, record.Object)
	}
	record.Payload = payload
	return err
}

func (l *Log) fetchPayload(ctx context.Context, name string) ([]byte, error) {
	var compressed []byte
	err := l.conn.Do(ctx, func(ctx context.Context) (err error) {
		compressed, err = l.readChunks(ctx, name)
		return err
	})
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, jetstream.ErrBadObjectMeta) {
		return nil, fmt.Errorf("%w: payload %.64s is lost", ErrDamaged, name)
	} else if err != nil {
		return nil, err
	}
	payload, err := decompressor().DecodeAll(compressed, nil)
	if sum := sha256.Sum256(payload); err != nil || hex.EncodeToString(sum[:]) != name {
		return nil, fmt.Errorf("%w: payload %.64s was altered", ErrDamaged, name)
	}
	return payload, nil
}

// readChunks asks for an object's chunks one by one. The object store's own Get
// waits for ever for a chunk that the server has lost, and a timeout can't tell that from a slow server.
func (l *Log) readChunks(ctx context.Context, name string) ([]byte, error) {
	store, err := l.objectStore(ctx)
	if err != nil {
		return nil, err
	}
	info, err := store.GetInfo(ctx, name)
	if err != nil {
		return nil, err
	}
	stream, err := l.conn.JetStream.Stream(ctx, payloadStream)
	if err != nil {
		return nil, err
	}
	object := make([]byte, 0, min(info.Size, maxPayloadBytes))
	var last uint64
	for range info.Chunks {
		chunk, err := stream.GetMsg(ctx, last+1, jetstream.WithGetMsgSubject(chunkSubjects+info.NUID))
		if err != nil {
			return nil, err
		}
		object, last = append(object, chunk.Data...), chunk.Sequence
	}
	return object, nil
}
