package events

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// redacted returns the event and the payload as they may be stored. The draft is left as it was.
func (d Draft) redacted() (Event, jsontext.Value) {
	event, payload := d.Event, d.Payload
	switch {
	case payload == nil:
	case d.holdsSchemas():
		payload, event.Redacted = d.Secrets.Definition(payload)
	case d.Ending != nil && d.Ending.Form == FormMCP:
		payload, event.Redacted = redactReply(d.Secrets, payload)
	default:
		payload, event.Redacted = d.Secrets.JSON(payload, d.Marked)
	}
	// The payload went first, so its secrets are known here too.
	if event.Request != nil {
		event.Request = event.Request.redacted(d.Secrets)
	}
	if event.By != nil {
		event.By = new(event.By.redacted(d.Secrets))
	}
	if event.Ending != nil && len(event.Ending.Violations) > 0 {
		ending := *event.Ending
		ending.Violations = slices.Clone(ending.Violations)
		for i, violation := range ending.Violations {
			ending.Violations[i].Path = d.Secrets.Text(violation.Path)
		}
		event.Ending = &ending
	}
	return event, payload
}

// RedactedPayload is the draft's payload as the log would have it, and the paths that differ from the real one.
func (d Draft) RedactedPayload() (payload jsontext.Value, paths []string) {
	event, payload := d.redacted()
	return payload, event.Redacted
}

// holdsSchemas reports whether a name such as "password" in the payload may stand over a schema, not a value.
func (d Draft) holdsSchemas() bool {
	return d.Kind == ToolDefined || d.Ending != nil && d.Ending.Status == StatusRejected
}

// redacted cleans the fields that a caller can fill with any text.
func (r Request) redacted(secrets *redact.Scope) *Request {
	if r.Definition == "" {
		r.Tool = secrets.Text(r.Tool)
	}
	r.Origin = r.Origin.redacted(secrets)
	return &r
}

func (o Origin) redacted(secrets *redact.Scope) Origin {
	if o.ActorKind == ActorDeclared {
		o.Actor = secrets.Text(o.Actor)
	}
	o.Client = secrets.Text(o.Client)
	if len(o.Labels) > 0 {
		if clean, paths := secrets.JSON(jsonvalue.MustMarshal(o.Labels), nil); len(paths) > 0 {
			o.Labels = nil
			_ = jsonvalue.Unmarshal(clean, &o.Labels) // redaction keeps types
		}
	}
	return o
}
