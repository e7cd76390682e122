package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"graph/events"
)

// MaxAttempts is how many workers in turn may try a call that is safe to repeat.
const MaxAttempts = 3

// MayRetry reports whether the call goes back to its queue if its worker is lost.
func (c *Call) MayRetry() bool {
	return c.Request.Queue != "" && c.Request.Repeatable && c.Attempts < MaxAttempts
}

// mayBeEndedBy keeps a role from ending the calls that a higher one runs. A submitter can only
// cancel a queued call: while it waits or, if it is safe to repeat, once its worker has gone silent.
func (c *Call) mayBeEndedBy(ending *events.Record) bool {
	if c.Request.Queue == "" {
		return ending.Writer.AtLeast(c.Writer)
	}
	return ending.Writer != events.BySubmitter || ending.Ending.Status == events.StatusCancelled && (c.Attempts == 0 || c.Request.Repeatable)
}

// expires is zero for a call that waits for ever, as one does that a worker has started before.
func (c *Call) expires() time.Time {
	if c.Attempts > 0 {
		return time.Time{}
	}
	return c.Request.Expires
}

func (c *Call) expiredAt(at time.Time) bool {
	return !c.expires().IsZero() && at.After(c.expires())
}

func (l *Ledger) claim(record *events.Record) (Entry, bool, error) {
	claim := record.Claim
	waiting, err := l.waiting(claim.Call)
	if waiting == nil || claim.Number != waiting.Attempts+1 || waiting.expiredAt(record.At) {
		return Entry{}, false, err
	}
	request := *waiting.Request
	request.Binding, request.Process = claim.Binding, claim.Process
	if waiting.Request.Definition != "" && !waiting.Request.Repeatable {
		request.Repeatable = false // both ends have to call it safe
	}
	call := &Call{ID: waiting.ID, Number: waiting.Number, Request: &request, Writer: waiting.Writer, Attempts: claim.Number}
	l.open[call.ID] = call
	return Entry{Record: record, Call: call}, true, l.queued.remove(waiting)
}

func (l *Ledger) release(record *events.Record) (Entry, bool, error) {
	call := l.open[record.Release.Call]
	if call == nil || call.Attempts != record.Release.Number || call.Request.Queue != record.Release.Queue || !call.MayRetry() {
		return Entry{}, false, nil
	}
	delete(l.open, call.ID)
	return Entry{Record: record, Call: call}, true, l.queued.add(call)
}

// waiting returns nil unless the call is queued.
func (l *Ledger) waiting(id events.ID) (*Call, error) {
	number, known, err := l.Number(id)
	if !known {
		return nil, err
	}
	return l.queued.find(number)
}

// A Phase is as much of a call's status as the ledger keeps.
type Phase string

// The phases of a call.
const (
	Absent  Phase = "absent" // no request with that id counts
	Queued  Phase = "queued"
	Running Phase = "running"
	Ended   Phase = "ended"
)

// A Standing says who may start or end a call.
type Standing struct {
	Phase    Phase `json:"phase"`
	Attempts int   `json:"attempts,omitzero"`
	// Process holds a running call, and Repeatable says whether its tool is safe to repeat.
	Process    string `json:"process,omitzero"`
	Repeatable bool   `json:"repeatable,omitzero"`
	// Fingerprint is that of the request that counts, while the call waits for its first claim.
	Fingerprint string `json:"fingerprint,omitzero"`
}

// Fingerprint tells a request from any other that bears its id.
func Fingerprint(request *events.Record) string {
	sum := sha256.Sum256(request.Line)
	return hex.EncodeToString(sum[:16])
}

// Open reports whether the call is yet to end.
func (s Standing) Open() bool {
	return s.Phase == Queued || s.Phase == Running
}

// Standing returns that of any id.
func (l *Ledger) Standing(id events.ID) (Standing, error) {
	if call := l.open[id]; call != nil {
		return Standing{Phase: Running, Attempts: call.Attempts, Process: call.Request.Process, Repeatable: call.Request.Repeatable}, nil
	}
	number, known, err := l.Number(id)
	if !known {
		return Standing{Phase: Absent}, err
	}
	call, err := l.queued.find(number)
	if call == nil {
		return Standing{Phase: Ended}, err
	}
	return Standing{Phase: Queued, Attempts: call.Attempts, Fingerprint: call.Fingerprint}, nil
}
