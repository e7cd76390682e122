package events

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// An offer that was neither settled nor handed back in this time goes to another worker.
	// It is settled as soon as its call is claimed, so the length of a call has no bearing.
	offerWait = 5 * time.Second
	pullWait  = 5 * time.Second

	stuckConsumer  = 15 * time.Second // longer than its election
	abandonedSpare = time.Hour
)

// An Offer is a hint that a call may be waiting. Only the ledger knows whether it is.
type Offer struct {
	// Record is a queued request or a release.
	Record Record
	// Deliveries counts the times that it has been offered, this one included.
	Deliveries int

	message jetstream.Msg
}

// Call is the call that is offered.
func (o *Offer) Call() ID {
	if o.Record.Kind == CallReleased {
		return o.Record.Release.Call
	}
	return o.Record.ID
}

// Settle says that the call needs no more offering. If the word is lost, the offer only comes again.
func (o *Offer) Settle() {
	_ = o.message.Ack()
}

// HandBack has the call offered again after delay.
func (o *Offer) HandBack(delay time.Duration) {
	_ = o.message.NakWithDelay(delay)
}

// Offers is a queue's durable consumer, which all its workers share. One goroutine at a time may use it.
type Offers struct {
	log      *Log
	queue    string
	consumer jetstream.Consumer
	// spare is the number of consumers that were given up.
	spare        int
	failingSince time.Time
}

// Offers returns those of a queue, without a word to the server.
func (l *Log) Offers(queue string) *Offers {
	return &Offers{log: l, queue: queue}
}

// Pull waits a few seconds for up to room offers, and passes each to take as it arrives.
func (o *Offers) Pull(ctx context.Context, room int, take func(*Offer)) error {
	return o.log.conn.Do(ctx, func(ctx context.Context) error {
		taken, err := o.pull(ctx, room, take)
		if o.note(ctx, err); err != nil {
			o.consumer = nil // it may be gone, with its log
		}
		if taken > 0 {
			return nil
		}
		return err
	})
}

func (o *Offers) pull(ctx context.Context, room int, take func(*Offer)) (taken int, err error) {
	if o.consumer == nil {
		if o.consumer, err = o.open(ctx); err != nil {
			return 0, err
		}
	}
	waiting, cancel := context.WithTimeout(ctx, pullWait)
	defer cancel()
	batch, err := o.consumer.Fetch(room, jetstream.FetchContext(waiting))
	if err != nil {
		return 0, err
	}
	for message := range batch.Messages() {
		offer := &Offer{Record: parseLine(Location{}, message.Subject(), message.Data()), message: message}
		metadata, err := message.Metadata()
		if err != nil || offer.Record.OfferedTo() != o.queue {
			offer.Settle()
			continue
		}
		offer.Deliveries = int(metadata.NumDelivered)
		taken++
		take(offer)
	}
	if errors.Is(waiting.Err(), context.DeadlineExceeded) {
		o.consumer = nil // not even the server's word that there is nothing came
		return taken, nil
	}
	return taken, batch.Error()
}

// Restart has everything in the queue offered again, also what was settled.
func (o *Offers) Restart(ctx context.Context) error {
	return o.log.conn.Do(ctx, func(ctx context.Context) error {
		if err := o.log.conn.JetStream.DeleteConsumer(ctx, streamName, o.consumerName()); !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
		return nil
	})
}

func (o *Offers) consumerName() string {
	return "queue-" + QueueToken(o.queue)
}

func (o *Offers) open(ctx context.Context) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Durable: o.consumerName(), FilterSubject: queueSubject(o.queue, "*"),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: offerWait,
		MaxAckPending: -1, // calls that were handed back must not hold up the rest
	}
	if o.spare > 0 {
		config.Durable, config.InactiveThreshold = fmt.Sprintf("%s-spare-%d", config.Durable, o.spare), abandonedSpare
	}
	return o.log.conn.JetStream.CreateOrUpdateConsumer(ctx, streamName, config)
}

// note moves on to a spare consumer if the queue's keeps failing while the log answers. One that was being
// made as its cluster lost its quorum may not work when a quorum is back. Two consumers only repeat offers.
func (o *Offers) note(ctx context.Context, failure error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if failure == nil || !o.log.conn.Clustered() {
		o.failingSince = time.Time{}
	} else if _, err := o.log.Extent(ctx); err != nil || o.failingSince.IsZero() {
		o.failingSince = time.Now()
	} else if time.Since(o.failingSince) > stuckConsumer {
		slog.Warn("the queue's consumer is stuck, so a spare takes its place", "error", failure)
		o.spare, o.failingSince = o.spare+1, time.Time{}
	}
}
