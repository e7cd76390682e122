package events

import (
	"context"
	"errors"
)

const messagesAhead = 32

// ReadAhead is [Log.Read] for long reads: the next messages are parsed on another core while visit works.
func (l *Log) ReadAhead(ctx context.Context, from Position, through uint64, visit func(*Message) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parsed := make(chan *Message, messagesAhead)
	var readErr, visitErr error
	go func() {
		defer close(parsed)
		readErr = l.Read(ctx, from, through, func(message *Message) error {
			parsed <- message
			return nil
		})
	}()
	for message := range parsed {
		if visitErr != nil {
			continue // until the reader has stopped
		}
		if visitErr = context.Cause(ctx); visitErr == nil {
			visitErr = visit(message)
		}
		if visitErr != nil {
			cancel()
		}
	}
	if visitErr != nil {
		return visitErr
	}
	return readErr
}

// ReadPastGaps is [Log.ReadAhead] for a reader that notes each loss and goes on. lost may be nil.
func (l *Log) ReadPastGaps(ctx context.Context, from Position, through uint64, visit func(*Message) error, lost func(*Gap) error) error {
	for {
		err := l.ReadAhead(ctx, from, through, visit)
		gap, isGap := errors.AsType[*Gap](err)
		if !isGap {
			return err
		}
		if lost != nil {
			if err := lost(gap); err != nil {
				return err
			}
		}
		from = gap.Resume()
	}
}
