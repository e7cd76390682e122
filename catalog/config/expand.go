package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var errBadReference = errors.New("${ must start ${NAME} or ${NAME:-default}; write $${ for the characters themselves")

// Expand replaces ${VAR} and ${VAR:-default} in text; $${ stands for ${. The
// default applies if VAR is unset or empty. A variable's value is never expanded again.
func Expand(text string, lookup func(string) (string, bool)) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = rest
			continue
		}
		end := closingBrace(rest)
		if end < 0 {
			return "", errBadReference
		}
		value, err := expandReference(rest[:end], lookup)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		text = rest[end+1:]
	}
}

// closingBrace skips pairs of braces, which a default may hold up to a small depth.
func closingBrace(text string) int {
	const maxDepth = 16
	for i, depth := 0, 0; i < len(text) && depth <= maxDepth; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			if depth == 0 {
				return i
			}
			depth--
		}
	}
	return -1
}

func expandReference(reference string, lookup func(string) (string, bool)) (string, error) {
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if !isVariableName(name) {
		return "", errBadReference
	}
	value, set := lookup(name)
	switch {
	case hasFallback && value == "":
		return Expand(fallback, lookup)
	case !set:
		return "", fmt.Errorf("the environment variable %s is not set; set it, or give it a default, as in ${NAME:-text}", name)
	default:
		return value, nil
	}
}

func isVariableName(name string) bool {
	return name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// Lookup returns a variable of e.Environ. Of repeats the last wins, as it does for a child process.
func (e Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e.Environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value, true
		}
	}
	return "", false
}

func (e Env) get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Server returns the server called name, ready to start or connect to: with its variables expanded.
func (c *Config) Server(name string) (MCPServer, error) {
	server, ok := c.MCP[name]
	if !ok {
		return server, fmt.Errorf("no [%s] is configured", keyPath{"mcp", name})
	}
	x := expander{config: c, table: keyPath{"mcp", name}}
	server.Command = x.text(server.Command, "command")
	server.URL = x.text(server.URL, "url")
	server.Args = slices.Clone(server.Args)
	for i, arg := range server.Args {
		server.Args[i] = x.text(arg, "args")
	}
	server.Env = x.values(server.Env, "env")
	server.Headers = x.values(server.Headers, "headers")
	return server, x.err
}

// Provider returns the provider called name with its variables expanded.
func (c *Config) Provider(name string) (Provider, error) {
	provider, ok := c.Providers[name]
	if !ok {
		return provider, fmt.Errorf("no [%s] is configured", keyPath{"providers", name})
	}
	x := expander{config: c, table: keyPath{"providers", name}}
	provider.Type = x.text(provider.Type, "type")
	provider.APIKey = x.text(provider.APIKey, "api_key")
	provider.BaseURL = x.text(provider.BaseURL, "base_url")
	return provider, x.err
}

// An expander expands the strings of one table and keeps the first error.
type expander struct {
	config *Config
	table  keyPath
	err    error
}

func (x *expander) text(text string, key ...string) string {
	expanded, err := Expand(text, x.config.env.Lookup)
	if err != nil && x.err == nil {
		x.err = x.config.errorAt(x.table.with(key...), "can't be expanded: %w", err)
	}
	return expanded
}

func (x *expander) values(table map[string]string, key string) map[string]string {
	expanded := maps.Clone(table)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		expanded[name] = x.text(table[name], key, name)
	}
	return expanded
}
