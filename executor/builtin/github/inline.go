package github

import (
	"context"

	"graph/executor/builtin/pack"
)

func (g gh) inlineTool() pack.Tool {
	return pack.Tool{
		Name: "gh_pr_inline_comments",
		Description: "Comment on lines of a pull request's diff, in place of the caller's earlier comments with the same marker. " +
			"An entry with no line, or one that GitHub refuses, comes back without a url.",
		Input: pack.Object(prField(), headField(),
			markerField("A name hidden in each comment, by which the next call replaces it"),
			pack.Required("comments", pack.Array(pack.Object(remarkFields()...)), "Other keys are kept in the result")),
		Output: pack.Closed(pack.Required("comments", pack.Array(pack.Object(remarkFields(urlField())...)), "The entries, in order")),
		Run:    pack.Typed(g.inline),
	}
}

type inlineComments struct {
	Comments []entry `json:"comments"`
}

type inlineInput struct {
	prInput
	inlineComments
	HeadSHA string `json:"head_sha"`
	Marker  string `json:"marker"`
}

// inline deletes last, so that a failure never leaves the pull request with neither set of comments.
func (g gh) inline(ctx context.Context, in inlineInput) (*inlineComments, error) {
	r, err := g.readReview(ctx, in.prInput)
	if err != nil {
		return nil, err
	}
	for _, e := range in.Comments {
		if _, err := r.post(ctx, e, in.HeadSHA, in.Marker); err != nil {
			return nil, err
		}
	}
	return &in.inlineComments, r.sweep(ctx, in.Marker)
}
