// Package events is the log: what an event holds, and how events are appended
// and read. docs/events.md describes the format.
package events

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"graph/events/wallclock"
)

// Format is the version of the events that this program writes and reads.
const Format = 1

// Kind says what happened.
type Kind string

// The kinds of event.
const (
	CallRequested Kind = "call.requested" // payload: the input as it was sent
	CallEnded     Kind = "call.ended"     // payload: all that the caller got
	StepFinished  Kind = "step.finished"
	ToolDefined   Kind = "tool.defined" // payload: the definition
	CallClaimed   Kind = "call.claimed"
	CallReleased  Kind = "call.released"
	WorkerStarted Kind = "worker.started"
	ToolRemoved   Kind = "tool.removed"
	ToolApproved  Kind = "tool.approved"
	ShapeReset    Kind = "shape.reset"
	TokenCreated  Kind = "token.created"
	TokenRevoked  Kind = "token.revoked"
	LogSealed     Kind = "log.sealed"
	LogDamaged    Kind = "log.damaged"
)

// An ID names an event, and a call by its request. IDs sort by time.
type ID = ulid.ULID

var idEntropy = sync.OnceValue(func() ulid.MonotonicReader {
	return &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(rand.Reader, 0)}
})

// NewID makes an ID for the present moment.
func NewID() ID {
	return IDAt(wallclock.Now())
}

// IDAt makes an ID for the given moment.
func IDAt(at time.Time) ID {
	return ulid.MustNew(ulid.Timestamp(at), idEntropy())
}

// ParseID reads an ID in either case.
func ParseID(text string) (ID, error) {
	return ulid.ParseStrict(text)
}

// An Event is all of a record but its payload. Of its bodies, the one that goes with Kind is set.
type Event struct {
	Format int       `json:"v"`
	ID     ID        `json:"id"`
	Kind   Kind      `json:"kind"`
	At     time.Time `json:"at"`
	Writer Writer    `json:"role,omitzero"`

	Request *Request     `json:"request,omitzero"`
	Ending  *Ending      `json:"ending,omitzero"`
	Step    *Step        `json:"step,omitzero"`
	Claim   *WorkerClaim `json:"claim,omitzero"`
	Release *Release     `json:"release,omitzero"`
	Worker  *Worker      `json:"worker,omitzero"`
	Tool    *ToolChange  `json:"tool,omitzero"`
	Shape   *ShapeRef    `json:"shape,omitzero"`
	Seal    *Seal        `json:"seal,omitzero"`
	Damage  *Damage      `json:"damage,omitzero"`
	Token   *Token       `json:"token,omitzero"`
	// By is who made a decision, such as an approval or a reset.
	By *Origin `json:"by,omitzero"`

	// Redacted lists the paths in the payload whose values were replaced; for an ending, in its [Record.Result].
	Redacted []string `json:"redacted,omitzero"`
	// Digest stands for the payload in a seal: SHA-256 of the salt and the payload's SHA-256.
	Digest []byte `json:"digest,omitzero"`
}

// complete reports whether e has the body that its kind calls for.
func (e *Event) complete() bool {
	switch e.Kind {
	case CallRequested:
		return e.Request != nil
	case CallEnded:
		return e.Ending != nil && e.Ending.Status.Ended()
	case StepFinished:
		return e.Step != nil
	case CallClaimed:
		return e.Claim != nil
	case CallReleased:
		return e.Release != nil
	case WorkerStarted:
		return e.Worker != nil
	case ToolDefined, ToolRemoved, ToolApproved:
		return e.Tool != nil
	case ShapeReset:
		return e.Shape != nil
	case TokenCreated, TokenRevoked:
		return e.Token != nil && e.By != nil
	case LogSealed:
		return e.Seal != nil
	case LogDamaged:
		return e.Damage != nil && e.By != nil
	default:
		return false
	}
}

// startsWork reports whether a full or damaged log refuses events of this kind.
// The others finish what has begun, and are always taken.
func (k Kind) startsWork() bool {
	return k == CallRequested || k == ToolDefined || k == ToolRemoved || k == WorkerStarted
}

// A Request opens a call. The call's ID is that of this event.
type Request struct {
	Tool string `json:"tool"`
	Binding
	Origin
	Queueing
	// Process answers for the call while it runs. Of a queued call, it is whoever waits for the real result.
	Process string `json:"process,omitzero"`
	Parent  ID     `json:"parent,omitzero"`
	// Step is the call's place in its parent, such as E2/40/write.
	Step  string `json:"step,omitzero"`
	Batch ID     `json:"batch,omitzero"`
	// Internal marks a call of something that is in no catalog, such as a question to a person.
	Internal bool `json:"internal,omitzero"`
	// Resumes is the run that this call goes on from. Only the first request to name a run may.
	Resumes ID `json:"resumes,omitzero"`
}

// A Binding is the definition under which a call runs. It is empty for an unknown tool.
type Binding struct {
	Definition string `json:"definition,omitzero"`
	Shape      string `json:"shape,omitzero"`
	// DefinedBy is the project that defines the tool, if one does.
	DefinedBy    string `json:"defined_by,omitzero"`
	CallerShaped bool   `json:"caller_shaped,omitzero"`
	// Repeatable is set if the tool is read-only or idempotent.
	Repeatable bool `json:"repeatable,omitzero"`
	ReadOnly   bool `json:"read_only,omitzero"`
}

// An Origin says who called, and through what.
type Origin struct {
	Actor     string    `json:"actor"`
	ActorKind ActorKind `json:"actor_kind"`
	// User is the OS user of the calling process, whoever the actor is.
	User       string            `json:"user,omitzero"`
	Machine    string            `json:"machine,omitzero"`
	Project    string            `json:"project,omitzero"`
	Surface    Surface           `json:"surface"`
	Client     string            `json:"client,omitzero"`
	Connection string            `json:"connection,omitzero"`
	Labels     map[string]string `json:"labels,omitempty"`
}

// ActorKind says how the actor's name is known.
type ActorKind string

// The kinds of actor.
const (
	ActorUser     ActorKind = "user"     // the OS user
	ActorDeclared ActorKind = "declared" // the caller's own word, from GRAPH_ACTOR
	ActorToken    ActorKind = "token"    // the name of a bearer token
)

// Surface is the face of graph through which a call came.
type Surface string

// The surfaces.
const (
	SurfaceCLI       Surface = "cli"
	SurfaceMCP       Surface = "mcp" // the gateway
	SurfaceWorkbench Surface = "workbench"
)

// An Ending closes a call. Only the first one counts.
type Ending struct {
	Call       ID     `json:"call"`
	Status     Status `json:"status"`
	DurationUS int64  `json:"duration_us,omitzero"`
	// Attempt is the attempt at a queued call that it ends, or 0 if no worker holds the call.
	Attempt int `json:"attempt,omitzero"`
	// Form says how the payload holds the result; see [Record.Result].
	Form Form `json:"form,omitzero"`
	// TimedOut marks an error after which the tool may still have had its effect.
	TimedOut bool `json:"timed_out,omitzero"`
	// Violations is where the real, unredacted result broke its declared schema.
	Violations []Violation `json:"violations,omitempty"`
}

// A Step is a control step of a plan that has finished. Its event's ID dates from its start.
type Step struct {
	Call       ID     `json:"call"` // the run
	Key        string `json:"key"`
	Control    string `json:"control"`
	Status     Status `json:"status"`
	DurationUS int64  `json:"duration_us,omitzero"`
	// Verdict is that of the step's gate, and Items the length of its array.
	Verdict *bool `json:"verdict,omitzero"`
	Items   *int  `json:"items,omitzero"`
}

// A Violation names a path and a schema keyword, never a value.
type Violation struct {
	Path    string `json:"path"`
	Keyword string `json:"keyword"`
}

// A ToolChange says that a tool entered, changed in or left a project's catalog.
type ToolChange struct {
	Project    string `json:"project"`
	Name       string `json:"name"`
	Source     string `json:"source"`
	Definition string `json:"definition,omitzero"` // its digest; empty once removed
	Shape      string `json:"shape,omitzero"`      // the key of its shape
	// Pinned marks a definition that is not trusted just for being recorded.
	Pinned bool `json:"pinned,omitzero"`
	// Global marks a tool whose trust all projects share.
	Global bool `json:"global,omitzero"`
}

// A ShapeRef names the shape of a tool.
type ShapeRef struct {
	Key  string `json:"key"`
	Tool string `json:"tool"`
}
