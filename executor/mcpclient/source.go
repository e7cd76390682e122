package mcpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/config"
	"graph/events/redact"
)

const (
	// listPatience keeps a listing within 10 s, even if a hanging server then has to be killed.
	listPatience = 8 * time.Second
	// retryPause keeps a stream of calls from starting a broken server over and over.
	retryPause  = time.Second
	shownStderr = 2 << 10
)

// Servers are a project's MCP servers by name, and the [executor.Runner] of their tools.
type Servers map[string]*Server

// NewServers starts nothing.
func NewServers(pool *Pool, loaded *config.Config, env config.Env, redactor *redact.Redactor) Servers {
	servers := Servers{}
	for name, settings := range loaded.MCP {
		servers[name] = &Server{Settings: settings, name: name, pool: pool, redactor: redactor, endpoint: sync.OnceValues(func() (*endpoint, error) {
			expanded, err := loaded.Server(name)
			if err != nil {
				return nil, err
			}
			return resolve(expanded, env)
		})}
	}
	return servers
}

// Names are sorted.
func (s Servers) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Of returns the server that a tool's prefix names, or nil.
func (s Servers) Of(tool string) *Server {
	if name, _, ok := strings.Cut(tool, catalog.Separator); ok {
		return s[name]
	}
	return nil
}

// A Server is the [catalog.Source] of one [mcp.NAME] table.
type Server struct {
	// Settings hold ${VAR} unexpanded.
	Settings config.MCPServer

	name     string
	pool     *Pool
	redactor *redact.Redactor
	endpoint func() (*endpoint, error)

	defining sync.Mutex
	current  atomic.Pointer[snapshot]
	outage   atomic.Pointer[outage]
}

// A snapshot is the definitions that come of one list.
type snapshot struct {
	list    *toolList
	listing catalog.Listing
	byName  map[string]*catalog.Definition
	byText  map[string]*catalog.Definition // by the server's JSON; nil for a tool that is filtered out
}

type outage struct {
	err error
	at  time.Time
}

// Name implements [catalog.Source].
func (s *Server) Name() string { return s.name }

// CostlyToList implements [catalog.Costly].
func (s *Server) CostlyToList() bool { return true }

// List gives up on a slow server, so that it holds up no other source for long.
func (s *Server) List(ctx context.Context) (catalog.Listing, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, listPatience, errSlow)
	defer cancel()
	_, listing, err := s.Inspect(ctx)
	return listing, err
}

// Inspect is List with what the server says of itself, and with the patience of a call.
func (s *Server) Inspect(ctx context.Context) (ServerInfo, catalog.Listing, error) {
	current, err := s.snapshot(ctx)
	if err != nil {
		return ServerInfo{}, catalog.Listing{}, err
	}
	return current.list.Server, catalog.Listing{Tools: slices.Clone(current.listing.Tools), Skipped: current.listing.Skipped}, nil
}

// Lookup returns the same definition for as long as the server lists the tool unchanged. While the list is fresh it takes no lock.
func (s *Server) Lookup(ctx context.Context, name string) (*catalog.Definition, error) {
	current, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if tool := current.byName[name]; tool != nil {
		return tool, nil
	}
	return nil, fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
}

// HasNewsSince reports, without asking the server, whether its list may differ from that of a given time.
// A server that has failed has none.
func (s *Server) HasNewsSince(at time.Time) bool {
	current, last := s.current.Load(), s.outage.Load()
	if current == nil || last != nil && last.at.After(current.list.at) {
		return false
	}
	return current.list.at.After(at) || !current.list.unchanged()
}

// ShapeKey is that of the tool called name, which it takes no connection to know.
func (s *Server) ShapeKey(name string) string {
	return s.blank(name).ShapeKey()
}

func (s *Server) snapshot(ctx context.Context) (*snapshot, error) {
	if current := s.current.Load(); current != nil && current.list.fresh() {
		return current, nil
	}
	if last := s.outage.Load(); last != nil && time.Since(last.at) < retryPause {
		return nil, last.err
	}
	e, err := s.endpoint()
	var list *toolList
	if err == nil {
		list, err = s.pool.tools(ctx, e)
	}
	if err != nil {
		if err = s.explain(err); ctx.Err() == nil {
			s.outage.Store(&outage{err: err, at: time.Now()})
		}
		return nil, err
	}
	if current := s.current.Load(); current != nil && current.list == list {
		return current, nil
	}
	return s.adopt(list), nil
}

func (s *Server) adopt(list *toolList) *snapshot {
	s.defining.Lock()
	defer s.defining.Unlock()
	last := s.current.Load()
	if last == nil {
		last = &snapshot{}
	} else if slices.EqualFunc(last.list.Tools, list.Tools, func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }) {
		same := *last
		same.list = list
		s.current.Store(&same)
		return &same
	}
	next := &snapshot{list: list, byName: map[string]*catalog.Definition{}, byText: map[string]*catalog.Definition{}}
	for i, text := range list.Tools {
		tool, known := last.byText[string(text)]
		if !known {
			var err error
			if tool, err = s.define(text); err != nil {
				skipped := catalog.Skipped{Path: s.name, Source: s.name, Error: fmt.Sprintf("%s: tool %d of its list: %v", s.name, i+1, err)}
				next.listing.Skipped = append(next.listing.Skipped, skipped)
				continue
			}
		}
		if next.byText[string(text)] = tool; tool != nil && next.byName[tool.Name] == nil {
			next.byName[tool.Name], next.listing.Tools = tool, append(next.listing.Tools, tool)
		}
	}
	s.current.Store(next)
	return next
}

// explain makes an error that is fit to show: it names the server, and holds no secret.
func (s *Server) explain(err error) error {
	f, secrets := asFailure(err), s.redactor.NewScope()
	text := fmt.Sprintf("%s: %s", s.name, secrets.Text(f.Message))
	if errors.Is(err, errSlow) {
		text += fmt.Sprintf("; graph mcp test %s waits longer", s.name)
	}
	if stderr := strings.TrimSpace(secrets.Text(f.Stderr)); stderr != "" {
		text += "\nThe end of its stderr:\n" + strings.ToValidUTF8(stderr[max(0, len(stderr)-shownStderr):], "")
	}
	if f.Fate == fateNotStarted && !s.Settings.InheritEnv {
		text += fmt.Sprintf("\nA server gets only basic variables and its env table. If it needs more, add them there or set inherit_env = true under [mcp.%s].", s.name)
	}
	return errors.New(text)
}
