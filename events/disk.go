package events

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
)

const onlyInMemory = "is damaged on disk, and whole only in the host's memory"

// CheckDisk returns the first loss in the store's files under dir that the server still hides, or nil.
// It answers from memory for a block that was used lately, so a reading of the log can't show that.
func (l *Log) CheckDisk(ctx context.Context, dir string) (*Loss, error) {
	switch number, err := l.firstHidden(ctx, dir, streamName); {
	case err != nil:
		return nil, err
	case number > 0:
		seq, err := l.firstSeqOf(ctx, number)
		return &Loss{Kind: LostEvents, Seq: seq, Reason: fmt.Sprintf("%s: event %d %s", ErrDamaged, seq, onlyInMemory)}, err
	}
	if number, err := l.firstHidden(ctx, dir, payloadStream); err != nil || number == 0 {
		return nil, err
	}
	return &Loss{Kind: LostPayload, Reason: fmt.Sprintf("%s: a large payload %s", ErrDamaged, onlyInMemory)}, nil
}

// firstHidden returns a message that the server has and its files lack, or 0. It tries both ends of each hole.
func (l *Log) firstHidden(ctx context.Context, dir, name string) (uint64, error) {
	stream, err := l.conn.JetStream.Stream(ctx, name)
	if err != nil {
		return 0, err
	}
	last := stream.CachedInfo().State.LastSeq
	held, err := broker.OnDisk(dir, name, last)
	if err != nil {
		return 0, err
	}
	for number := uint64(1); number <= last; number++ {
		if inside := number > 1 && number < last && !held[number-1] && !held[number+1]; held[number] || inside {
			continue
		}
		if _, err := stream.GetMsg(ctx, number); !errors.Is(err, jetstream.ErrMsgNotFound) {
			return number, err
		}
	}
	return 0, nil
}

func (l *Log) firstSeqOf(ctx context.Context, message uint64) (uint64, error) {
	var before uint64
	err := l.ReadPastGaps(ctx, Position{}, message-1, func(m *Message) error { before = m.End.Seq; return nil }, nil)
	return before + 1, err
}
