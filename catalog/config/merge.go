package config

import (
	"maps"
	"slices"
)

// merge lays upper over lower: tables key by key, all else whole. It shares no table with upper.
func merge(lower, upper table) {
	for key, value := range upper {
		sub, isTable := value.(table)
		if !isTable {
			lower[key] = value
			continue
		}
		if subtable(lower, key) == nil {
			lower[key] = table{}
		}
		merge(subtable(lower, key), sub)
	}
}

// withdrawInherited removes from lower what must not outlive a change in upper.
// Above all, credentials never follow a server or a provider to another address.
func withdrawInherited(lower, upper table) {
	withdraw := func(section, changed string, keys ...string) {
		for name := range subtable(upper, section) {
			inherited := subtable(lower, section, name)
			if value, set := subtable(upper, section, name)[changed]; set && value != inherited[changed] {
				for _, key := range keys {
					delete(inherited, key)
				}
			}
		}
	}
	withdraw("mcp", "url", "headers", "command", "args", "env")
	withdraw("mcp", "command", "headers", "url")
	withdraw("providers", "base_url", "api_key")
	withdraw("providers", "type", "api_key")
}

func fillDefaults(values table) {
	fill := func(t, defaults table) {
		for key, value := range defaults {
			if t[key] == nil {
				t[key] = value
			}
		}
	}
	for name := range subtable(values, "mcp") {
		fill(subtable(values, "mcp", name), table{"timeout_secs": int64(600), "keep_warm": true})
	}
	for model := range subtable(values, "pricing") {
		price := subtable(values, "pricing", model)
		input, _ := price["input"].(float64)
		if whole, ok := price["input"].(int64); ok {
			input = float64(whole)
		}
		fill(price, table{"cache_write": input * 1.25, "cache_read": input / 10})
	}
}

// finishServers checks what only the merged layers can tell, and marks the project's servers.
func (c *Config) finishServers() error {
	for _, name := range slices.Sorted(maps.Keys(c.MCP)) {
		server, path := c.MCP[name], keyPath{"mcp", name}
		if (server.Command == "") == (server.URL == "") {
			return c.errorAt(path, "needs either command or url, and not both")
		}
		if slices.ContainsFunc([]string{"command", "args", "env", "url", "headers"}, func(key string) bool {
			return c.setByProject(path.with(key))
		}) {
			server.Project = c.ProjectID
		} else {
			server.GlobalTrust = !c.setByProject(path.with("pin"))
		}
		c.MCP[name] = server
	}
	return nil
}

// origin returns the last layer that sets path, or nil.
func (c *Config) origin(path keyPath) *layer {
	for _, l := range slices.Backward(c.layers) {
		if path.in(l.values) != nil {
			return l
		}
	}
	return nil
}

func (c *Config) setByProject(path keyPath) bool {
	l := c.origin(path)
	return l != nil && l.Project
}

// errorAt words a finding about a key that some layer sets.
func (c *Config) errorAt(path keyPath, format string, args ...any) error {
	return c.origin(path).errorAt(path, format, args...)
}
