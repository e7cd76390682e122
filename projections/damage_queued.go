package projections

import (
	"context"

	"graph/events"
	"graph/shapes/jsonvalue"
)

const claimMayBeLost = "the log lost events while this call was queued, so a worker may have run it; the tool may have had its effect"

// settleQueued deals with the queued calls whose claims may be among the lost events. Such a call
// may have run, and its offer is used up. So it ends as unknown or, if it may run twice, is offered again.
func (s *Service) settleQueued(ctx context.Context, losses []Loss) error {
	var lastLost uint64
	for _, loss := range losses {
		if loss.Kind != events.LostPayload {
			lastLost = max(lastLost, loss.Seq, loss.Through)
		}
	}
	var endings []events.Draft
	queues := map[string]bool{}
	err := s.Read(ctx, func(v *Views) error {
		endings = nil
		queued, err := v.Ledger.Queued()
		for _, call := range queued {
			switch row, err := v.Calls.Call(call.Number); {
			case err != nil || row.Call.Seq > lastLost:
				return err
			case call.Request.Repeatable:
				queues[call.Request.Queue] = true
			default:
				endings = append(endings, events.Draft{
					Event:   events.Event{Kind: events.CallEnded, Ending: &events.Ending{Call: call.ID, Status: events.StatusUnknown}},
					Payload: jsonvalue.MustMarshal(events.Failure{Error: claimMayBeLost}),
				})
			}
		}
		return err
	})
	if err == nil && len(endings) > 0 {
		err = s.log.Append(ctx, endings...)
	}
	for queue := range queues {
		if err == nil {
			err = s.log.Offers(queue).Restart(ctx)
		}
	}
	return err
}
