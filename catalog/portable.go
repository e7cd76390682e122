package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	maxPortable = 64
	// A changed name ends in an underscore and this many hex digits of the real name's hash.
	suffixDigits = 10
	keptHead     = 24
)

func isUnportable(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

// PortableName returns a name that every MCP client and model provider accepts: up to 64 letters,
// digits, _ and -. Most names are their own. It depends on nothing but name, so it never changes.
func PortableName(name string) string {
	if len(name) <= maxPortable && !strings.ContainsFunc(name, isUnportable) {
		return name
	}
	plain := strings.Map(func(r rune) rune {
		if isUnportable(r) {
			return '_'
		}
		return r
	}, name)
	if room := maxPortable - 1 - suffixDigits; len(plain) > room {
		plain = plain[:keptHead] + "-" + plain[len(plain)-(room-keptHead-1):] // both ends say most
	}
	sum := sha256.Sum256([]byte(name))
	return plain + "_" + hex.EncodeToString(sum[:])[:suffixDigits]
}

// ByPortableName maps each portable name to its tool. A tool that is really called so comes first.
func ByPortableName(tools []*Definition) map[string]*Definition {
	byName := make(map[string]*Definition, len(tools))
	for _, tool := range tools {
		if name := PortableName(tool.Name); byName[name] == nil || name == tool.Name {
			byName[name] = tool
		}
	}
	return byName
}

// RealName reverses [PortableName]. Any other name is returned as it is, at no cost.
func (c *Catalog) RealName(ctx context.Context, name string) string {
	cut := len(name) - suffixDigits
	if cut < 1 || name[cut-1] != '_' || strings.Trim(name[cut:], "0123456789abcdef") != "" {
		return name
	}
	if source := c.sourceOf(name); source != nil {
		c = New(source)
	}
	if tool := ByPortableName(c.List(ctx).Tools)[name]; tool != nil {
		return tool.Name
	}
	return name
}
