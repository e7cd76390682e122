// Package executor holds the one path by which any tool is called.
package executor

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
)

// Errors of [Invoker.Invoke].
var (
	// ErrNotStarted means that the request could not be recorded, so the tool did not run.
	ErrNotStarted = errors.New("the call was not started")
	// ErrUnrecorded comes with an outcome that is real but is not in the log.
	ErrUnrecorded = errors.New("the call ran, but its result went unrecorded")
	// ErrMayYetRun comes with the outcome unknown: the call is, or may be, on its queue.
	ErrMayYetRun = errors.New("may yet run")
	// ErrNotHandedOver comes with an outcome as the log has it, redacted.
	ErrNotHandedOver = errors.New("its result holds a secret, which only the process that first waited for it could get from the worker")
)

// A Call asks for one run of a tool.
type Call struct {
	// ID is set by the executor, for the runner.
	ID    events.ID
	Tool  string
	Input jsontext.Value // a JSON object; nil stands for {}
	// Step is the call's place in its parent, such as E2/40/write.
	Step  string
	Scope Scope
	// Resumes is the run that this call goes on from.
	Resumes events.ID
	// Proceed, if set, is asked once the request is in the log. If it gives an error, the call fails without running.
	Proceed func(context.Context) error
	// Internal, if set, is what to run in place of a tool of the catalog.
	Internal *Internal
}

// Internal is work that a runner has recorded as a child call, though no catalog
// lists it: a question to a person, a request to a model. No grant forbids it,
// nobody is asked to confirm it, and it teaches no shape.
type Internal struct {
	Tool   *catalog.Definition
	Runner Runner
}

// An Outcome is how a call ended, with its real, unredacted result.
type Outcome struct {
	Result
	ID       events.ID
	Duration time.Duration
	// Tool is nil if the name could not be resolved.
	Tool *catalog.Definition
	// Reason is why a rejected call did not run.
	Reason error
	// Redacted is set only in an outcome that was read back from the log: the
	// paths in Value under which there are stand-ins for secrets.
	Redacted []string
}

// An Invoker makes calls.
type Invoker interface {
	// Invoke returns once the ending is on disk. A tool's failure is an outcome;
	// the error is [ErrNotStarted], [ErrUnrecorded] or, for a queued call, [ErrMayYetRun] or [ErrNotHandedOver].
	Invoke(ctx context.Context, call Call) (Outcome, error)
}
