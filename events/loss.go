package events

import (
	"fmt"
	"slices"
	"time"
)

// LossKind says what part of the log a loss concerns.
type LossKind string

// The kinds of loss.
const (
	LostEvents       LossKind = "events"    // the store lacks lines that it once had
	LostPayload      LossKind = "payload"   // an event is whole, and its payload is gone or altered
	BrokenSeal       LossKind = "seal"      // lines differ from those that were signed
	ShorterLog       LossKind = "position"  // the log does not reach where its host last saw it
	UnfinishedImport LossKind = "import"    // the rest of an import has not come
	ForeignRecord    LossKind = "elsewhere" // the log differs from a checkpoint that was kept elsewhere
)

// A Loss is something that the log once held. It is [ErrDamaged].
type Loss struct {
	Kind LossKind `json:"kind"`
	// Seq is the first event that is or may be affected, or 0 if its finder could not tell.
	Seq uint64 `json:"seq"`
	// Through ends the range, where nothing narrower can be known.
	Through uint64 `json:"through,omitzero"`
	// Event owns the payload that is lost, and Object names it if it is a large one.
	Event  ID     `json:"event,omitzero"`
	Object string `json:"object,omitzero"`
	Reason string `json:"reason"`
}

func (l Loss) Error() string { return l.Reason }
func (Loss) Unwrap() error   { return ErrDamaged }

// Loss describes the gap.
func (g *Gap) Loss() Loss {
	return Loss{Kind: LostEvents, Seq: g.After.Seq + 1, Reason: g.Error()}
}

// PayloadLoss describes cause, which is [ErrDamaged] and concerns the record's payload.
func (r *Record) PayloadLoss(cause error) Loss {
	loss := Loss{Kind: LostPayload, Seq: r.Seq, Event: r.ID, Object: r.Object, Reason: cause.Error()}
	if r.Seq > 0 {
		loss.Reason += fmt.Sprintf(" (event %d)", r.Seq)
	}
	return loss
}

func eventRange(first, last uint64) string {
	if first >= last {
		return fmt.Sprintf("event %d", first)
	}
	return fmt.Sprintf("events %d to %d", first, last)
}

// A Seal is the body of log.sealed.
type Seal struct {
	Checkpoint string `json:"checkpoint"`
	// Absent counts the lines under it whose large payloads the host could not read, but for those that are
	// known to be lost: see [Record.MayLackPayload].
	// No writer can make a payload unreadable, so whoever finds more has found damage.
	Absent int `json:"absent,omitzero"`
}

// Damage is the body of log.damaged: a person's word that the log goes on without what it lost.
type Damage struct {
	// Checkpoint covers the lines that were left, so that any further loss among them shows.
	Checkpoint string `json:"checkpoint"`
	// Losses are the first of those that were found, and Count is how many there were.
	Losses []Loss `json:"losses"`
	Count  int    `json:"count"`
	// Payloads names the events whose payloads are gone.
	Payloads []ID `json:"payloads,omitempty"`
}

// An Acceptance is a log.damaged, as it is reported.
type Acceptance struct {
	Seq    uint64    `json:"seq"`
	At     time.Time `json:"at"`
	By     Origin    `json:"by"`
	Losses []Loss    `json:"losses"`
	Count  int       `json:"count"`
}

// Accepting drafts the events that accept losses: one, unless the lost payloads are too many to name in it.
func Accepting(losses []Loss, checkpoint string, by Origin) []Draft {
	const described, payloadsPerEvent = 50, 2000
	var drafts []Draft
	for part := range slices.Chunk(losses, payloadsPerEvent) {
		damage := &Damage{Checkpoint: checkpoint, Losses: part[:min(len(part), described)], Count: len(part)}
		for _, loss := range part {
			if loss.Kind == LostPayload {
				damage.Payloads = append(damage.Payloads, loss.Event)
			}
		}
		drafts = append(drafts, Draft{Event: Event{Kind: LogDamaged, Damage: damage, By: &by}})
	}
	return drafts
}
