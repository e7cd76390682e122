package github

import (
	"context"
	"slices"
	"strings"

	"graph/executor/builtin/pack"
)

// markerSchema rules out what would end the HTML comment that hides a marker.
const markerSchema pack.Schema = `"type":"string","pattern":"^[^<>\\r\\n]*$"`

func tag(marker string) string { return "<!-- " + marker + " -->" }

func tagged(body, marker string) string { return body + "\n\n" + tag(marker) }

// A comment is one on a pull request, or in a review thread.
type comment struct {
	ID     string `json:"id"`
	URL    string `json:"url"`
	Body   string `json:"body"`
	Author actor  `json:"author"`
	// Own is GitHub's word. An app's token can't ask for its login, and anyone can copy a marker.
	Own bool `json:"viewerDidAuthor"`
	// PostedOn is the commit of a review comment.
	PostedOn struct {
		ID string `json:"oid"`
	} `json:"originalCommit"`
}

// says allows for the spaces that GitHub trims.
func (c comment) says(body string) bool { return strings.TrimSpace(c.Body) == strings.TrimSpace(body) }

const (
	commentPage = pageInfo + ` nodes { id url body author { login __typename } viewerDidAuthor }`

	commentsQuery = `query Comments($id: ID!, $after: String) {
  parent: node(id: $id) { ... on PullRequest { page: comments(first: 100, after: $after) { ` + commentPage + ` } } } }`
	addComment = `mutation AddComment($id: ID!, $body: String!) {
  addComment(input: {subjectId: $id, body: $body}) { commentEdge { node { url } } } }`
	editComment = `mutation EditComment($id: ID!, $body: String!) {
  updateIssueComment(input: {id: $id, body: $body}) { clientMutationId } }`
)

func (g gh) commentTool() pack.Tool {
	return pack.Tool{
		Name: "gh_pr_comment",
		Description: "Keep one comment on a pull request up to date: edit the caller's comment that holds the marker " +
			"(with no marker, the caller's last comment), or post one if there is none.",
		Input: pack.Object(prField(),
			pack.Required("body", pack.NonEmpty, "Markdown"),
			pack.Default("marker", markerSchema, "", "A name hidden in the comment, by which the next call finds it")),
		Output: pack.Closed(pack.Required("text", pack.String, "The comment's URL")),
		Run:    pack.Typed(g.comment),
	}
}

type commentInput struct {
	prInput
	Body   string `json:"body"`
	Marker string `json:"marker"`
}

func (g gh) comment(ctx context.Context, in commentInput) (pack.Text, error) {
	pr, err := g.findPR(ctx, in.prInput)
	if err != nil {
		return pack.Text{}, err
	}
	comments, err := allPages[comment](ctx, pr.gh, commentsQuery, variables{ID: pr.id})
	if err != nil {
		return pack.Text{}, err
	}
	body := in.Body
	if in.Marker != "" {
		body = tagged(body, in.Marker)
	}
	for _, c := range slices.Backward(comments) {
		if c.Own && (in.Marker == "" || strings.Contains(c.Body, tag(in.Marker))) {
			if !c.says(body) {
				_, err = graphQL[struct{}](ctx, pr.gh, editComment, variables{ID: c.ID, Body: body})
			}
			return pack.Text{Text: c.URL}, err
		}
	}
	data, err := graphQL[struct {
		Added struct {
			Edge struct {
				Node comment `json:"node"`
			} `json:"commentEdge"`
		} `json:"addComment"`
	}](ctx, pr.gh, addComment, variables{ID: pr.id, Body: body})
	return pack.Text{Text: data.Added.Edge.Node.URL}, err
}
