package github

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"graph/executor/builtin/pack"
)

const (
	addReply = `mutation Reply($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId } }`
	resolveThread = `mutation Resolve($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }`
)

func (g gh) syncTool() pack.Tool {
	payload := pack.Required("payload", `"type":"object"`, "What gh_pr_review_threads gives back; it needs "+findingKeys)
	verdict := []pack.Field{
		pack.Required("thread_id", pack.String, "From gh_pr_review_threads"),
		pack.Required("transition", pack.Enum("none", "resolve", "decline"), "resolve and decline reply with the note, then resolve the thread"),
		pack.Optional("note", pack.StringOrNull, ""),
	}
	return pack.Tool{
		Name: "gh_pr_thread_sync",
		Description: "Open a review thread for each new finding, with a payload hidden in it, and resolve or decline the caller's earlier ones. " +
			"gh_pr_review_threads reads them back. What GitHub refuses is left as it was, and fails nothing.",
		Input: pack.Object(prField(), headField(),
			markerField("The name under which payloads are hidden"),
			pack.Required("creates", pack.Array(pack.Object(remarkFields(payload)...)), "Other keys are kept in the result"),
			pack.Required("threads", pack.Array(pack.Object(verdict...)), "Other keys are kept in the result"),
			pack.Default("sweep_marker", markerSchema, "", "First delete the caller's comments that gh_pr_inline_comments posted with this marker")),
		Output: pack.Closed(
			pack.Required("creates", pack.Array(pack.Object(remarkFields(payload, urlField())...)), ""),
			pack.Required("threads", pack.Array(pack.Object(append(verdict,
				pack.Required("applied", pack.Boolean, "The thread was to be resolved, and is"),
				pack.Required("transitioned", pack.Boolean, "The same as applied"))...)), ""),
			pack.Required("created_count", pack.Integer, "Creates that are posted"),
			pack.Required("resolved_now_count", pack.Integer, ""),
			pack.Required("declined_now_count", pack.Integer, ""),
			pack.Required("still_open_count", pack.Integer, "Those of threads that are open after this call"),
			pack.Required("transitions_count", pack.Integer, ""),
			pack.Required("has_creates", pack.Boolean, "There are creates, posted or not"),
			pack.Required("has_transitions", pack.Boolean, "")),
		Run: pack.Typed(g.sync),
	}
}

type syncInput struct {
	prInput
	HeadSHA     string  `json:"head_sha"`
	Marker      string  `json:"marker"`
	Creates     []entry `json:"creates"`
	Threads     []entry `json:"threads"`
	SweepMarker string  `json:"sweep_marker"`
}

type synced struct {
	Creates        []entry `json:"creates"`
	Threads        []entry `json:"threads"`
	Created        int     `json:"created_count"`
	Resolved       int     `json:"resolved_now_count"`
	Declined       int     `json:"declined_now_count"`
	StillOpen      int     `json:"still_open_count"`
	Transitions    int     `json:"transitions_count"`
	HasCreates     bool    `json:"has_creates"`
	HasTransitions bool    `json:"has_transitions"`
}

type verdict struct {
	ThreadID   string `json:"thread_id"`
	Transition string `json:"transition"`
	Note       string `json:"note"`
}

func (g gh) sync(ctx context.Context, in syncInput) (*synced, error) {
	r, err := g.readReview(ctx, in.prInput)
	if err == nil && in.SweepMarker != "" {
		err = r.sweep(ctx, in.SweepMarker)
	}
	if err != nil {
		return nil, err
	}
	out := &synced{Creates: in.Creates, Threads: in.Threads, HasCreates: len(in.Creates) > 0}
	for _, e := range in.Threads {
		if err := r.apply(ctx, e, in.Marker, out); err != nil {
			return nil, err
		}
	}
	for _, e := range in.Creates {
		posted, err := r.post(ctx, e, in.HeadSHA, withPayload(in.Marker, e["payload"]))
		if err != nil {
			return nil, err
		}
		if posted {
			out.Created++
		}
	}
	out.Transitions = out.Resolved + out.Declined
	out.HasTransitions = out.Transitions > 0
	return out, nil
}

// apply carries out one entry of threads, and counts it.
func (r *review) apply(ctx context.Context, e entry, marker string, out *synced) error {
	var v verdict
	if err := e.decode(&v); err != nil {
		return err
	}
	// An id from elsewhere, as a model may give, must not close another's thread, even one that holds the marker.
	i := slices.IndexFunc(r.threads, func(t thread) bool {
		return t.ID == v.ThreadID && t.first().Own && payloadOf(t.first().Body, marker) != nil
	})
	if i < 0 {
		slog.Warn("none of the caller's threads on this pull request has that id and the marker", "thread_id", v.ThreadID)
	} else if v.Transition != "none" {
		if err := r.resolve(ctx, &r.threads[i], v); isRefusal(err) {
			slog.Warn("a thread was not resolved", "thread_id", v.ThreadID, "cause", err)
		} else if err != nil {
			return fmt.Errorf("%s %s: %w", v.Transition, r.threads[i].first().URL, err)
		}
	}
	closed := i >= 0 && r.threads[i].IsResolved
	switch {
	case !closed:
		out.StillOpen++
	case v.Transition == "resolve":
		out.Resolved++
	case v.Transition == "decline":
		out.Declined++
	}
	applied := closed && v.Transition != "none"
	e.set("applied", applied)
	e.set("transitioned", applied)
	return nil
}

// resolve does only what an earlier call has left undone.
func (r *review) resolve(ctx context.Context, t *thread, v verdict) error {
	if t.IsResolved {
		return nil
	}
	note := cmp.Or(v.Note, map[string]string{"resolve": "This is fixed.", "decline": "This will stay as it is."}[v.Transition])
	if !slices.ContainsFunc(t.Comments.Nodes[1:], func(c comment) bool { return c.Own && c.says(note) }) {
		if _, err := graphQL[struct{}](ctx, r.gh, addReply, variables{ID: t.ID, Body: note}); err != nil {
			return err
		}
		t.Comments.Nodes = append(t.Comments.Nodes, comment{Body: note, Own: true})
	}
	_, err := graphQL[struct{}](ctx, r.gh, resolveThread, variables{ID: t.ID})
	t.IsResolved = err == nil
	return err
}
