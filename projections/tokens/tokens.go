// Package tokens is the view of the bearer tokens that have been created and revoked.
package tokens

import (
	"slices"
	"time"

	"graph/events"
	"graph/projections/ledger"
	"graph/projections/snapshot"
)

const storeKey = "tokens"

// A Token is one token's whole life.
type Token struct {
	events.Token
	Created Act  `json:"created"`
	Revoked *Act `json:"revoked"`
}

// An Act is when something was done, and by whom.
type Act struct {
	At time.Time `json:"at"`
	By string    `json:"by"`
}

// A View holds every token, oldest first.
type View struct {
	store   *snapshot.Store
	tokens  []Token
	changed bool
}

// Restore starts the view from the store's last snapshot, if it has one.
func (v *View) Restore(store *snapshot.Store) error {
	*v = View{store: store}
	return store.GetJSON(storeKey, &v.tokens)
}

// Snapshot writes what has changed to the store.
func (v *View) Snapshot() error {
	if !v.changed {
		return nil
	}
	err := v.store.PutJSON(storeKey, v.tokens)
	v.changed = err != nil
	return err
}

// Apply notes a token event. The first to claim a free name gets it, and a secret that was revoked never counts again.
func (v *View) Apply(entry *ledger.Entry) error {
	switch entry.Kind {
	case events.TokenCreated:
		taken := func(t Token) bool {
			return t.Hash == entry.Token.Hash || t.Name == entry.Token.Name && t.Revoked == nil
		}
		if !slices.ContainsFunc(v.tokens, taken) {
			v.tokens, v.changed = append(v.tokens, Token{Token: *entry.Token, Created: actOf(entry)}), true
		}
	case events.TokenRevoked:
		if i := slices.IndexFunc(v.tokens, func(t Token) bool { return t.Hash == entry.Token.Hash && t.Revoked == nil }); i >= 0 {
			v.tokens[i].Revoked, v.changed = new(actOf(entry)), true
		}
	}
	return nil
}

func actOf(entry *ledger.Entry) Act {
	return Act{At: entry.At, By: entry.By.Actor}
}

// All returns the tokens, revoked ones too, oldest first.
func (v *View) All() []Token {
	return slices.Clone(v.tokens)
}
