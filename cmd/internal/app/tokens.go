package app

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"graph/catalog/suggest"
	"graph/events"
	"graph/projections/tokens"
)

const (
	// TokenVariable holds a full-access token, and is the actor of the calls that are made with it.
	TokenVariable = "GRAPH_TOKEN"

	// tokenPrefix is the mark by which redaction knows a token.
	tokenPrefix  = "graph_pat_"
	maxTokenName = 64
)

// HashToken is how the log knows a secret. A secret is random, so it needs neither salt nor a slow hash.
func HashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// CheckToken says why no token can have this name or these limits.
func CheckToken(token events.Token) error {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.@", r)
	}
	switch name := token.Name; {
	case strings.HasPrefix(name, tokenPrefix):
		return errors.New("that is a token's secret, and a name is needed")
	case name == "" || len(name) > maxTokenName || strings.ContainsFunc(name, odd):
		return fmt.Errorf("a token's name is 1 to %d letters, digits and _ - . @, and %q is not", maxTokenName, name)
	case name == TokenVariable:
		return fmt.Errorf("the name %s stands for the token in that variable", TokenVariable)
	}
	for _, glob := range token.Tools {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return fmt.Errorf("--tools %q is not a pattern such as 'github__*'", glob)
		}
	}
	return nil
}

// LiveTokens lists the tokens that have not been revoked.
func (r *Runtime) LiveTokens(ctx context.Context) ([]tokens.Token, error) {
	all, err := r.Queries.Tokens(ctx)
	return slices.DeleteFunc(all, func(t tokens.Token) bool { return t.Revoked != nil }), err
}

// CreateToken records a token that has passed [CheckToken], and returns its secret.
func (r *Runtime) CreateToken(ctx context.Context, token events.Token, by events.Origin) (secret string, err error) {
	secret = tokenPrefix + rand.Text() + rand.Text()
	token.Hash = HashToken(secret)
	checkFree := func() error {
		live, err := r.LiveTokens(ctx)
		if slices.ContainsFunc(live, func(t tokens.Token) bool { return t.Name == token.Name && t.Hash != token.Hash }) {
			return fmt.Errorf("there is a token named %s; choose another name, or run `graph token revoke %[1]s`", token.Name)
		}
		return err
	}
	if err := checkFree(); err != nil {
		return "", err
	}
	if err := r.Log.Append(ctx, events.Draft{Event: events.Event{Kind: events.TokenCreated, Token: &token, By: &by}}); err != nil {
		return "", err
	}
	return secret, checkFree() // another process may have come first
}

// RevokeToken ends the token with that name, or that secret, and returns its name.
func (r *Runtime) RevokeToken(ctx context.Context, nameOrSecret string, by events.Origin) (name string, err error) {
	live, err := r.LiveTokens(ctx)
	if err != nil {
		return "", err
	}
	var names []string
	for _, token := range live {
		if token.Name == nameOrSecret || token.Hash == HashToken(nameOrSecret) {
			revoked := &events.Token{Name: token.Name, Hash: token.Hash}
			return token.Name, r.Log.Append(ctx, events.Draft{Event: events.Event{Kind: events.TokenRevoked, Token: revoked, By: &by}})
		}
		names = append(names, token.Name)
	}
	return "", fmt.Errorf("no live token is named %s%s", r.Redactor.NewScope().Text(nameOrSecret), suggest.Hint(nameOrSecret, names))
}
