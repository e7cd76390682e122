package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"graph/events/broker"
	"graph/events/seal"
)

// auditReach is far enough that a second reading is hardly ever needed.
const auditReach = 1 << 18

// A Claim is a checkpoint from outside the log, which the log must match.
type Claim struct {
	seal.Checkpoint
	// Name completes "since … was signed".
	Name string
	// Kind is that of the loss if it doesn't.
	Kind LossKind
}

// A Report is what a reading of the whole log has found.
type Report struct {
	Events     uint64 `json:"events"`
	Unreadable uint64 `json:"unreadable"`
	Payloads   uint64 `json:"payloads"`
	// Absent counts the large payloads that a submitter or a worker named, and that no host is known to have read.
	Absent int `json:"absent"`
	// Sealed counts the events under the last seal that matches, and Unsealed those after it, up to the last that is no seal.
	Sealed   uint64   `json:"sealed"`
	Unsealed uint64   `json:"unsealed"`
	Signers  []Signer `json:"signers"`
	// Losses are those that nobody has accepted, the earliest first, and those against a checkpoint from elsewhere last.
	Losses   []Loss       `json:"losses"`
	Accepted []Acceptance `json:"accepted"`
}

// A Signer is a key that has sealed the log.
type Signer struct {
	Key   string `json:"key"`
	Seals int    `json:"seals"`
	// Through is the size of its last seal.
	Through uint64 `json:"through"`
}

// Add notes further losses.
func (r *Report) Add(losses ...Loss) {
	r.Losses = append(r.Losses, losses...)
	place := func(l Loss) uint64 {
		if l.Kind == ForeignRecord {
			return math.MaxUint64
		}
		return l.Seq
	}
	slices.SortStableFunc(r.Losses, func(a, b Loss) int { return cmp.Compare(place(a), place(b)) })
}

// An audit checks lines one by one, wherever they come from.
type audit struct {
	proof  Proof
	report Report
	claims []Claim // those not yet reached, the smallest first
	// losses are those that a later log.damaged may accept. No line of the log can make up for a refuted claim.
	losses, refuted []Loss
	// unchecked are the seals that came too long after the lines that they cover.
	unchecked []Claim
	// lacking counts the lines that may lack their payloads, and do.
	lacking int
}

func newAudit(claims []Claim) *audit {
	a := &audit{claims: slices.SortedFunc(slices.Values(claims), func(a, b Claim) int { return cmp.Compare(a.Size, b.Size) })}
	a.proof.reach, a.proof.signed = auditReach, a.noteSigner
	a.checkClaims()
	return a
}

// audited has read feed every line to an audit, and again if some seals could not be checked in passing.
func audited(claims []Claim, read func(*audit) error) (Report, error) {
	a := newAudit(claims)
	err := read(a)
	if err == nil && len(a.unchecked) > 0 {
		a = newAudit(slices.Concat(claims, a.unchecked))
		err = read(a)
	}
	return a.finish(), err
}

func (a *audit) noteSigner(checkpoint seal.Checkpoint, unchecked bool) {
	at := slices.IndexFunc(a.report.Signers, func(s Signer) bool { return s.Key == checkpoint.Key })
	if at < 0 {
		at, a.report.Signers = len(a.report.Signers), append(a.report.Signers, Signer{Key: checkpoint.Key})
	}
	signer := &a.report.Signers[at]
	signer.Seals, signer.Through = signer.Seals+1, max(signer.Through, checkpoint.Size)
	if unchecked {
		a.unchecked = append(a.unchecked, Claim{Checkpoint: checkpoint, Name: "a seal", Kind: BrokenSeal})
	}
}

// add takes the next line. unloaded, if set, says why its large payload could not be had.
func (a *audit) add(record *Record, unloaded error) {
	a.report.Events++
	if record.Unreadable != nil {
		a.report.Unreadable++
	}
	if record.Digest != nil || record.Payload != nil {
		a.report.Payloads++
		if err := cmp.Or(unloaded, record.CheckPayload()); err != nil && record.MayLackPayload() {
			a.proof.Absent, a.lacking = append(a.proof.Absent, record.PayloadLoss(err)), a.lacking+1
		} else if err != nil {
			a.losses = append(a.losses, record.PayloadLoss(err))
		}
	}
	a.losses = a.proof.Add(record, a.losses)
	if record.Kind == LogDamaged && a.proof.Last.Text == record.Damage.Checkpoint {
		a.unchecked = nil // whatever they would show has been accepted
	}
	a.checkClaims()
}

func (a *audit) checkClaims() {
	for ; len(a.claims) > 0 && a.claims[0].Size == a.proof.Tree.Size(); a.claims = a.claims[1:] {
		if claim := a.claims[0]; claim.Root != a.proof.Tree.Root() {
			// Seals that match beside a claim that doesn't were made afresh, and narrow nothing down.
			a.refuted = append(a.refuted, mismatch(claim.Kind, 1, claim.Checkpoint, claim.Name))
		}
	}
}

func (a *audit) finish() Report {
	report := a.report
	for _, claim := range a.claims {
		a.refuted = append(a.refuted, Loss{Kind: claim.Kind, Seq: report.Events + 1, Through: claim.Size, Reason: fmt.Sprintf(
			"%s: it lacks %s, which %s covers", ErrDamaged, eventRange(report.Events+1, claim.Size), claim.Name)})
	}
	if linesDiffer(a.losses) { // which says it more exactly
		a.refuted = slices.DeleteFunc(a.refuted, func(l Loss) bool { return l.Kind != ForeignRecord })
	}
	report.Sealed, report.Accepted, report.Absent = a.proof.Last.Size, a.proof.Accepted, len(a.proof.Absent)
	report.Unsealed = max(a.proof.Active, report.Sealed) - report.Sealed
	report.Add(slices.Concat(a.losses, a.refuted)...)
	return report
}

// Verify reads the whole log, and checks each payload against its digest and the lines against each seal and claim.
// Damage is in the report, and is no error.
func (l *Log) Verify(ctx context.Context, claims ...Claim) (Report, error) {
	extent, err := l.Extent(ctx)
	if err != nil {
		return Report{}, err
	}
	return audited(claims, func(a *audit) error {
		return l.audit(ctx, extent, a, func(*Record) error { return nil })
	})
}

// audit feeds the log to a, past any damage, and then each record to visit with its payload.
func (l *Log) audit(ctx context.Context, extent Extent, a *audit, visit func(*Record) error) error {
	if extent.Import != "" {
		return ErrUnfinishedImport
	}
	progress := progressTo(ctx, extent.LastMessage)
	return l.ReadPastGaps(ctx, Position{}, extent.LastMessage, func(message *Message) error {
		for _, record := range message.Records { // a copy, so that a large payload is let go before the next is loaded
			unloaded := l.LoadPayload(ctx, &record)
			if unloaded != nil && !errors.Is(unloaded, ErrDamaged) {
				return unloaded
			}
			a.add(&record, unloaded)
			if err := visit(&record); err != nil {
				return err
			}
		}
		progress(message.End.Message)
		return nil
	}, func(gap *Gap) error {
		a.losses = append(a.losses, gap.Loss())
		return nil
	})
}

// progressTo returns what reports progress, no more often than a person can follow.
func progressTo(ctx context.Context, total uint64) func(done uint64) {
	const interval = 100 * time.Millisecond
	last := time.Now()
	return func(done uint64) {
		if time.Since(last) >= interval {
			last = time.Now()
			broker.ReportProgress(ctx, broker.Progress{Done: done, Total: total})
		}
	}
}
