package events

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
	"graph/events/redact"
	"graph/events/wallclock"
	"graph/shapes/jsonvalue"
)

const (
	saltBytes = 16
	// maxInlineBytes is the largest payload that stays in its event's line.
	maxInlineBytes = 256 << 10
	// maxEventBytes keeps a line well within NATS's default limit of 1 MiB for a message.
	maxEventBytes = 128 << 10
)

// An append is stored, refused or in doubt.
var (
	ErrRefused = errors.New("the log refused it")
	ErrInDoubt = errors.New("the log did not confirm it")
)

// A Draft is an event to append. Format, Writer, Redacted and Digest are filled in, as are ID and At if they are zero.
type Draft struct {
	Event
	Payload jsontext.Value // valid and compact
	// Secrets holds those of the root call, and learns the ones found here.
	Secrets *redact.Scope
	// Marked are JSON Pointers to values in Payload that a schema calls secret.
	Marked []string
}

// Append redacts the drafts and returns once they are on disk, in order. Its
// error is [ErrRefused] or [ErrInDoubt].
//
// Once the first of them is sent, ctx no longer counts: the caller has to learn what became of them.
func (l *Log) Append(ctx context.Context, drafts ...Draft) error {
	if err := l.admit(ctx, drafts); err != nil {
		return err
	}
	lines := make([][]byte, len(drafts))
	for i, draft := range drafts {
		line, err := l.encode(ctx, draft)
		if err != nil {
			return refusal{err}
		}
		lines[i] = line
	}
	if slices.ContainsFunc(drafts, func(d Draft) bool { return d.Kind.isToken() }) {
		return l.tokens.commit(lines)
	}
	return l.commits.commit(lines)
}

func (l *Log) admit(ctx context.Context, drafts []Draft) error {
	if slices.ContainsFunc(drafts, func(d Draft) bool { return d.Kind.startsWork() }) {
		if err := l.Admits(ctx); err != nil {
			return refusal{err}
		}
	}
	return nil
}

// A refusal is [ErrRefused], in the words of its cause.
type refusal struct{ cause error }

func (r refusal) Error() string   { return r.cause.Error() }
func (r refusal) Unwrap() []error { return []error{ErrRefused, r.cause} }

// encode returns the draft's line, with its newline, and stores a large payload.
func (l *Log) encode(ctx context.Context, draft Draft) ([]byte, error) {
	if draft.Secrets == nil {
		draft.Secrets = l.NewSecrets()
	}
	event, payload := draft.redacted()
	if !event.complete() {
		return nil, fmt.Errorf("incomplete event of kind %q", event.Kind)
	}
	event.Writer = l.writer
	event.stamp()
	var salt [saltBytes]byte
	var sum [sha256.Size]byte
	if payload != nil {
		_, _ = rand.Read(salt[:]) // never fails
		sum = sha256.Sum256(payload)
		event.Digest = saltedDigest(salt[:], sum)
	}
	leaf, err := json.Marshal(&event, jsonvalue.Stable)
	if err != nil {
		return nil, err
	}
	if len(leaf) > maxEventBytes {
		return nil, fmt.Errorf("the names and labels of this event take more than the limit of %d KiB", maxEventBytes>>10)
	}
	tailName, tail := `","payload":`, payload
	if len(payload) > maxInlineBytes {
		object := hex.EncodeToString(sum[:])
		if err := l.storePayload(ctx, object, payload); err != nil {
			return nil, err
		}
		tailName, tail = `","object":`, jsontext.Value(`"`+object+`"`)
	}
	line := make([]byte, 0, len(leaf)+len(tail)+64)
	line = append(append(line, `{"event":`...), leaf...)
	if payload != nil {
		line = base64.StdEncoding.AppendEncode(append(line, `,"salt":"`...), salt[:])
		line = append(append(line, tailName...), tail...)
	}
	return append(line, "}\n"...), nil
}

func (e *Event) stamp() {
	e.Format = Format
	if e.At.IsZero() {
		e.At = wallclock.Now()
	}
	e.At = e.At.UTC().Truncate(time.Microsecond)
	if e.ID.IsZero() {
		e.ID = IDAt(e.At)
	}
}

// publish sends one message until it is acknowledged. A resend has the same
// bytes, and the ledger counts its events once.
func (l *Log) publish(subject string, message []byte) error {
	if err := l.conn.Permit(subject); err != nil {
		return refusal{err}
	}
	sent := false
	err := l.conn.Do(context.Background(), func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, broker.ReplyTimeout)
		defer cancel()
		_, err := l.conn.JetStream.PublishMsg(ctx, &nats.Msg{Subject: subject, Data: message})
		_, answered := errors.AsType[*jetstream.APIError](err)
		sent = sent || ctx.Err() != nil || answered && l.conn.Clustered() // a leader that steps down can't say what the next will keep
		return err
	})
	switch {
	case err == nil:
		return nil
	case sent:
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	default:
		return refusal{err}
	}
}
