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

	// With a limit on bytes alone, nats.go makes room for a million messages, which every collection then scans.
	pullMessages, pullBytes = 2048, 4 << 20
	// After this long without a message, a read checks that none is being withheld.
	stallCheck      = 500 * time.Millisecond
	maxStalls       = 2
	pollInterval    = 100 * time.Millisecond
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
	if r.log.conn.Permit(consumeSubject) != nil {
		return r.poll(ctx)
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
	defer r.log.dropConsumer(consumer)
	messages, err := consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(pullMessages, pullBytes))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for stalls := 0; !r.done(); {
		message, err := messages.Next(jetstream.NextMaxWait(stallCheck))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, nats.ErrTimeout):
			// Nothing tells a reader for half a minute that its consumer's node has died.
			before := r.position
			if err = r.fetchNext(ctx); r.position != before {
				stalls++
			}
			if err == nil && stalls == maxStalls && !r.done() {
				return fmt.Errorf("the stream's messages are withheld: %w", nats.ErrTimeout)
			}
		case err == nil:
			stalls = 0
			err = r.deliver(ctx, message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropConsumer does what nats.go leaves to a timer. Until then, the server would tell the consumer of every append.
func (l *Log) dropConsumer(consumer jetstream.Consumer) {
	if info := consumer.CachedInfo(); info != nil {
		_ = l.conn.NATS.PublishRequest(dropConsumerSubjects+info.Name, l.conn.NATS.NewInbox(), nil) // failing that, the timer does
	}
}

func (r *reader) done() bool {
	return r.stopped != nil || r.position.Message >= r.through
}

func (r *reader) deliver(ctx context.Context, message jetstream.Msg) error {
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	number := metadata.Sequence.Stream
	if number > r.position.Message+1 && !r.log.conn.Clustered() {
		r.stopped = &Gap{After: r.position, Through: min(number-1, r.through)}
	} else if err := r.fetch(ctx, number-1); err != nil { // what one node lacks, the leader may have
		return err
	}
	if !r.done() && number == r.position.Message+1 {
		r.take(message.Subject(), message.Data())
	}
	return nil
}

func (r *reader) take(subject string, data []byte) {
	parsed := r.parse(r.position.Message+1, r.position.Seq, subject, data)
	r.position = parsed.End
	r.stopped = r.visit(parsed)
}

// poll reads without a consumer, at one round trip for each message.
func (r *reader) poll(ctx context.Context) error {
	for !r.done() {
		last := r.through
		if last == Follow {
			select {
			case <-time.After(pollInterval):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			extent, err := r.log.Extent(ctx)
			if err != nil {
				return err
			}
			last = extent.LastMessage
		}
		if err := r.fetch(ctx, last); err != nil {
			return err
		}
	}
	return r.stopped
}

// fetchNext asks for a message that the consumer has not brought. That finds a gap at the very end of the stream, which no later message gives away.
func (r *reader) fetchNext(ctx context.Context) error {
	if r.through == Follow {
		if extent, err := r.log.Extent(ctx); err != nil || extent.LastMessage <= r.position.Message {
			return err
		}
	}
	return r.fetch(ctx, r.position.Message+1)
}

// fetch asks for each message up to last, which should all exist.
func (r *reader) fetch(ctx context.Context, last uint64) error {
	for !r.done() && r.position.Message < last {
		message, err := r.log.getStored(ctx, streamName, r.position.Message+1)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return r.measureGap(ctx)
		} else if err != nil {
			return err
		}
		r.take(message.Subject, message.Data)
	}
	return nil
}

// measureGap ends the read with the run of lost messages that starts with the next.
func (r *reader) measureGap(ctx context.Context) error {
	extent, err := r.log.Extent(ctx)
	if err != nil {
		return err
	}
	lost := r.position.Message + 1
	if r.through != Follow && extent.LastMessage < lost {
		lost = r.through
	}
	for ; lost < min(extent.LastMessage, r.through); lost++ {
		if _, err := r.log.get(ctx, streamName, lost+1); err == nil {
			break
		} else if !errors.Is(err, jetstream.ErrMsgNotFound) {
			return err
		}
	}
	r.stopped = &Gap{After: r.position, Through: lost}
	return nil
}

// MessageData returns the bytes of a message that should exist; if it doesn't, that is [ErrDamaged].
func (l *Log) MessageData(ctx context.Context, number uint64) ([]byte, error) {
	message, err := l.message(ctx, number)
	if err != nil {
		return nil, err
	}
	return message.Data, nil
}

func (l *Log) message(ctx context.Context, number uint64) (*jetstream.RawStreamMsg, error) {
	message, err := l.getStored(ctx, streamName, number)
	if errors.Is(err, jetstream.ErrMsgNotFound) { // also the answer for a bad checksum
		return nil, fmt.Errorf("%w: stored message %d is lost", ErrDamaged, number)
	}
	return message, err
}

// Fetch returns the records at the given locations, with their payloads and
// without their Seq. Neighbours in one message cost one request.
func (l *Log) Fetch(ctx context.Context, locations ...Location) ([]Record, error) {
	records := make([]Record, len(locations))
	var message *Message
	for i, at := range locations {
		if message == nil || message.End.Message != at.Message {
			stored, err := l.message(ctx, at.Message)
			if err != nil {
				return nil, l.met(ctx, err, Loss{Kind: LostEvents, Reason: err.Error()})
			}
			message = parseMessage(at.Message, 0, stored.Subject, stored.Data)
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
