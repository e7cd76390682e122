package executor

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/shapes/jsonvalue"
)

// A Runner runs one kind of tool. It neither validates nor records: the input
// has passed the tool's schema, and the request is already on disk.
type Runner interface {
	// Run returns once the tool has stopped, soon after ctx ends. Calls made
	// through children run inside this one.
	Run(ctx context.Context, tool *catalog.Definition, call Call, children Invoker) Result
}

// RunnerFunc makes a function a [Runner].
type RunnerFunc func(ctx context.Context, call Call) Result

// Run implements [Runner].
func (f RunnerFunc) Run(ctx context.Context, _ *catalog.Definition, call Call, _ Invoker) Result {
	return f(ctx, call)
}

// A Result is how a tool ended and what it returned.
type Result struct {
	Status events.Status
	Value  jsontext.Value // valid, compact and within the limits of jsonvalue
	// Reply is an MCP server's whole reply. It is recorded in place of Value, which is derived from it.
	Reply jsontext.Value
	// TimedOut marks an error after which the tool may still have had its effect.
	TimedOut bool
	// Secret are JSON Pointers to parts of Value that stay off the disk, whatever their names.
	Secret []string
}

// OK is a successful result.
func OK(value jsontext.Value) Result {
	return Result{Status: events.StatusOK, Value: value}
}

// Failed is the result {"error": …}.
func Failed(err error) Result {
	return explained(events.StatusError, err)
}

// Cancelled is the result of a tool that was stopped because ctx ended.
func Cancelled(ctx context.Context) Result {
	return explained(events.StatusCancelled, context.Cause(ctx))
}

func explained(status events.Status, err error) Result {
	return Result{Status: status, Value: jsonvalue.MustMarshal(events.Failure{Error: err.Error()})}
}
