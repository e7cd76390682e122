package projections

import (
	"context"

	"graph/projections/tokens"
)

var tokensQuery = query[none, []tokens.Token]{"graph.query.tokens",
	func(v *Views, _ none) ([]tokens.Token, error) { return v.Tokens.All(), nil }}

// Tokens lists every token, revoked ones too, oldest first.
func (c *Client) Tokens(ctx context.Context) ([]tokens.Token, error) {
	return tokensQuery.ask(ctx, c, none{})
}
