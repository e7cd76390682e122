package mcpclient

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog/config"
	"graph/shapes/jsonvalue"
)

// viaCapability lists, in the handshake, the marks of the servers by which a connection has come, its own included.
// A gateway that finds one of its own servers there is its own upstream.
const viaCapability = "graph/via"

// mark is the same wherever a server's table leads to the same config.
func (e *endpoint) mark() string {
	env := config.Env{Environ: e.Identity.Environ}
	home, _ := env.Lookup("HOME")
	configHome, _ := env.Lookup("XDG_CONFIG_HOME")
	sum := sha256.Sum256(jsonvalue.MustMarshal(append([]string{e.Identity.URL, home, configHome}, e.Identity.Args...)))
	return hex.EncodeToString(sum[:8])
}

func (s *session) capabilities() mcp.ClientCapabilities {
	marks := map[string]struct{}{s.endpoint.mark(): {}}
	if s.pool.Via != nil {
		for _, mark := range s.pool.Via() {
			marks[mark] = struct{}{}
		}
	}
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
