package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/schema"
	"graph/events"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// ErrInvalidInput is the reason for rejecting input that the tool's schema rules out.
var ErrInvalidInput = errors.New("invalid input")

// An Executor is the [Invoker] behind every surface. It is safe for concurrent use.
type Executor struct {
	Catalog     *catalog.Catalog
	Runners     map[catalog.Kind]Runner
	Log         *events.Log
	Queries     *projections.Client
	Definitions *Definitions
	Presence    *Presence
}

// Invoke follows a fixed sequence: resolve, permit, validate, confirm, record, run or queue, record.
func (e *Executor) Invoke(ctx context.Context, call Call) (Outcome, error) {
	call.ID = events.NewID()
	if call.Scope.Secrets == nil {
		call.Scope.Secrets = e.Log.NewSecrets()
	}
	checked := e.check(ctx, call)
	outcome := Outcome{ID: call.ID, Tool: checked.tool, Reason: checked.reason}
	if ctx.Err() != nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrNotStarted, context.Cause(ctx))
	}
	if checked.unrecorded != nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrNotStarted, checked.unrecorded)
	}

	if checked.reason == nil && call.Scope.Queue != "" && call.isLeaf(checked.tool) {
		return e.queue(ctx, call, checked)
	}
	ctx, leave := e.Presence.Enter(ctx, call.ID)
	defer leave()
	request := e.request(call, checked)
	if checked.reason != nil {
		outcome.Result = checked.rejection()
		if err := e.open(ctx, checked.tool, request, ending(call, outcome)); err != nil {
			return Outcome{}, err
		}
		return outcome, nil
	}
	reconnects := e.Log.Reconnects()
	request.Request.Delegates = call.Scope.Queue
	request.Request.Resumes = call.Resumes // a rejected call claims no run
	if err := e.open(ctx, checked.tool, request); err != nil {
		return Outcome{}, err
	}

	call.Input = checked.Input
	if call.Internal == nil {
		announce(call, checked)
	}
	started := time.Now()
	outcome.Result = e.run(ctx, checked.tool, call)
	outcome.Duration = time.Since(started)
	err := e.close(context.WithoutCancel(ctx), ending(call, outcome), reconnects)
	if finished := call.Scope.Person.Finished; finished != nil && call.Internal == nil {
		finished(call, outcome)
	}
	return outcome, err
}

// announce tells the person of a call, and learns the secrets among its defaults, which its request lacks.
func announce(call Call, c checked) {
	started := call.Scope.Person.Started
	if started != nil || !bytes.Equal(c.Input, c.sent) {
		call.Input, _ = call.Scope.Secrets.JSON(c.Input, c.Secret)
	}
	if started != nil {
		started(call)
	}
}

// close records an ending. After a reconnect the log may be a new one, in which the ending closes nothing.
func (e *Executor) close(ctx context.Context, ending events.Draft, reconnectsAtRequest uint64) error {
	err := e.Log.Append(ctx, ending)
	if err == nil && e.Log.Reconnects() != reconnectsAtRequest {
		if _, lost := e.Queries.Row(ctx, ending.Ending.Call); errors.Is(lost, projections.ErrNoSuchCall) {
			err = errors.New("the log that held its request is gone")
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnrecorded, err)
	}
	return nil
}

// checked is a call after every step that comes before its record.
type checked struct {
	catalog.Prepared
	tool *catalog.Definition
	// sent is the input as it came, or nil if that was not JSON.
	sent   jsontext.Value
	reason error
	// unrecorded is why the log could not be told of the tool's definition.
	unrecorded error
}

func (e *Executor) check(ctx context.Context, call Call) (c checked) {
	var unreadable error
	if c.sent = jsontext.Value("{}"); call.Input != nil {
		c.sent, unreadable = jsonvalue.Parse(call.Input)
	}
	if c.tool, c.reason = e.resolve(ctx, call); c.reason != nil {
		return c
	}
	if unreadable != nil {
		c.Problems = []string{"the input can't be read as JSON: " + unreadable.Error()}
	} else {
		c.Prepared = c.tool.Prepare(c.sent) // even for a call that isn't permitted: it says which inputs are secret
	}
	if call.Internal != nil {
		if len(c.Problems) > 0 {
			c.reason = ErrInvalidInput
		}
		return c
	}
	var held bool
	if held, c.unrecorded = e.Definitions.review(ctx, e.Catalog, c.tool); c.unrecorded != nil {
		return c
	}
	if c.reason = call.Scope.permit(c.tool); c.reason != nil {
		return c
	}
	switch confirm := call.Scope.Person.Confirm; {
	case held:
		c.reason = fmt.Errorf("%s %w: its server is pinned, and offers a definition that has not been approved; %s",
			c.tool.Name, ErrUnapproved, approvalAdvice(c.tool.Name))
	case e.Runners[c.tool.Kind] == nil:
		c.reason = fmt.Errorf("%s is a %s tool, which this version of graph can't run", c.tool.Name, c.tool.Kind)
	case len(c.Problems) > 0:
		c.reason = ErrInvalidInput
	case confirm != nil:
		call.Input = c.Input
		c.reason = confirm(ctx, c.tool, call)
	}
	return c
}

func (e *Executor) resolve(ctx context.Context, call Call) (*catalog.Definition, error) {
	if call.Internal != nil {
		return call.Internal.Tool, nil
	}
	tool, err := call.Scope.Grant.Lookup(ctx, e.Catalog, call.Tool)
	if err == nil && tool.Kind == catalog.KindControl {
		return nil, fmt.Errorf("%s is a control step, which runs only as a step of a plan; see graph tool show %[1]s, and graph plan run", tool.Name)
	}
	return tool, err
}

func (c checked) rejection() Result {
	if !errors.Is(c.reason, ErrInvalidInput) {
		return explained(events.StatusRejected, c.reason)
	}
	return Result{Status: events.StatusRejected, Value: jsonvalue.MustMarshal(struct {
		Error       string         `json:"error"`
		Problems    []string       `json:"problems"`
		InputSchema jsontext.Value `json:"inputSchema"`
	}{c.reason.Error(), c.Problems, c.tool.InputSchema})}
}

func (e *Executor) request(call Call, c checked) events.Draft {
	request := &events.Request{
		Tool: call.Tool, Origin: call.Scope.Origin, Process: e.Presence.ID(), Parent: call.Scope.Parent, Step: call.Step,
		Internal: call.Internal != nil,
	}
	draft := events.Draft{Event: events.Event{ID: call.ID, Kind: events.CallRequested, Request: request}, Payload: c.sent}
	if c.tool != nil {
		request.Binding, draft.Secrets, draft.Marked = bindingOf(c.tool), call.Scope.Secrets, c.Secret
	} else if c.sent != nil {
		// With no schema to say which inputs are secret, any may be. But most are
		// not, so the calls that follow must not learn them as secrets.
		draft.Payload, _ = call.Scope.Secrets.JSON(c.sent, nil)
		draft.Marked = []string{""}
	}
	return draft
}

func bindingOf(tool *catalog.Definition) events.Binding {
	return events.Binding{
		Definition: tool.Digest(), Shape: tool.ShapeKey(), DefinedBy: tool.Project,
		CallerShaped: tool.CallerShaped, Repeatable: tool.ReadOnly || tool.Idempotent, ReadOnly: tool.ReadOnly,
	}
}

// open records a request, after its tool's definition if the log lacks that.
func (e *Executor) open(ctx context.Context, tool *catalog.Definition, drafts ...events.Draft) error {
	if drafts[0].Request.Internal {
		tool = nil
	}
	if err := e.Definitions.appendAfter(ctx, tool, drafts); err != nil {
		return fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	return nil
}

func (e *Executor) run(ctx context.Context, tool *catalog.Definition, call Call) (result Result) {
	if ctx.Err() != nil {
		return Cancelled(ctx)
	}
	if call.Proceed != nil {
		if err := call.Proceed(ctx); err != nil {
			return Failed(err)
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			slog.Debug("runner panicked", "tool", tool.Name, "stack", string(debug.Stack()))
			result = Failed(fmt.Errorf("graph failed while running %s: %v", tool.Name, cause))
		}
	}()
	runner := e.Runners[tool.Kind]
	if call.Internal != nil {
		runner = call.Internal.Runner
	}
	return runner.Run(ctx, tool, call, children{invoker: e, parent: call})
}

// violations doesn't hold the list of files, which graph adds, against a schema that a server wrote without it.
func violations(outcome Outcome) []schema.Violation {
	found := outcome.Tool.CheckOutput(outcome.Value)
	if len(found) == 0 || outcome.Reply == nil {
		return found
	}
	if reply, _ := events.ParseReply(outcome.Reply); len(reply.Files) > 0 {
		reply.Files = nil
		if own := outcome.Tool.CheckOutput(reply.Result()); len(own) < len(found) {
			return own
		}
	}
	return found
}

func ending(call Call, outcome Outcome) events.Draft {
	ending := &events.Ending{
		Call: call.ID, Status: outcome.Status, DurationUS: outcome.Duration.Microseconds(), TimedOut: outcome.TimedOut,
	}
	if outcome.Status == events.StatusOK {
		for _, violation := range violations(outcome) {
			ending.Violations = append(ending.Violations, events.Violation{Path: violation.Path, Keyword: violation.Keyword})
		}
	}
	payload := outcome.Value
	if outcome.Reply != nil {
		payload, ending.Form = outcome.Reply, events.FormMCP
	}
	return events.Draft{
		Event: events.Event{Kind: events.CallEnded, Ending: ending}, Payload: payload, Secrets: call.Scope.Secrets, Marked: outcome.Secret,
	}
}
