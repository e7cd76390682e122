package projections

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"graph/events"
	"graph/events/broker"
	"graph/events/seal"
)

const (
	evidenceMethod broker.Method[none, Evidence]        = "graph.query.damage.evidence"
	reportMethod   broker.Method[Loss, none]            = "graph.query.damage.report"
	withdrawMethod broker.Method[*Loss, none]           = "graph.query.damage.withdraw"
	acceptMethod   broker.Method[events.Origin, Losses] = "graph.query.damage.accept"
)

// Losses are the first of some losses, and how many there are.
type Losses struct {
	First []Loss `json:"losses"`
	Count int    `json:"count"`
}

// Summarize keeps as many losses as a person would read.
func Summarize(losses []Loss) Losses {
	const shown = 50
	return Losses{First: losses[:min(len(losses), shown)], Count: len(losses)}
}

func (s *Service) serveDamage(handlers *broker.Handlers) {
	evidenceMethod.Handle(handlers, func(ctx context.Context, _ none) (Evidence, error) { return s.evidence(ctx) })
	reportMethod.Handle(handlers, func(ctx context.Context, loss Loss) (none, error) { return none{}, s.report(ctx, loss) })
	withdrawMethod.Handle(handlers, func(_ context.Context, loss *Loss) (none, error) { return none{}, s.witness.withdraw(loss) })
	acceptMethod.Handle(handlers, s.acceptDamage)
}

// evidence is all that an audit can't learn by reading the log.
func (s *Service) evidence(ctx context.Context) (Evidence, error) {
	evidence, err := s.witness.examine(ctx, s.log)
	if err == nil && s.files.Store != "" {
		evidence.Hidden, err = s.log.CheckDisk(ctx, s.files.Store)
	}
	return evidence, err
}

// damage is the first reason not to take the log for whole.
func (s *Service) damage(v *Views) *Loss {
	switch evidence := s.witness.known(); {
	case s.importing.Load():
		return &Loss{Kind: events.UnfinishedImport, Seq: v.Position.Seq + 1, Reason: events.ErrUnfinishedImport.Error()}
	case len(v.Losses) > 0:
		return new(v.Losses[0])
	default:
		return cmp.Or(evidence.Reported, evidence.Behind)
	}
}

func (s *Service) report(ctx context.Context, loss Loss) error {
	var excused bool
	if err := s.Read(ctx, func(v *Views) error { excused = v.Proof.Excuses(loss); return nil }); excused || err != nil {
		return err
	}
	return s.witness.report(loss)
}

// ReportDamage returns what tells the host behind conn of a loss: see [events.Options.OnDamage].
func ReportDamage(conn *broker.Conn) func(context.Context, Loss) {
	return func(ctx context.Context, loss Loss) {
		if _, err := reportMethod.Call(ctx, conn, loss); err != nil {
			slog.Warn("the host was not told of the damage", "error", err)
		}
	}
}

// judge has audit read the log, and holds that against the evidence.
func (e Evidence) judge(audit func(...events.Claim) (events.Report, error), claims ...events.Claim) (events.Report, error) {
	if e.Checkpoint != nil {
		claims = append(slices.Clip(claims), events.Claim{Checkpoint: *e.Checkpoint, Name: "this host's last checkpoint", Kind: events.BrokenSeal})
	}
	report, err := audit(claims...)
	if err == nil && e.Behind != nil {
		behind := *e.Behind
		if behind.Seq > report.Events+1 {
			behind.Seq, behind.Through = report.Events+1, behind.Seq
		}
		report.Add(behind)
	}
	if err == nil && e.Hidden != nil {
		hidden := *e.Hidden
		if hidden.Seq == 0 {
			hidden.Seq, hidden.Through = 1, report.Events
		}
		report.Add(hidden)
	}
	return report, err
}

// audit lets the host know what an audit finds. A checkpoint from elsewhere may be the wrong file, so it stops no calls.
func (c *Client) audit(ctx context.Context, audit func(...events.Claim) (events.Report, error), claims ...events.Claim) (events.Report, error) {
	evidence, err := evidenceMethod.Call(ctx, c.conn, none{})
	if err != nil {
		return events.Report{}, err
	}
	report, err := evidence.judge(audit, claims...)
	switch {
	case err != nil:
	case len(report.Losses) > 0 && report.Losses[0].Kind != events.ForeignRecord:
		ReportDamage(c.conn)(ctx, report.Losses[0])
	case evidence.Reported != nil: // the store has been restored since
		_, err = withdrawMethod.Call(ctx, c.conn, evidence.Reported)
	}
	return report, err
}

// Verify is [events.Log.Verify], with the host's own evidence. It reads no view.
func (c *Client) Verify(ctx context.Context, claims ...events.Claim) (events.Report, error) {
	return c.audit(ctx, func(claims ...events.Claim) (events.Report, error) { return c.log.Verify(ctx, claims...) }, claims...)
}

// ExportLog is [events.Log.Export], with the host's own evidence.
func (c *Client) ExportLog(ctx context.Context, to io.Writer) (events.Report, error) {
	return c.audit(ctx, func(claims ...events.Claim) (events.Report, error) { return c.log.Export(ctx, to, claims...) })
}

// AcceptDamage records all that the log has lost, so that calls can go on. It records nothing if nothing is.
func (c *Client) AcceptDamage(ctx context.Context, by events.Origin) (Losses, error) {
	return acceptMethod.Call(ctx, c.conn, by)
}

func (s *Service) acceptDamage(ctx context.Context, by events.Origin) (Losses, error) {
	losses, err := s.recordDamage(ctx, by)
	if err == nil && len(losses) > 0 {
		_, err = s.Seal(ctx)
	}
	return Summarize(losses), err
}

func (s *Service) recordDamage(ctx context.Context, by events.Origin) ([]Loss, error) {
	s.sealing.Lock()
	defer s.sealing.Unlock()
	evidence, err := s.evidence(ctx)
	if err != nil {
		return nil, err
	}
	if evidence.Hidden != nil { // the log as it reads now is not the one that will be left
		return nil, fmt.Errorf("%w; run 'graph stop' first, so that the next host reads what is on disk", *evidence.Hidden)
	}
	report, err := evidence.judge(func(claims ...events.Claim) (events.Report, error) { return s.log.Verify(ctx, claims...) })
	if err != nil {
		return nil, err
	}
	// The live views may remember what the log has lost since.
	if _, err := s.Replay(ctx); err != nil {
		return nil, err
	}
	if len(report.Losses) == 0 {
		return nil, s.witness.withdraw(evidence.Reported)
	}
	if err := s.settleQueued(ctx, report.Losses); err != nil {
		return nil, err
	}
	checkpoint, err := s.signAsItIs(ctx)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err := s.log.Append(ctx, events.Accepting(report.Losses, checkpoint.Text, by)...); err != nil {
		return nil, err
	}
	err = s.Read(ctx, func(v *Views) error { return s.witness.startAfresh(checkpoint, lastAccepted(&v.Proof)) })
	return report.Losses, errors.Join(err, s.log.ForgetPayloads(ctx, report.Losses))
}

func (s *Service) signAsItIs(ctx context.Context) (checkpoint seal.Checkpoint, err error) {
	err = s.Read(ctx, func(v *Views) (err error) {
		checkpoint, err = s.sign(&v.Proof)
		return err
	})
	return checkpoint, err
}
