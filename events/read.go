package events

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// Follow is the end of a read that waits for new events until the context ends.
	Follow = math.MaxUint64

	readAheadBytes = 4 << 20
	// After this long without a message, a read checks that none is being withheld.
	stallCheck      = 500 * time.Millisecond
	abandonedReader = time.Minute
)

// ErrDamaged means that the log no longer holds all that it was given.
var ErrDamaged = errors.New("the log is damaged")

// A Gap is a run of messages that the stream has lost. It is [ErrDamaged].
type Gap struct {
	After   Position `json:"after"`   // the last message before it
	Through uint64   `json:"through"` // the last message lost
}

func (g *Gap) Error() string {
	return fmt.Sprintf("%s: %d stored message(s) are lost after event %d", ErrDamaged, g.Through-g.After.Message, g.After.Seq)
}

func (*Gap) Unwrap() error { return ErrDamaged }

// Resume is where a reader that has noted the loss goes on.
func (g *Gap) Resume() Position {
	return Position{Message: g.Through, Seq: g.After.Seq}
}

// Read passes visit each message after from, in order, up to and including
// message number through. nats-server skips what it can't read without a word,
// so any hole in the numbers ends the read with a [*Gap].
func (l *Log) Read(ctx context.Context, from Position, through uint64, visit func(*Message) error) error {
	return (&reader{log: l, position: from, through: through, parse: parseMessage, visit: visit}).read(ctx)
}

// ReadAt passes visit the records at locations, which are in the log's order, without their Seq.
// It reads all that lies between them, and parses none of that.
func (l *Log) ReadAt(ctx context.Context, locations []Location, visit func(*Record) error) error {
	if len(locations) == 0 {
		return nil
	}
	r := reader{log: l, position: Position{Message: locations[0].Message - 1}, through: locations[len(locations)-1].Message}
	r.parse = func(number, _ uint64, subject string, data []byte) *Message {
		message, at := &Message{End: Position{Message: number}}, Location{Message: number}
		for line := range bytes.Lines(data) {
			if len(locations) > 0 && locations[0] == at {
				message.Records, locations = append(message.Records, parseLine(at, subject, line)), locations[1:]
			}
			at.Line++
		}
		return message
	}
	r.visit = func(message *Message) (err error) {
		for i := 0; i < len(message.Records) && err == nil; i++ {
			err = visit(&message.Records[i])
		}
		return err
	}
	return r.read(ctx)
}

func (r *reader) read(ctx context.Context) error {
	if r.position.Message >= r.through {
		return nil
	}
	if err := r.log.conn.Do(ctx, r.run); err != nil {
		return err
	}
	return r.stopped
}

type reader struct {
	log      *Log
	position Position
	through  uint64
	parse    func(number, seqBefore uint64, subject string, data []byte) *Message
	visit    func(*Message) error
	// stopped is kept apart from run's error so that a visitor's own timeout is not retried.
	stopped error
}

func (r *reader) run(ctx context.Context) error {
	if r.stopped != nil {
		return nil
	}
	consumer, err := r.log.conn.JetStream.OrderedConsumer(ctx, streamName, jetstream.OrderedConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       r.position.Message + 1,
		InactiveThreshold: abandonedReader,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.PullMaxBytes(readAheadBytes))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for r.stopped == nil && r.position.Message < r.through {
		message, err := messages.Next(jetstream.NextMaxWait(stallCheck))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, nats.ErrTimeout):
			err = r.checkStall(ctx)
		case err == nil:
			err = r.deliver(message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) deliver(message jetstream.Msg) error {
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	switch number := metadata.Sequence.Stream; {
	case number > r.position.Message+1:
		r.stopped = &Gap{After: r.position, Through: min(number-1, r.through)}
	case number == r.position.Message+1:
		parsed := r.parse(number, r.position.Seq, message.Subject(), message.Data())
		r.position = parsed.End
		r.stopped = r.visit(parsed)
	}
	return nil
}

// checkStall finds a gap at the very end of the stream, which no later message gives away.
func (r *reader) checkStall(ctx context.Context) error {
	extent, err := r.log.Extent(ctx)
	if err != nil {
		return err
	}
	if r.through != Follow && extent.LastMessage <= r.position.Message {
		r.stopped = &Gap{After: r.position, Through: r.through}
		return nil
	}
	lost := r.position.Message
	for lost < min(extent.LastMessage, r.through) {
		if _, err := r.log.MessageData(ctx, lost+1); err == nil {
			break
		} else if !errors.Is(err, ErrDamaged) {
			return err
		}
		lost++
	}
	if lost > r.position.Message {
		r.stopped = &Gap{After: r.position, Through: lost}
	}
	return nil
}

// MessageData returns the bytes of a message that should exist; if it doesn't, that is [ErrDamaged].
func (l *Log) MessageData(ctx context.Context, number uint64) (data []byte, err error) {
	err = l.conn.Do(ctx, func(ctx context.Context) error {
		stream, err := l.stream(ctx)
		if err != nil {
			return err
		}
		message, err := stream.GetMsg(ctx, number)
		if errors.Is(err, jetstream.ErrMsgNotFound) { // also the answer for a bad checksum
			return fmt.Errorf("%w: stored message %d is lost", ErrDamaged, number)
		}
		if err == nil {
			data = message.Data
		}
		return err
	})
	return data, err
}

// Fetch returns the records at the given locations, with their payloads and
// without their Seq. Neighbours in one message cost one request.
func (l *Log) Fetch(ctx context.Context, locations ...Location) ([]Record, error) {
	records := make([]Record, len(locations))
	var message *Message
	for i, at := range locations {
		if message == nil || message.End.Message != at.Message {
			data, err := l.MessageData(ctx, at.Message)
			if err != nil {
				return nil, l.met(ctx, err, Loss{Kind: LostEvents, Reason: err.Error()})
			}
			message = parseMessage(at.Message, 0, eventsSubject, data)
		}
		if at.Line >= len(message.Records) {
			err := fmt.Errorf("%w: stored message %d was altered", ErrDamaged, at.Message)
			return nil, l.met(ctx, err, Loss{Kind: LostEvents, Reason: err.Error()})
		}
		records[i] = message.Records[at.Line]
		records[i].Seq = 0
		if err := l.loadChecked(ctx, &records[i]); err != nil {
			return nil, l.met(ctx, err, records[i].PayloadLoss(err))
		}
	}
	return records, nil
}

// loadChecked never leaves a payload that is not the one that was recorded.
func (l *Log) loadChecked(ctx context.Context, record *Record) error {
	if err := l.LoadPayload(ctx, record); err != nil {
		return err
	}
	return record.CheckPayload()
}

// met returns err, having told of loss if err is damage.
func (l *Log) met(ctx context.Context, err error, loss Loss) error {
	if errors.Is(err, ErrDamaged) && l.options.OnDamage != nil {
		l.options.OnDamage(ctx, loss)
	}
	return err
}
