package web

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"graph/cmd/internal/app"
	"graph/events"
	"graph/executor"
)

// recheckInterval bounds how long a revocation can go unseen if it was published while the connection was down.
const recheckInterval = 2 * time.Second

// errRevoked is the cause with which the requests of a revoked token end.
var errRevoked = errors.New("the token was revoked")

// A Bearer is whoever holds one token. There is one value for each token, so pointers can be compared.
type Bearer struct {
	Name string
	// Grant is empty for a full-access token.
	Grant executor.Grant
	// Life ends when the token is revoked, or the server cancels its requests.
	Life context.Context

	revoke context.CancelCauseFunc
}

func (k *keyring) newBearer(token events.Token) *Bearer {
	b := &Bearer{Name: token.Name}
	if len(token.Tools) > 0 || token.ReadOnly {
		b.Grant = executor.Grant{{Tools: token.Tools, ReadOnly: token.ReadOnly}}
	}
	b.Life, b.revoke = context.WithCancelCause(k.life)
	return b
}

// A keyring knows the tokens without a query for each request. Revocations are pushed to it.
type keyring struct {
	runtime *app.Runtime
	life    context.Context
	bearers sync.Map // hash → *Bearer; a revoked one stays, so that no late answer brings it back

	reading sync.Mutex
	readAt  time.Time // when the last reading that succeeded began
}

// keep follows the log until stop is called.
func (k *keyring) keep(ctx context.Context) (stop func(), err error) {
	k.life = ctx
	if secret, _ := k.runtime.Env.Lookup(app.TokenVariable); strings.TrimSpace(secret) != "" {
		k.bearer(events.Token{Name: app.TokenVariable, Hash: app.HashToken(strings.TrimSpace(secret))})
	}
	unsubscribe, err := k.runtime.Log.OnRevoked(func(token events.Token) { k.bearer(token).revoke(errRevoked) })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var checking sync.WaitGroup
	checking.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-time.After(recheckInterval):
				if err := k.read(ctx, now); err != nil {
					slog.Debug("tokens not read", "error", err)
				}
			}
		}
	})
	return func() {
		cancel()
		checking.Wait()
		unsubscribe()
	}, nil
}

func (k *keyring) bearer(token events.Token) *Bearer {
	known, ok := k.bearers.Load(token.Hash)
	if !ok {
		known, _ = k.bearers.LoadOrStore(token.Hash, k.newBearer(token))
	}
	return known.(*Bearer)
}

// read learns all that the log held at since. A crowd of unknown tokens shares one query.
func (k *keyring) read(ctx context.Context, since time.Time) error {
	k.reading.Lock()
	defer k.reading.Unlock()
	if k.readAt.After(since) {
		return nil
	}
	began := time.Now()
	all, err := k.runtime.Queries.Tokens(ctx)
	if err != nil {
		return err
	}
	for _, token := range all {
		if token.Revoked == nil {
			k.bearer(token.Token)
			continue
		}
		dead := k.newBearer(token.Token) // never to be seen alive
		dead.revoke(errRevoked)
		known, _ := k.bearers.LoadOrStore(token.Hash, dead)
		known.(*Bearer).revoke(errRevoked)
	}
	k.readAt = began
	return nil
}

// find returns nil for a secret that is unknown or revoked.
func (k *keyring) find(ctx context.Context, secret string) (*Bearer, error) {
	hash := app.HashToken(secret)
	known, ok := k.bearers.Load(hash)
	if !ok {
		if err := k.read(ctx, time.Now()); err != nil {
			return nil, err
		}
		known, ok = k.bearers.Load(hash)
	}
	if ok && known.(*Bearer).Life.Err() == nil {
		return known.(*Bearer), nil
	}
	return nil, nil
}
