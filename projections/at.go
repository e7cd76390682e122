package projections

import (
	"context"
	"errors"

	"graph/events"
	"graph/events/broker"
	"graph/projections/callindex"
)

var errReachedPoint = errors.New("the fold has reached its point")

// At returns a client whose answers are those of a past point. Each one folds the log up to there.
func (c *Client) At(point callindex.Point) *Client {
	past := *c
	past.at = point
	return &past
}

// readPast runs query on views that hold only the events up to point. Only the views that it reads are folded.
func (s *Service) readPast(ctx context.Context, point callindex.Point, reads func(*Views) []View, query func(*Views) error) error {
	extent, err := s.log.Extent(ctx)
	if err != nil {
		return err
	}
	past, err := s.fresh(ctx)
	if err != nil {
		return err
	}
	defer past.store.Discard() //nolint:errcheck // the next start clears what is left
	past.until, past.folded = point, reads(&past.views)
	past.watch = func(message *events.Message) {
		broker.ReportProgress(ctx, broker.Progress{Done: message.End.Message, Total: extent.LastMessage})
	}
	if err := past.fold(ctx, extent.LastMessage); err != nil && !errors.Is(err, errReachedPoint) {
		return err
	}
	return query(&past.views)
}

func (s *state) isDated() bool { return s.until != callindex.Point{} }

// isPast reports whether a record lies beyond the end of the fold. Clocks differ,
// so one that is late by its time doesn't end the fold, as one that is late by its number does.
func (s *state) isPast(record *events.Record) (bool, error) {
	if s.until.Seq > 0 && record.Seq > s.until.Seq {
		return true, errReachedPoint
	}
	return !s.until.Time.IsZero() && record.At.After(s.until.Time), nil
}
