package executor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/events/redact"
)

// MaxNesting is how many calls may enclose another.
const MaxNesting = 8

// ErrNotPermitted is the reason for rejecting a call that its scope rules out.
var ErrNotPermitted = errors.New("not permitted")

// A Scope is the setting of a call. A child inherits its parent's, and can only narrow it.
type Scope struct {
	Origin events.Origin
	Parent events.ID
	// Chain names the tools of the enclosing calls, outermost first.
	Chain  []string
	Grant  Grant
	Person Person
	// Queue, if set, has workers run the calls that make no others. A plan runs where it started.
	Queue string
	// Secrets is shared by all calls under one root. The executor sets it.
	Secrets *redact.Scope
}

// inside returns the scope of a call made by parent, which asked for the scope s.
func (s Scope) inside(parent Call) Scope {
	child := parent.Scope
	child.Parent = parent.ID
	child.Chain = append(slices.Clip(child.Chain), parent.Tool)
	child.Grant = slices.Concat(child.Grant, s.Grant)
	return child
}

func (s Scope) permit(tool *catalog.Definition) error {
	chain := func() string { return strings.Join(append(slices.Clip(s.Chain), tool.Name), " → ") }
	switch {
	case slices.Contains(s.Chain, tool.Name):
		return fmt.Errorf("%w: the calls form a cycle: %s", ErrNotPermitted, chain())
	case len(s.Chain) > MaxNesting, len(s.Chain) == MaxNesting && tool.Kind == catalog.KindPlan:
		return fmt.Errorf("%w: calls are nested deeper than the limit of %d levels: %s", ErrNotPermitted, MaxNesting, chain())
	default:
		return s.Grant.Check(tool)
	}
}

// A Grant allows the tools that pass each of its limits. The zero value allows all.
type Grant []Limit

// A Limit narrows a grant.
type Limit struct {
	Tools    []string // globs, of which one must match; none means any tool
	ReadOnly bool
	Except   string // a tool that is ruled out, whatever the globs say
}

// Check returns nil or [ErrNotPermitted].
func (g Grant) Check(tool *catalog.Definition) error {
	matches := func(glob string) bool {
		matched, _ := path.Match(glob, tool.Name) // a malformed glob allows nothing
		return matched
	}
	for _, limit := range g {
		if len(limit.Tools) > 0 && !slices.ContainsFunc(limit.Tools, matches) {
			return fmt.Errorf("%w: %s is not among the allowed tools (%s)", ErrNotPermitted, tool.Name, strings.Join(limit.Tools, ", "))
		}
		if limit.Except != "" && tool.Name == limit.Except {
			return fmt.Errorf("%w: %s can't be called from here", ErrNotPermitted, tool.Name)
		}
		if limit.ReadOnly && !tool.ReadOnly {
			return fmt.Errorf("%w: only read-only tools are allowed, and %s is not one", ErrNotPermitted, tool.Name)
		}
	}
	return nil
}

// A Person is whoever waits for the root call. Any of the functions may be nil,
// and child calls may use them at the same time.
type Person struct {
	// Confirm is asked before a valid call is recorded. An error rejects the call.
	Confirm func(ctx context.Context, tool *catalog.Definition, call Call) error
	// Started and Finished are told of each call that runs. Started gets the input redacted, fit to show.
	Started  func(call Call)
	Finished func(call Call, outcome Outcome)
	// Progress is told what a running tool reports, redacted. It must not block: other calls' answers wait behind it.
	Progress func(call Call, progress Progress)
	// Model is told how each request to a model is going.
	Model func(ModelReport)
	// Elicit puts an MCP server's form, and returns the result as MCP has it, or nil if none came.
	Elicit func(ctx context.Context, params jsontext.Value) jsontext.Value
	// Step is told when a step of a plan starts, advances and finishes.
	Step func(StepReport)
	// Ask returns an object that fits the question's schema, or [ErrDeclined]. It is nil, or
	// returns [ErrNobody] at once, where nobody can answer. A run asks one question at a time.
	Ask func(ctx context.Context, question Question) (jsontext.Value, error)
}

// The ways in which a question goes unanswered.
var (
	ErrDeclined = errors.New("the question was declined")
	ErrNobody   = errors.New("nobody is there to answer")
)

// A Question is put to a person.
type Question struct {
	Prompt string `json:"prompt"`
	// Schema describes the answer: a flat object of strings, numbers, booleans and enums.
	Schema jsontext.Value `json:"output_schema"`
}

// A StepReport says where one step of a plan stands.
type StepReport struct {
	// Key is the step's place under the outermost plan, such as E2/40/write.
	Key        string
	Plan, Tool string
	// Depth is 0 for the outermost plan's own steps, and grows in bodies and called plans.
	Depth int
	// Status is running until the step has finished.
	Status   events.Status
	Duration time.Duration
	// Done of Total items are finished. Total is 0 except in a loop's reports of its advance.
	Done, Total int
}

// A ModelReport has one of its fields set.
type ModelReport struct {
	// Waiting is the role that is being asked.
	Waiting string
	// Text is the next piece of a reply that is meant for the person. It is not safe to print as it is.
	Text string
	// Retry says why the reply starts over. The text so far no longer counts.
	Retry string
	Done  bool
}

// Progress is how far a tool says that it has come.
type Progress struct {
	Done    float64 `json:"progress"`
	Total   float64 `json:"total,omitzero"` // 0 if it is not known
	Message string  `json:"message,omitzero"`
}

// children is the Invoker that a runner gets.
type children struct {
	invoker Invoker
	parent  Call
}

func (c children) Invoke(ctx context.Context, call Call) (Outcome, error) {
	call.Scope = call.Scope.inside(c.parent)
	return c.invoker.Invoke(ctx, call)
}
