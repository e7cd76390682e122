package events

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"
	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
	"graph/shapes/jsonvalue"
)

const (
	chunkSubjects     = "$O." + payloadBucket + ".C."
	infoSubjects      = "$O." + payloadBucket + ".M."
	payloadChunkBytes = 512 << 10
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

// storePayload puts payload into the object store under its SHA-256 in hex, unless it is there.
func (l *Log) storePayload(ctx context.Context, name string, payload []byte) error {
	compress := sync.OnceValue(func() []byte { return compressor().EncodeAll(payload, nil) })
	err := l.conn.Do(ctx, func(ctx context.Context) error {
		stream, err := l.stream(ctx, payloadStream)
		if err != nil {
			return err
		}
		described, err := stream.GetLastMsgForSubject(ctx, infoSubject(name))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return l.putOnce(ctx, name, compress(), 0)
		} else if err != nil || !l.conn.NATS.AuthRequired() {
			return err
		}
		// Where there are roles, any of them may have put something else under the name.
		if _, err := l.fetchPayload(ctx, name); !errors.Is(err, ErrDamaged) {
			return err
		}
		return l.putOnce(ctx, name, compress(), described.Sequence)
	})
	if err != nil {
		return fmt.Errorf("store a payload of %d bytes: %w", len(payload), err)
	}
	return nil
}

// putOnce writes an object in the store's own layout. The store's Put would let the
// second of two writers replace the first one's chunks from under its readers, and
// would name an object before its chunks were confirmed. after is the last message that bears the name, or 0.
func (l *Log) putOnce(ctx context.Context, name string, object []byte, after uint64) error {
	digest := sha256.New()
	digest.Write(object)
	info := jetstream.ObjectInfo{
		ObjectMeta: jetstream.ObjectMeta{Name: name}, Bucket: payloadBucket, NUID: NewID().String(),
		Size: uint64(len(object)), Digest: jetstream.GetObjectDigestValue(digest),
	}
	var last uint64 // so that nobody can slip a chunk in between
	for chunk := range slices.Chunk(object, payloadChunkBytes) {
		stored, err := l.conn.JetStream.Publish(ctx, chunkSubjects+info.NUID, chunk, jetstream.WithExpectLastSequencePerSubject(last))
		if err != nil {
			return err
		}
		info.Chunks, last = info.Chunks+1, stored.Sequence
	}
	_, err := l.conn.JetStream.Publish(ctx, infoSubject(name),
		jsonvalue.MustMarshal(info), jetstream.WithExpectLastSequencePerSubject(after))
	if refused, ok := errors.AsType[*jetstream.APIError](err); !ok || refused.ErrorCode != jetstream.JSErrCodeStreamWrongLastSequence {
		return err
	}
	if stream, err := l.conn.JetStream.Stream(ctx, payloadStream); err == nil && l.conn.Permit("$JS.API.STREAM.PURGE."+payloadStream) == nil {
		_ = stream.Purge(ctx, jetstream.WithPurgeSubject(chunkSubjects+info.NUID)) // left behind, the loser's chunks only take room
	}
	return broker.ErrNotYet // the next try looks at the winner's
}

// LoadPayload fills in the record's Payload if it is in the object store.
// One that is missing or altered is [ErrDamaged].
func (l *Log) LoadPayload(ctx context.Context, record *Record) error {
	if record.Object == "" || record.Payload != nil {
		return nil
	}
	payload, err := l.fetchPayload(ctx, record.Object)
	if err == nil && record.MayLackPayload() && (bytes.ContainsRune(payload, '\n') || !payload.IsValid(jsonvalue.Lenient)) {
		return fmt.Errorf("%w: payload %s is not compact JSON", ErrDamaged, record.Object)
	}
	record.Payload = payload
	return err
}

// fetchPayload tries each object that bears the name until one has that hash, so no writer can spoil another's.
func (l *Log) fetchPayload(ctx context.Context, name string) (jsontext.Value, error) {
	for fate, after := "is lost", uint64(0); ; {
		described, err := l.getStored(ctx, payloadStream, after+1, jetstream.WithGetMsgSubject(infoSubject(name)))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, fmt.Errorf("%w: payload %.64s %s", ErrDamaged, name, fate)
		} else if err != nil {
			return nil, err
		}
		after = described.Sequence
		compressed, err := l.readChunks(ctx, described.Data)
		if errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, jetstream.ErrBadObjectMeta) {
			continue
		} else if err != nil {
			return nil, err
		}
		payload, err := decompressor().DecodeAll(compressed, nil)
		if sum := sha256.Sum256(payload); err == nil && hex.EncodeToString(sum[:]) == name {
			return payload, nil
		}
		fate = "was altered"
	}
}

// readChunks asks for an object's chunks one by one. The object store's own Get
// waits for ever for a chunk that the server has lost, and a timeout can't tell that from a slow server.
func (l *Log) readChunks(ctx context.Context, description []byte) ([]byte, error) {
	var info jetstream.ObjectInfo
	unreadable := jsonvalue.Unmarshal(description, &info)
	if _, err := ParseID(info.NUID); unreadable != nil || err != nil || info.Chunks > maxPayloadBytes/payloadChunkBytes {
		return nil, jetstream.ErrBadObjectMeta
	}
	object := make([]byte, 0, min(info.Size, maxPayloadBytes))
	var last uint64
	for range info.Chunks {
		chunk, err := l.getStored(ctx, payloadStream, last+1, jetstream.WithGetMsgSubject(chunkSubjects+info.NUID))
		if err != nil {
			return nil, err
		}
		object, last = append(object, chunk.Data...), chunk.Sequence
	}
	return object, nil
}

// ForgetPayloads unnames the large payloads that can't be read, so that a later call with the same bytes stores them anew.
func (l *Log) ForgetPayloads(ctx context.Context, losses []Loss) error {
	for _, loss := range losses {
		if loss.Object == "" {
			continue
		}
		if _, err := l.fetchPayload(ctx, loss.Object); !errors.Is(err, ErrDamaged) {
			continue
		}
		err := l.conn.Do(ctx, func(ctx context.Context) error {
			stream, err := l.conn.JetStream.Stream(ctx, payloadStream)
			if err != nil {
				return err
			}
			return stream.Purge(ctx, jetstream.WithPurgeSubject(infoSubject(loss.Object)))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func infoSubject(name string) string {
	return infoSubjects + base64.URLEncoding.EncodeToString([]byte(name))
}

// CheckPayload returns [ErrDamaged] unless Payload is what was recorded. A large one must have been loaded.
func (r *Record) CheckPayload() error {
	switch {
	case r.Payload == nil && r.Digest == nil:
		return nil
	case r.Payload == nil:
		return fmt.Errorf("%w: a payload is lost", ErrDamaged)
	case !bytes.Equal(r.Digest, saltedDigest(r.Salt, sha256.Sum256(r.Payload))):
		return fmt.Errorf("%w: a payload was altered", ErrDamaged)
	default:
		return nil
	}
}
