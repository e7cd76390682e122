package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/events/broker"
	"graph/events/wallclock"
	"graph/projections"
)

// ErrNeedsWait means that an input has to stay in the submitting process, which would be gone.
var ErrNeedsWait = errors.New("a secret stays in the submitting process until a worker asks for it, so this needs --wait")

// A Submission is one call, or a batch of calls, of one tool.
type Submission struct {
	Target
	Origin events.Origin
	// Inputs are JSON objects: one without a line number, or a batch with them.
	Inputs []Input
	Key    string
	// Expires, if set, is how long each call waits for a worker.
	Expires time.Duration
	// Wait is set if this process stays to [Executor.Await] every call.
	Wait bool
}

// An Input is that of one submitted call.
type Input struct {
	Value jsontext.Value
	Line  int
}

// A Receipt says what became of a submission.
type Receipt struct {
	Batch events.ID // zero for a single call
	// Calls has an id for each input. After an error, one that was never sent is zero.
	Calls []events.ID
	// Known counts those that had been submitted before, under the key, and Sent those that were sent now.
	Known, Sent int
	// Rejected is set if a single call's input is invalid. It is on record, and was not queued.
	Rejected *Outcome
}

// Submit checks every input, and then queues a call for each that its key doesn't already stand for.
// After [ErrMayYetRun] the receipt has the ids of all that may be on the queue.
func (e *Executor) Submit(ctx context.Context, submission Submission) (Receipt, error) {
	s := submitter{Executor: e, Submission: submission, marks: map[int][]string{}}
	s.receipt.Calls = make([]events.ID, len(s.Inputs))
	if err := s.checkAll(ctx); err != nil || s.receipt.Rejected != nil {
		return s.receipt, err
	}
	if s.Own {
		if err := e.Definitions.appendAfter(ctx, s.Tool, nil); err != nil {
			return s.receipt, fmt.Errorf("%w: %w", ErrNotStarted, err)
		}
	}
	err := s.sendAll(ctx)
	return s.receipt, err
}

type submitter struct {
	*Executor
	Submission
	receipt Receipt
	marks   map[int][]string // the secret parts of an input, by its index
}

// failed names the line of an input that has one.
func (s *submitter) failed(i int, err error) error {
	if line := s.Inputs[i].Line; line > 0 {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func (s *submitter) checkAll(ctx context.Context) error {
	all := make([]int, len(s.Inputs))
	for i := range s.Inputs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.checkOne(ctx, i); err != nil {
			return s.failed(i, err)
		}
		all[i] = i
	}
	if s.receipt.Rejected != nil {
		return nil
	}
	for some := range slices.Chunk(all, projections.CallsPerQuestion) {
		if err := s.adoptKeyed(ctx, some); err != nil {
			return err
		}
	}
	return nil
}

func (s *submitter) checkOne(ctx context.Context, i int) error {
	input := s.Inputs[i]
	if s.Tool == nil && !s.Wait {
		return s.checkNoSecret(i)
	} else if s.Tool == nil {
		// With no schema to say which inputs are secret, any may be. Then nothing is left to compare under a key.
		if s.marks[i] = []string{""}; string(input.Value) != "{}" && s.Key != "" {
			return fmt.Errorf("%w\nNo worker of the queue has recorded it either. Without its schema any input may be secret, so --wait records none, "+
				"and --key could not tell this call from another. Start a worker that has the tool, or leave out --key or --wait", s.Unknown)
		}
		return nil
	}
	prepared := s.Tool.Prepare(input.Value)
	if len(prepared.Secret) > 0 {
		s.marks[i] = prepared.Secret
	}
	switch {
	case len(prepared.Problems) > 0 && input.Line > 0:
		return fmt.Errorf("%w: %s", ErrInvalidInput, strings.Join(prepared.Problems, "; "))
	case len(prepared.Problems) > 0 && s.Own:
		return s.reject(ctx, checked{Prepared: prepared, tool: s.Tool, sent: input.Value, reason: ErrInvalidInput})
	case s.Wait:
		return nil
	}
	return s.checkNoSecret(i)
}

// checkNoSecret fails unless a worker can take the whole input from the log.
func (s *submitter) checkNoSecret(i int) error {
	if _, paths := s.redacted(i); len(paths) > 0 {
		for j, path := range paths {
			paths[j] = strings.TrimSuffix("input."+path, ".")
		}
		return fmt.Errorf("%s: %w", strings.Join(paths, ", "), ErrNeedsWait)
	}
	return nil
}

// redacted is an input as the log will have it.
func (s *submitter) redacted(i int) (jsontext.Value, []string) {
	return s.Log.NewSecrets().JSON(s.Inputs[i].Value, s.marks[i])
}

func (s *submitter) newCall() Call {
	return Call{ID: events.NewID(), Tool: s.Name, Scope: Scope{Origin: s.Origin, Queue: s.Queue, Secrets: s.Log.NewSecrets()}}
}

func (s *submitter) reject(ctx context.Context, c checked) error {
	call := s.newCall()
	outcome := Outcome{ID: call.ID, Tool: c.tool, Reason: c.reason, Result: c.rejection()}
	if err := s.open(ctx, c.tool, s.request(call, c), ending(call, outcome)); err != nil {
		return err
	}
	s.receipt.Calls[0], s.receipt.Rejected = call.ID, &outcome
	return nil
}

func (s *submitter) sendAll(ctx context.Context) error {
	var unsent []int
	for i, id := range s.receipt.Calls {
		if id.IsZero() {
			unsent = append(unsent, i)
		}
	}
	if len(unsent) > 0 && s.Inputs[0].Line > 0 && s.receipt.Batch.IsZero() {
		s.receipt.Batch = events.NewID()
	}
	// The first goes alone: of two who submit a batch under one key at once, the loser then joins the winner's.
	for size := 1; len(unsent) > 0; size = projections.CallsPerQuestion {
		some := unsent[:min(size, len(unsent))]
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.send(ctx, some); err != nil {
			return err
		}
		unsent = unsent[len(some):]
		broker.ReportProgress(ctx, broker.Progress{Done: uint64(len(s.Inputs) - len(unsent)), Total: uint64(len(s.Inputs))})
	}
	return nil
}

func (s *submitter) send(ctx context.Context, some []int) error {
	drafts := make([]events.Draft, len(some))
	for j, i := range some {
		drafts[j] = s.draft(i)
	}
	err := s.Log.Enqueue(ctx, drafts...)
	if errors.Is(err, events.ErrRefused) {
		return fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	s.receipt.Sent += len(some)
	for j, i := range some {
		s.receipt.Calls[i] = drafts[j].ID
	}
	if err != nil {
		return fmt.Errorf("%w, so what was submitted %w", err, ErrMayYetRun)
	}
	return s.adoptKeyed(ctx, some) // a rival may have used a key meanwhile
}

func (s *submitter) draft(i int) events.Draft {
	call := s.newCall()
	draft := s.queuedRequest(call, checked{tool: s.Tool}, s.Own)
	draft.Payload, draft.Marked, draft.Secrets, draft.At = s.Inputs[i].Value, s.marks[i], call.Scope.Secrets, wallclock.Now()
	draft.Request.Batch, draft.Request.Key = s.receipt.Batch, s.keyOf(i)
	if s.Expires > 0 {
		draft.Request.Expires = draft.At.Add(s.Expires).UTC()
	}
	if s.Wait && s.Tool == nil { // all of it is kept off the disk, but only its real secrets are the worker's to hide
		draft.Marked = nil
		s.awaitWith(&draft, true)
		draft.Marked = s.marks[i]
	} else if s.Wait {
		s.awaitWith(&draft, false)
	}
	return draft
}
