package events

import (
	"cmp"
	"context"
	"errors"
)

const (
	messagesAhead = 32
	// A smaller message is parsed sooner than another core would start on it.
	sharedParseBytes = 8 << 10
)

// A pending message can be read once it is parsed.
type pending struct {
	*Message
	parsed chan struct{} // nil if it is already
}

func startParsing(message *Message) pending {
	if len(message.Data) < sharedParseBytes {
		message.parse()
		return pending{Message: message}
	}
	parsed := make(chan struct{})
	go func() {
		defer close(parsed)
		message.parse()
	}()
	return pending{message, parsed}
}

// ReadAhead is [Log.Read] for long reads: the next messages are parsed on other cores while visit works.
func (l *Log) ReadAhead(ctx context.Context, from Position, through uint64, visit func(*Message) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ahead := make(chan pending, messagesAhead)
	r := reader{log: l, position: from, through: through, parse: countLines, visit: func(message *Message) error {
		ahead <- startParsing(message)
		return nil
	}}
	var readErr, visitErr error
	go func() {
		defer close(ahead)
		readErr = r.read(ctx)
	}()
	for next := range ahead {
		if next.parsed != nil {
			<-next.parsed
		}
		if visitErr != nil {
			continue // until the reader has stopped
		}
		if visitErr = context.Cause(ctx); visitErr == nil {
			visitErr = visit(next.Message)
		}
		if visitErr != nil {
			cancel()
		}
	}
	return cmp.Or(visitErr, readErr)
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
