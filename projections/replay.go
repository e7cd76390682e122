package projections

import (
	"context"
	"errors"

	"graph/events"
	"graph/events/broker"
	"graph/events/seal"
)

const replayMethod broker.Method[none, Progress] = "graph.query.replay"

// serveReplay answers all that concerns the log as a whole.
func (s *Service) serveReplay(handlers *broker.Handlers) {
	replayMethod.Handle(handlers, func(ctx context.Context, _ none) (Progress, error) {
		progress, err := s.Replay(ctx)
		if err == nil {
			err = s.tellPeers(handlers.Conn())
		}
		return progress, err
	})
	checkMethod.Handle(handlers, func(ctx context.Context, _ none) (Comparison, error) { return s.check(ctx) })
	sealMethod.Handle(handlers, func(ctx context.Context, _ none) (seal.Checkpoint, error) { return s.Seal(ctx) })
	s.serveDamage(handlers)
}

// Replay rebuilds every view from the first event.
func (c *Client) Replay(ctx context.Context) (Progress, error) {
	return replayMethod.Call(ctx, c.conn, none{})
}

// Replay folds the whole log afresh while the old views go on answering, then puts the new ones in their place.
func (s *Service) Replay(ctx context.Context) (Progress, error) {
	done, err := s.takeTurn(ctx)
	if err != nil {
		return Progress{}, err
	}
	defer done()
	next, err := s.refold(ctx)
	if err != nil {
		return Progress{}, err
	}
	next.save()
	progress := next.views.Progress
	s.swapping.Lock()
	defer s.swapping.Unlock()
	return progress, s.swapLocked(next)
}

// takeTurn waits until no other replay is running: each takes a core, and a second copy of the views.
func (s *Service) takeTurn(ctx context.Context) (done func(), err error) {
	select {
	case s.replaying <- struct{}{}:
		return func() { <-s.replaying }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// refold folds the log from its first event, in a store of its own.
func (s *Service) refold(ctx context.Context) (*state, error) {
	extent, err := s.log.Extent(ctx)
	if err != nil {
		return nil, err
	}
	next, err := s.fresh(ctx)
	if err != nil {
		return nil, err
	}
	next.watch = func(message *events.Message) {
		broker.ReportProgress(ctx, broker.Progress{Done: message.End.Message, Total: extent.LastMessage})
	}
	if err := next.fold(ctx, extent.LastMessage); err != nil {
		return nil, errors.Join(err, next.store.Discard())
	}
	next.watch = nil
	return next, nil
}
