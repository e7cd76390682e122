package github

import (
	"context"
	"errors"
	"strings"
)

// variables are those of all the queries and mutations here.
type variables struct {
	ID    string `json:"id,omitzero"`
	Body  string `json:"body,omitzero"`
	Owner string `json:"owner,omitzero"`
	Name  string `json:"name,omitzero"`
	After string `json:"after,omitzero"`
}

func graphQL[T any](ctx context.Context, g gh, query string, with variables) (T, error) {
	var reply struct {
		Data T `json:"data"`
	}
	body := struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, with}
	err := g.send(ctx, request{endpoint: "graphql", body: body, writes: strings.HasPrefix(query, "mutation")}, &reply)
	return reply.Data, err
}

const pageInfo = `pageInfo { hasNextPage endCursor }`

type page[T any] struct {
	Nodes []T `json:"nodes"`
	Info  struct {
		HasNext bool   `json:"hasNextPage"`
		Cursor  string `json:"endCursor"`
	} `json:"pageInfo"`
}

// allPages reads a list to its end. The query calls the list `page`, and what holds it `parent`.
func allPages[T any](ctx context.Context, g gh, query string, with variables) ([]T, error) {
	var all []T
	for seen := map[string]bool{}; !seen[with.After]; {
		seen[with.After] = true
		data, err := graphQL[struct {
			Parent struct {
				Page *page[T] `json:"page"`
			} `json:"parent"`
		}](ctx, g, query, with)
		if err != nil {
			return nil, err
		}
		p := data.Parent.Page
		if p == nil {
			return nil, errors.New("GitHub's reply lacks the list that was asked for")
		}
		if all = append(all, p.Nodes...); !p.Info.HasNext {
			return all, nil
		}
		with.After = p.Info.Cursor
	}
	return nil, errors.New("GitHub gave the same page twice")
}
