package executor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"graph/catalog"
	"graph/events"
)

// ErrLost means that a worker no longer holds the call that it had claimed.
var ErrLost = errors.New("the call was taken from this worker")

// Claim drafts this process's claim of an attempt, under its own definition of the tool.
func (e *Executor) Claim(attempt events.Attempt, tool *catalog.Definition, machine string) events.Draft {
	claim := &events.WorkerClaim{Attempt: attempt, Binding: bindingOf(tool), Process: e.Presence.ID(), Machine: machine}
	return events.Draft{Event: events.Event{Kind: events.CallClaimed, Claim: claim}}
}

// A Claimed call is one whose attempt the ledger has given to this process.
type Claimed struct {
	// Request has its payload loaded.
	Request *events.Record
	Attempt int
	// Confirm is asked last before the tool starts. After an error it doesn't, and nothing is recorded.
	Confirm func() error
}

// RunClaimed is the worker's half of Invoke: validate, run, record. The caller has entered the call in the presence.
func (e *Executor) RunClaimed(ctx context.Context, claimed Claimed) (Outcome, error) {
	request := claimed.Request.Request
	call := Call{ID: claimed.Request.ID, Tool: request.Tool, Input: claimed.Request.Payload, Step: request.Step}
	call.Scope = Scope{Origin: request.Origin, Parent: request.Parent, Secrets: e.Log.NewSecrets()}
	reconnects := e.Log.Reconnects()

	var c checked
	if request.Withheld || len(claimed.Request.Redacted) > 0 {
		input, err := e.Presence.askInput(ctx, request.Process, call.ID)
		if call.Input = input.Value; err != nil {
			c.reason = fmt.Errorf("only the submitter has the secrets of this call, and %w", err)
		}
		call.Scope.Secrets.Learn(input.Secrets...)
	}
	if c.reason == nil {
		c = e.check(ctx, call)
		c.reason = cmp.Or(c.reason, c.unrecorded)
	}
	outcome := Outcome{ID: call.ID, Tool: c.tool, Reason: c.reason}
	switch {
	case ctx.Err() != nil:
		outcome.Result = Cancelled(ctx)
	case c.reason != nil:
		outcome.Result = c.rejection()
		outcome.Status = Unstarted(claimed.Attempt - 1)
	default:
		call.Input = c.Input
		call.Scope.Secrets.JSON(c.Input, c.Secret) // to learn them, since this process recorded no request
		if err := claimed.Confirm(); err != nil {
			return outcome, err
		}
		started := time.Now()
		outcome.Result = e.run(ctx, c.tool, call)
		outcome.Duration = time.Since(started)
	}

	ctx = context.WithoutCancel(ctx)
	draft := ending(call, outcome)
	draft.Ending.Attempt = claimed.Attempt
	e.handOver(ctx, request, draft)
	return outcome, e.close(ctx, draft, reconnects)
}

// Unstarted is the status of a call that can't be started, after so many attempts that were lost.
func Unstarted(lostAttempts int) events.Status {
	if lostAttempts > 0 {
		return events.StatusUnknown
	}
	return events.StatusRejected
}

// handOver gives a waiting submitter the real result, if the log will have another.
// The submitter uses it only once the ledger has counted this ending.
func (e *Executor) handOver(ctx context.Context, request *events.Request, ending events.Draft) {
	if request.Process == "" {
		return
	}
	clean, _ := ending.RedactedPayload()
	if bytes.Equal(clean, ending.Payload) {
		return
	}
	// The submitter is told only the secrets that are in the result, not all that the call came across here.
	ending.Secrets = e.Log.NewSecrets()
	ending.RedactedPayload()
	attempt := events.Attempt{Call: ending.Ending.Call, Number: ending.Ending.Attempt}
	if err := e.Presence.handOver(ctx, request, attempt, withSecrets(ending.Payload, clean, ending.Secrets)); err != nil {
		slog.Info("the submitter did not get the real result", "call", attempt.Call, "error", err)
	}
}
