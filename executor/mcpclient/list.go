package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/shapes/jsonvalue"
)

const (
	// listLife is how long a list is trusted. Not every server that changes its tools says so, even if it promised to.
	listLife = 2 * time.Second
	// busyWait is how long a list that has only aged is held back for a newer one. A server may answer one request at a time.
	busyWait = time.Second
	maxPages = 10_000
	// maxFetches bounds the chase after a list that changes while it is read.
	maxFetches = 3
)

// A toolList is a server's tools as it listed them. It never changes.
type toolList struct {
	page
	session *session
	changes uint64
	at      time.Time
}

// A page is a result of tools/list. Only the relay's has a Server.
type page struct {
	Tools      []jsontext.Value `json:"tools"`
	NextCursor string           `json:"nextCursor,omitzero"`
	Server     ServerInfo       `json:"graph/server"`
}

func (l *toolList) unchanged() bool { return l != nil && l.changes == l.session.changes.Load() }

func (l *toolList) fresh() bool { return l.unchanged() && time.Since(l.at) < listLife }

type listCache struct {
	offered bool // the server declared that it has tools

	mu      sync.Mutex
	last    *toolList
	pending *fetch
}

// A fetch is one reading of the list, which all who want it share.
type fetch struct {
	began   time.Time
	waiters int
	cancel  context.CancelCauseFunc
	done    chan struct{}
	list    *toolList
	err     error
}

func (s *session) tools(ctx context.Context) (list *toolList, err error) {
	for range maxFetches {
		if list, err = s.latestTools(ctx); err != nil || list.unchanged() {
			break
		}
	}
	return list, err
}

func (s *session) latestTools(ctx context.Context) (*toolList, error) {
	c := &s.lists
	c.mu.Lock()
	last, f := c.last, c.pending
	// While one caller renews a list that has only just aged, the others go on with it.
	if last.fresh() || f != nil && last.unchanged() && time.Since(last.at) < 2*listLife {
		c.mu.Unlock()
		return last, nil
	}
	if f == nil {
		f = s.startFetch()
	}
	f.waiters++
	c.mu.Unlock()

	var busy <-chan time.Time
	if last.unchanged() && !s.relayed {
		busy = time.After(busyWait - time.Since(f.began))
	}
	select {
	case <-f.done:
		return f.list, f.err
	case <-busy:
		return last, nil
	case <-ctx.Done():
	}
	c.mu.Lock()
	f.waiters--
	alone := f.waiters == 0 && c.pending == f
	if alone {
		c.pending = nil
	}
	c.mu.Unlock()
	if alone {
		f.cancel(context.Cause(ctx))
		<-f.done // the server has been told why
	}
	return nil, context.Cause(ctx)
}

// startFetch needs the cache's lock.
func (s *session) startFetch() *fetch {
	c := &s.lists
	ctx, cancel := context.WithCancelCause(context.Background())
	f := &fetch{began: time.Now(), cancel: cancel, done: make(chan struct{})}
	c.pending = f
	go func() {
		defer close(f.done)
		defer cancel(nil)
		f.list, f.err = s.fetchTools(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.pending == f {
			c.pending, c.last = nil, f.list
		}
	}()
	return f
}

func (s *session) fetchTools(ctx context.Context) (*toolList, error) {
	limit := s.endpoint.startLimit()
	if s.relayed {
		limit = 2*limit + listPatience // the relay has a handshake and a listing to wait for, and says more about them
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no list of tools in %s", limit))
	defer cancel()
	list := &toolList{session: s, changes: s.changes.Load()}
	err := s.readPages(ctx, &list.page)
	if err != nil {
		switch f := asFailure(err); {
		case f.Code == mcp.METHOD_NOT_FOUND && !s.lists.offered && !s.relayed: // a server of prompts or resources only
		case f.Fate == fateLost && s.relayed && s.life.Err() != nil: // the host died, and asking again does no harm
			f.Fate = fateResend
			return nil, f
		default:
			return nil, err
		}
	}
	if list.at = time.Now(); !s.relayed {
		list.Server = s.info
	}
	return list, nil
}

func (s *session) readPages(ctx context.Context, all *page) error {
	seen, size := map[string]bool{}, 0
	for cursor := ""; ; {
		result, err := s.send(ctx, s.newRequest(mcp.MethodToolsList, params{Cursor: cursor}, nil))
		if err != nil {
			return err
		}
		if size += len(result); size > jsonvalue.MaxBytes {
			return fmt.Errorf("its list of tools is %w", jsonvalue.ErrTooLarge)
		}
		var next page
		if result, err = jsonvalue.Parse(result); err == nil {
			err = jsonvalue.Unmarshal(result, &next)
		}
		if err != nil {
			return fmt.Errorf("its list of tools can't be read: %w", err)
		}
		all.Tools, all.Server = append(all.Tools, next.Tools...), next.Server
		switch cursor = next.NextCursor; {
		case cursor == "":
			return nil
		case seen[cursor]:
			return errors.New("its list of tools never ends: the cursor does not advance")
		case len(seen) == maxPages:
			return fmt.Errorf("its list of tools goes on past the limit of %d pages", maxPages)
		}
		seen[cursor] = true
	}
}
