package mcpclient

import (
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/shapes/jsonvalue"
)

func (s *Server) blank(name string) *catalog.Definition {
	return &catalog.Definition{
		Name: name, Source: s.name, Kind: catalog.KindMCP,
		Project: s.Settings.Project, Pinned: s.Settings.Pin, GlobalTrust: s.Settings.GlobalTrust,
	}
}

// define returns nil for a tool that the config leaves out.
func (s *Server) define(text jsontext.Value) (*catalog.Definition, error) {
	var members map[string]jsontext.Value
	if jsonvalue.Unmarshal(text, &members) != nil {
		return nil, errors.New("it is not an object")
	}
	take := func(key string) jsontext.Value {
		value := members[key]
		delete(members, key)
		if value.Kind() == 'n' {
			return nil
		}
		return value
	}
	var name string
	if jsonvalue.Unmarshal(take("name"), &name) != nil || name == "" {
		return nil, errors.New("it has no name")
	}
	if included := s.Settings.IncludeTools; included != nil && !slices.Contains(included, name) || slices.Contains(s.Settings.ExcludeTools, name) {
		return nil, nil
	}

	tool := s.blank(s.name + catalog.Separator + name)
	var hints struct {
		ReadOnly   bool `json:"readOnlyHint"`
		Idempotent bool `json:"idempotentHint"`
	}
	// Either may be missing or malformed, and then says nothing.
	_ = jsonvalue.Unmarshal(take("description"), &tool.Description)
	_ = jsonvalue.Unmarshal(members["annotations"], &hints)
	tool.InputSchema, tool.OutputSchema = take("inputSchema"), take("outputSchema")
	tool.MCP = &catalog.MCP{Tool: name, Members: members}

	override := s.Settings.ToolOverrides[name]
	tool.Description, tool.OutputExample = cmp.Or(override.Description, tool.Description), override.OutputExample
	tool.ReadOnly, tool.Idempotent = *cmp.Or(override.ReadOnly, &hints.ReadOnly), *cmp.Or(override.Idempotent, &hints.Idempotent)
	if override.OutputSchema != nil {
		tool.OutputSchema = override.OutputSchema
	}
	return tool, nil
}
