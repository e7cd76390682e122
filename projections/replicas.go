package projections

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"graph/events"
	"graph/events/broker"
)

const (
	// On replicasSubject a replica that was asked to replay tells the others to.
	replicasSubject = "graph.replicas"
	acceptancePoll  = time.Second
)

// FollowPeers is for one of several replicas, each command reaching only one. Until ctx ends, it
// replays when another does, and takes each acceptance of damage that it finds in the log.
func (s *Service) FollowPeers(ctx context.Context, conn *broker.Conn) error {
	asked := make(chan struct{}, 1)
	sub, err := conn.NATS.Subscribe(replicasSubject, func(told *nats.Msg) {
		if string(told.Data) != s.id.String() {
			select {
			case asked <- struct{}{}:
			default:
			}
		}
	})
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // it ends with the connection anyway
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-asked:
			_, err = s.Replay(ctx)
		case <-time.After(acceptancePoll):
			err = s.takeAcceptance(ctx)
		}
		if err != nil && ctx.Err() == nil {
			slog.Warn("the views were not rebuilt", "error", err)
		}
	}
}

// tellPeers does not wait for their replays.
func (s *Service) tellPeers(conn *broker.Conn) error {
	return conn.NATS.Publish(replicasSubject, []byte(s.id.String()))
}

// takeAcceptance drops the evidence from before an acceptance that is new to this replica.
// One that it has seen before clears nothing, or a log that was cut back to there would pass.
func (s *Service) takeAcceptance(ctx context.Context) error {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	var accepted time.Time
	err := s.readAt(ctx, 0, func(v *Views) error { accepted = lastAccepted(&v.Proof); return nil })
	if err != nil || !accepted.After(s.witness.known().Accepted) {
		return err
	}
	// The live views may remember what the log has lost.
	if _, err := s.Replay(ctx); err != nil {
		return err
	}
	return s.Read(ctx, func(v *Views) error { return s.witness.startAfresh(v.Proof.Last, accepted) })
}

func lastAccepted(proof *events.Proof) time.Time {
	if len(proof.Accepted) == 0 {
		return time.Time{}
	}
	return proof.Accepted[len(proof.Accepted)-1].At
}
