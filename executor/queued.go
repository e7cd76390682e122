package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"graph/catalog"
	"graph/events"
	"graph/events/redact"
	"graph/projections/ledger"
	"graph/shapes/jsonvalue"
)

const (
	awaitRound = time.Minute
	// cancelPatience outlasts the silence after which a worker's calls end.
	cancelPatience = 2 * silentRounds * PingInterval
)

// isLeaf reports whether the call makes no others, and needs nobody at this end.
func (c Call) isLeaf(tool *catalog.Definition) bool {
	return c.Internal == nil && tool.Kind != catalog.KindPlan && tool.Kind != catalog.KindPlanner
}

// queue is the rest of Invoke for a call that a worker is to run.
func (e *Executor) queue(ctx context.Context, call Call, c checked) (Outcome, error) {
	if err := e.Definitions.appendAfter(ctx, c.tool, nil); err != nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	request := e.queuedRequest(call, c, true)
	e.awaitWith(&request, false)
	defer e.Presence.forget(call.ID)
	if err := e.Log.Enqueue(ctx, request); errors.Is(err, events.ErrInDoubt) {
		return mayYetRun(call.ID, c.tool, err)
	} else if err != nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	call.Input = c.Input
	announce(call, c)
	outcome, err := e.Await(ctx, call.ID, call.Scope.Secrets)
	if err != nil && ctx.Err() != nil {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
		defer cancel()
		if err = e.Cancel(stopping, []events.ID{call.ID}, context.Cause(ctx)); err == nil {
			outcome, err = e.Await(stopping, call.ID, call.Scope.Secrets)
		}
	}
	if outcome.Tool = c.tool; err != nil {
		outcome, err = mayYetRun(call.ID, c.tool, err)
	} else if outcome.Redacted != nil {
		err = fmt.Errorf("call %s: %w", call.ID, ErrNotHandedOver)
	}
	if finished := call.Scope.Person.Finished; finished != nil {
		finished(call, outcome)
	}
	return outcome, err
}

func mayYetRun(id events.ID, tool *catalog.Definition, cause error) (Outcome, error) {
	err := fmt.Errorf("call %s %w: %w", id, ErrMayYetRun, cause)
	return Outcome{ID: id, Tool: tool, Result: explained(events.StatusUnknown, err)}, err
}

// queuedRequest binds the worker to the tool's behaviour if the definition is this process's own.
func (e *Executor) queuedRequest(call Call, c checked, own bool) events.Draft {
	draft := e.request(call, c)
	request := draft.Request
	if request.Queue, request.Process = call.Scope.Queue, ""; own {
		request.Behaviour = c.tool.Behaviour()
	} else {
		request.Binding = events.Binding{}
	}
	return draft
}

// awaitWith names this process in a request, and keeps for the worker what the log won't have.
func (e *Executor) awaitWith(request *events.Draft, withhold bool) {
	request.Request.Process, request.Request.Recipient = e.Presence.ID(), e.Presence.recipient()
	clean, paths := request.RedactedPayload()
	if request.Request.Withheld = withhold || len(paths)+len(request.Secrets.Learned()) > 0; request.Request.Withheld {
		e.Presence.await(request.ID, new(withSecrets(request.Payload, clean, request.Secrets)))
	} else {
		e.Presence.await(request.ID, nil)
	}
}

// Await returns the outcome of a call once it has ended. That has no Tool. It lists paths as Redacted only
// if the real result was not handed to this process. secrets learns those of a result that was.
func (e *Executor) Await(ctx context.Context, id events.ID, secrets *redact.Scope) (Outcome, error) {
	for standing := (ledger.Standing{Phase: ledger.Queued}); standing.Open(); {
		standings, err := e.Queries.Await(ctx, []events.ID{id}, awaitRound)
		if err != nil {
			return Outcome{}, err
		}
		standing = standings[0]
	}
	row, err := e.Queries.Row(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	if row.Ending == nil {
		return Outcome{}, fmt.Errorf("the ending of call %s is gone from the log", id)
	}
	records, err := e.Log.Fetch(ctx, *row.Ending)
	if err != nil {
		return Outcome{}, err
	}
	record := &records[0]
	altered := record.Redacted != nil || record.Ending.Form == events.FormMCP // a reply may be redacted outside its result
	if result, handed := e.Presence.forget(id)[record.Ending.Attempt]; handed && altered {
		secrets.Learn(result.Secrets...)
		record.Payload, record.Redacted = result.Value, nil
	}
	return outcomeOf(record), nil
}

func outcomeOf(record *events.Record) Outcome {
	ending := record.Ending
	outcome := Outcome{
		ID: ending.Call, Duration: time.Duration(ending.DurationUS) * time.Microsecond, Redacted: record.Redacted,
		Result: Result{Status: ending.Status, Value: record.Result(), TimedOut: ending.TimedOut},
	}
	if ending.Form == events.FormMCP {
		outcome.Reply = record.Payload
	}
	if ending.Status == events.StatusRejected {
		var failure events.Failure
		_ = jsonvalue.Unmarshal(outcome.Value, &failure) // a rejection always has that member
		if outcome.Reason = errors.New(failure.Error); failure.Error == ErrInvalidInput.Error() {
			outcome.Reason = ErrInvalidInput
		}
	}
	return outcome
}
