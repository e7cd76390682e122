package events

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
)

// At most this many offers, of about this size together, are on their way at once.
const offersInFlight, offerBytesInFlight = 256, 4 << 20

// Queueing is the part of a request that concerns queues.
type Queueing struct {
	Queue string `json:"queue,omitzero"`
	// Delegates is the queue to which a run hands its tool calls. The run itself is not queued.
	Delegates string `json:"delegates,omitzero"`
	// Behaviour, if set, is what the worker's definition has to do.
	Behaviour string `json:"behaviour,omitzero"`
	// Key is the digest of a key. Of the requests that bear it within a day, the first counts.
	Key string `json:"key,omitzero"`
	// Expires is the time after which no first claim counts.
	Expires time.Time `json:"expires,omitzero"`
	// Recipient is the public key to which a worker seals the real result, for the request's process alone to read.
	Recipient []byte `json:"recipient,omitzero"`
	// Withheld is set if the worker has to ask the request's process for the real input and its secrets.
	Withheld bool `json:"withheld,omitzero"`
}

// An Attempt is one turn of a worker at a queued call. The first is number 1.
type Attempt struct {
	Call   ID  `json:"call"`
	Number int `json:"attempt"`
}

// A WorkerClaim asks for an attempt, under the worker's own definition. The first one wins.
type WorkerClaim struct {
	Attempt
	Binding
	Process string `json:"process"`
	Machine string `json:"machine,omitzero"`
}

// A Release puts a call back on its queue, after the worker of an attempt was lost.
type Release struct {
	Attempt
	Queue string `json:"queue"`
}

// A Worker says that a queue is served with a project's tools.
type Worker struct {
	Process string `json:"process"`
	Queue   string `json:"queue"`
	Project string `json:"project"`
}

// QueueToken stands for a queue in subjects and names, since the queue's own name may be any text.
func QueueToken(queue string) string {
	sum := sha256.Sum256([]byte(queue))
	return hex.EncodeToString(sum[:12])
}

// OfferedTo names the queue whose workers are to hear of the event, if there is one.
func (e *Event) OfferedTo() string {
	switch e.Kind {
	case CallRequested:
		return e.Request.Queue
	case CallReleased:
		return e.Release.Queue
	default:
		return ""
	}
}

// Enqueue is [Log.Append] for queued requests and releases. Each goes out alone in
// its message, on its queue's subject, without waiting for the one before.
func (l *Log) Enqueue(ctx context.Context, drafts ...Draft) error {
	if err := l.admit(ctx, drafts); err != nil {
		return err
	}
	offers := make([]*nats.Msg, len(drafts))
	for i, draft := range drafts {
		line, err := l.encode(ctx, draft)
		if err != nil {
			return refusal{err}
		}
		offers[i] = &nats.Msg{Subject: queueSubject(draft.OfferedTo(), l.writer.token()), Data: line}
	}
	for len(offers) > 0 {
		count, size := 0, 0
		for ; count < min(len(offers), offersInFlight) && size < offerBytesInFlight; count++ {
			size += len(offers[count].Data)
		}
		if err := l.publishAll(offers[:count]); err != nil {
			return err
		}
		offers = offers[count:]
	}
	return nil
}

// publishAll sends the messages at once, and then one by one from the first that was not acknowledged.
func (l *Log) publishAll(messages []*nats.Msg) error {
	if len(messages) == 1 {
		return l.publish(messages[0].Subject, messages[0].Data)
	}
	var acks []jetstream.PubAckFuture
	for _, message := range messages {
		ack, err := l.conn.JetStream.PublishMsgAsync(message)
		if err != nil {
			break
		}
		acks = append(acks, ack)
	}
	stored := slices.IndexFunc(acks, func(ack jetstream.PubAckFuture) bool {
		select {
		case <-ack.Ok():
			return false
		case <-ack.Err(): //nolint:errcheck // it is sent again, which reports a lasting failure
		case <-time.After(broker.ReplyTimeout):
		}
		return true
	})
	if stored < 0 {
		stored = len(acks)
	}
	for _, message := range messages[stored:] {
		if err := l.publish(message.Subject, message.Data); errors.Is(err, ErrRefused) && len(acks) > 0 {
			return fmt.Errorf("%w: %s", ErrInDoubt, err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}
