package github

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/executor/builtin/pack"
	"graph/shapes/jsonvalue"
)

// A thread is the review comments on one line of a diff.
type thread struct {
	ID         string        `json:"id"`
	Path       string        `json:"path"`
	Line       *int          `json:"line"` // null once the line has left the diff
	PostedLine int           `json:"originalLine"`
	Side       string        `json:"diffSide"`
	IsResolved bool          `json:"isResolved"`
	IsOutdated bool          `json:"isOutdated"`
	ResolvedBy actor         `json:"resolvedBy"`
	Comments   page[comment] `json:"comments"`
}

func (t thread) first() comment { return t.Comments.Nodes[0] }

const (
	threadsQuery = `query Threads($id: ID!, $after: String) {
  parent: node(id: $id) { ... on PullRequest { page: reviewThreads(first: 100, after: $after) { ` + pageInfo + `
    nodes { id path line originalLine diffSide isResolved isOutdated resolvedBy { login }
      comments(first: 100) { ` + commentPage + ` nodes { originalCommit { oid } } } } } } } }`
	repliesQuery = `query Replies($id: ID!, $after: String) {
  parent: node(id: $id) { ... on PullRequestReviewThread { page: comments(first: 100, after: $after) { ` + commentPage + ` } } } }`
	deleteComment = `mutation DeleteComment($id: ID!) { deletePullRequestReviewComment(input: {id: $id}) { clientMutationId } }`
)

// A review is a pull request with its threads, each with all its comments and at least one.
type review struct {
	pullRequest
	threads []thread
	// settled holds the ids of comments that this call has deleted, or taken for one of its entries.
	settled map[string]bool
}

func (g gh) readReview(ctx context.Context, in prInput) (*review, error) {
	pr, err := g.findPR(ctx, in)
	if err != nil {
		return nil, err
	}
	threads, err := allPages[thread](ctx, pr.gh, threadsQuery, variables{ID: pr.id})
	if err != nil {
		return nil, err
	}
	for i, t := range threads {
		if t.Comments.Info.HasNext {
			rest, err := allPages[comment](ctx, pr.gh, repliesQuery, variables{ID: t.ID, After: t.Comments.Info.Cursor})
			if err != nil {
				return nil, err
			}
			threads[i].Comments.Nodes = slices.Concat(t.Comments.Nodes, rest)
		}
	}
	threads = slices.DeleteFunc(threads, func(t thread) bool { return len(t.Comments.Nodes) == 0 })
	return &review{pullRequest: pr, threads: threads, settled: map[string]bool{}}, nil
}

// A remark is a comment to put on a line.
type remark struct {
	Commit string `json:"commit_id"`
	Path   string `json:"path"`
	Line   *int   `json:"line"`
	Side   string `json:"side"`
	Body   string `json:"body"`
}

// isAt reports whether the thread was posted just where m is to go, whatever has happened since, or is open on that line now.
func (t thread) isAt(m remark) bool {
	posted := t.PostedLine == *m.Line && t.first().PostedOn.ID == m.Commit
	open := t.Line != nil && *t.Line == *m.Line && !t.IsOutdated && !t.IsResolved
	return t.Path == m.Path && t.Side == m.Side && (posted || open)
}

func remarkFields(more ...pack.Field) []pack.Field {
	return append([]pack.Field{
		pack.Required("path", pack.String, "A file in the diff"),
		pack.Optional("line", pack.IntegerOrNull, "A line in the diff; with none, the entry is not posted"),
		pack.Optional("side", `"type":["string","null"],"enum":["LEFT","RIGHT",null]`, "LEFT for a deleted line; RIGHT by default"),
		pack.Required("body", pack.String, "Markdown"),
	}, more...)
}

func urlField() pack.Field {
	return pack.Optional("url", pack.String, "Only on an entry that is posted")
}

func headField() pack.Field {
	return pack.Required("head_sha", pack.NonEmpty, "The commit whose lines are meant")
}

func markerField(description string) pack.Field {
	return pack.Required("marker", markerSchema.With("minLength", 1), description)
}

// An entry is a user's object, which goes back to them with all its keys.
type entry map[string]jsontext.Value

func (e entry) decode(into any) error { return pack.ReadInput(jsonvalue.MustMarshal(e), into) }

func (e entry) set(key string, value any) { e[key] = jsonvalue.MustMarshal(value) }

// post puts an entry on its line with marker hidden in it, and gives the entry its url.
// If a thread of the caller's says just that there, as after a call that was cut short, that is the one.
func (r *review) post(ctx context.Context, e entry, commit, marker string) (posted bool, err error) {
	var m remark
	if err := e.decode(&m); err != nil || m.Line == nil {
		return false, err
	}
	m.Commit, m.Side, m.Body = commit, cmp.Or(m.Side, "RIGHT"), tagged(m.Body, marker)
	for _, t := range r.threads {
		if c := t.first(); t.isAt(m) && c.Own && c.says(m.Body) && !r.settled[c.ID] {
			r.settled[c.ID] = true
			e.set("url", c.URL)
			return true, nil
		}
	}
	var created struct {
		URL string `json:"html_url"`
	}
	endpoint := fmt.Sprintf("repos/%s/%s/pulls/%d/comments", r.owner, r.name, r.number)
	switch err := r.send(ctx, request{endpoint: endpoint, body: m, writes: true}, &created); {
	case isRefusal(err):
		slog.Warn("a review comment was not posted", "path", m.Path, "line", *m.Line, "cause", err)
		return false, nil
	case err != nil:
		return false, fmt.Errorf("comment on %s:%d: %w", m.Path, *m.Line, err)
	}
	e.set("url", created.URL)
	return true, nil
}

// sweep deletes the caller's own comments that hold marker, but for those that stand for an entry.
func (r *review) sweep(ctx context.Context, marker string) error {
	for _, t := range r.threads {
		for _, c := range t.Comments.Nodes {
			if !c.Own || r.settled[c.ID] || !strings.Contains(c.Body, tag(marker)) {
				continue
			}
			if _, err := graphQL[struct{}](ctx, r.gh, deleteComment, variables{ID: c.ID}); err != nil {
				return fmt.Errorf("delete %s: %w", c.URL, err)
			}
			r.settled[c.ID] = true
		}
	}
	return nil
}
