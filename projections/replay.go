package projections

import (
	"context"
	"errors"

	"graph/events"
	"graph/events/broker"
)

const replayMethod broker.Method[none, Progress] = "graph.query.replay"

func (s *Service) serveReplay(handlers *broker.Handlers) {
	replayMethod.Handle(handlers, func(ctx context.Context, _ none) (Progress, error) { return s.Replay(ctx) })
}

// Replay rebuilds every view from the first event.
func (c *Client) Replay(ctx context.Context) (Progress, error) {
	return replayMethod.Call(ctx, c.conn, none{})
}

// Replay folds the whole log afresh while the old views go on answering, then puts the new ones in their place.
func (s *Service) Replay(ctx context.Context) (Progress, error) {
	extent, err := s.log.Extent(ctx)
	if err != nil {
		return Progress{}, err
	}
	next, err := s.fresh(ctx)
	if err != nil {
		return Progress{}, err
	}
	next.watch = func(message *events.Message) {
		broker.ReportProgress(ctx, broker.Progress{Done: message.End.Message, Total: extent.LastMessage})
	}
	if err := next.fold(ctx, extent.LastMessage); err != nil {
		return Progress{}, errors.Join(err, next.store.Discard())
	}
	next.watch = nil
	next.save()
	progress := next.views.Progress
	s.swapping.Lock()
	defer s.swapping.Unlock()
	return progress, s.swapLocked(next)
}
