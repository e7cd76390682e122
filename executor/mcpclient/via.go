package mcpclient

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog/config"
	"graph/shapes/jsonvalue"
)

// viaCapability lists, in the handshake, the marks of the servers by which a connection has come, its own included.
// A gateway that finds one of its own servers there is its own upstream.
const viaCapability = "graph/via"

const (
	markBytes = 8
	maxMarks  = 256
)

// mark is the same wherever a server's table leads to the same config.
func (e *endpoint) mark() string {
	env := config.Env{Environ: e.Identity.Environ}
	home, _ := env.Lookup("HOME")
	configHome, _ := env.Lookup("XDG_CONFIG_HOME")
	var machine string
	if e.isLocal() {
		machine, _ = os.Hostname() // without it, two machines may be taken for one
	}
	sum := sha256.Sum256(jsonvalue.MustMarshal(append([]string{machine, e.Identity.URL, home, configHome}, e.Identity.Args...)))
	return hex.EncodeToString(sum[:markBytes])
}

// isLocal reports whether the same table would lead to another server on another machine.
func (e *endpoint) isLocal() bool {
	address, err := url.Parse(e.Identity.URL)
	return !e.isHTTP() || err == nil && (address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback())
}

// Learn adds to the marks that servers are sent. Other gateways that were sent fewer get a new handshake.
func (p *Pool) Learn(via []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := len(p.via)
	for _, mark := range via {
		if len(mark) == 2*markBytes && len(p.via) < maxMarks && !slices.Contains(p.via, mark) {
			p.via = append(p.via, mark)
		}
	}
	if len(p.via) == known {
		return
	}
	for s := range p.sessions {
		if s.endpoint.isHTTP() && (s.starting() || s.info.Name == s.clientInfo().Name) {
			p.retireLocked(s)
		}
	}
}

func (s *session) capabilities() mcp.ClientCapabilities {
	marks := map[string]struct{}{s.endpoint.mark(): {}}
	s.pool.mu.Lock()
	for _, mark := range s.pool.via {
		marks[mark] = struct{}{}
	}
	s.pool.mu.Unlock()
	offered := mcp.ClientCapabilities{Experimental: map[string]any{viaCapability: marks}}
	if s.pool.Elicits {
		offered.Elicitation = &mcp.ElicitationCapability{}
	}
	return offered
}

// ViaOf returns the marks that a client sent, if it is a graph.
func ViaOf(capabilities mcp.ClientCapabilities) []string {
	marks, _ := capabilities.Experimental[viaCapability].(map[string]any)
	return slices.Sorted(maps.Keys(marks))
}

// Among names the first server whose mark is in via, or returns "".
func (s Servers) Among(via []string) string {
	if len(via) == 0 {
		return ""
	}
	for _, name := range s.Names() {
		if e, err := s[name].endpoint(); err == nil && slices.Contains(via, e.mark()) {
			return name
		}
	}
	return ""
}
