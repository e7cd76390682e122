package callindex

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
)

// A Call is a call as graph prints it. Scripts rely on its JSON; what doesn't apply is null.
type Call struct {
	ID     events.ID      `json:"id"`
	Seq    uint64         `json:"seq"` // of its request
	Tool   string         `json:"tool"`
	Status events.Status  `json:"status"`
	Input  jsontext.Value `json:"input"`
	// InputTruncated is set where a listing has only a preview of the input.
	InputTruncated bool `json:"input_truncated,omitzero"`
	// Lost names the input or the result where an export had to go on without it.
	Lost []string `json:"lost,omitempty"`
	// Result is left out of listings.
	Result      jsontext.Value    `json:"result,omitzero"`
	RequestedAt time.Time         `json:"requested_at"`
	DurationMS  *int64            `json:"duration_ms"`
	Actor       string            `json:"actor"`
	ActorKind   events.ActorKind  `json:"actor_kind"`
	User        *string           `json:"user"`
	Machine     *string           `json:"machine"`
	Project     *string           `json:"project"`
	Client      *string           `json:"client"`
	Connection  string            `json:"connection,omitzero"`
	Labels      map[string]string `json:"labels"`
	Surface     events.Surface    `json:"surface"`
	Parent      *events.ID        `json:"parent"`
	Step        *string           `json:"step"`
	Batch       *events.ID        `json:"batch"`
	Queue       *string           `json:"queue,omitzero"`
	Claims      []Claim           `json:"claims,omitempty"`
	Worker      *string           `json:"worker"`
	Attempts    int               `json:"attempts"`
	Definition  *string           `json:"definition"`
	// Redacted lists the replaced values, as paths under input and result.
	Redacted   []string           `json:"redacted"`
	Violations []events.Violation `json:"violations,omitempty"`
	Internal   bool               `json:"internal,omitzero"`
	Resumes    events.ID          `json:"resumes,omitzero"`
	Notes      []Note             `json:"notes,omitempty"`
}

// A Claim is one attempt at a queued call.
type Claim struct {
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at"`
	Worker  string    `json:"worker"`
	Machine string    `json:"machine"`
	// LostAt is when the call went back to its queue, because this worker was silent.
	LostAt time.Time `json:"lost_at,omitzero"`
}

// A Note is an ending that doesn't count: it came late, or from an attempt that was lost.
type Note struct {
	Seq    uint64        `json:"seq"`
	At     time.Time     `json:"at"`
	Status events.Status `json:"status"`
}

// A Row is a call as the index has it, and where the log has the rest.
type Row struct {
	Call    Call             `json:"call"`
	Request events.Location  `json:"request"`
	Ending  *events.Location `json:"ending"`
	// FinishedSeq is that of its ending, if its own runner wrote that. Nothing starts inside it afterwards.
	FinishedSeq uint64 `json:"finished_seq,omitzero"`
}

// Row decodes the story.
func (s Story) Row() Row {
	var row Row
	for _, p := range s {
		event, _ := events.ParseEvent(p.Leaf) // the fold has read it before
		switch {
		case event.Kind == events.CallRequested:
			row.Call, row.Request = requested(&event, p), p.Location
		case event.Kind == events.CallClaimed:
			row.Call.claim(&event)
		case event.Kind == events.CallReleased:
			row.Call.Status, row.Call.Worker = events.StatusQueued, nil
			row.Call.Claims[len(row.Call.Claims)-1].LostAt = event.At
		case p.Ends:
			row.Call.end(&event)
			row.Ending = &p.Location
			if status := row.Call.Status; status != events.StatusUnknown && status != events.StatusCancelled {
				row.FinishedSeq = p.Seq
			}
		default:
			row.Call.Notes = append(row.Call.Notes, Note{Seq: p.Seq, At: event.At, Status: event.Ending.Status})
		}
	}
	return row
}

func requested(event *events.Event, p Part) Call {
	r := event.Request
	call := Call{
		ID: event.ID, Seq: p.Seq, Tool: r.Tool, Status: events.StatusRunning, Attempts: 1,
		InputTruncated: p.Cut, RequestedAt: event.At, Internal: r.Internal, Resumes: r.Resumes,
		Actor: r.Actor, ActorKind: r.ActorKind, User: orNull(r.User), Machine: orNull(r.Machine),
		Project: orNull(r.Project), Client: orNull(r.Client), Connection: r.Connection, Labels: r.Labels, Surface: r.Surface,
		Parent: orNull(r.Parent), Step: orNull(r.Step), Batch: orNull(r.Batch), Definition: orNull(r.Definition),
	}
	if r.Queue != "" {
		call.Status, call.Attempts, call.Queue = events.StatusQueued, 0, &r.Queue
	}
	if len(p.Preview) > 0 {
		call.Input = p.Preview
	}
	call.noteRedacted("input", event.Redacted)
	return call
}

func (c *Call) claim(event *events.Event) {
	claim := event.Claim
	c.Status, c.Attempts, c.Worker, c.Definition = events.StatusRunning, claim.Number, &claim.Process, orNull(claim.Definition)
	c.Claims = append(c.Claims, Claim{Attempt: claim.Number, At: event.At, Worker: claim.Process, Machine: claim.Machine})
}

func (c *Call) end(event *events.Event) {
	c.Status, c.Violations = event.Ending.Status, event.Ending.Violations
	if c.Status != events.StatusUnknown {
		c.DurationMS = new(milliseconds(event.Ending.DurationUS))
	}
	if c.Status == events.StatusRejected {
		c.Attempts = 0
	}
	c.noteRedacted("result", event.Redacted)
}

func milliseconds(microseconds int64) int64 {
	return (time.Duration(microseconds) * time.Microsecond).Round(time.Millisecond).Milliseconds()
}

func (c *Call) noteRedacted(root string, paths []string) {
	for _, path := range paths {
		if path != "" {
			path = "." + path
		}
		c.Redacted = append(c.Redacted, root+path)
	}
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
