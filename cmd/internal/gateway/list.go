package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// list answers tools/list. While nothing can be served, the descriptions say why.
func (g *Gateway) list(ctx context.Context, c *client) []mcp.Tool {
	tools := ownTools(g.options.Lazy)
	b, err := g.backend(ctx)
	if err != nil {
		g.watching.Do(func() { g.background.Go(g.awaitRepair) })
		for i := range tools {
			tools[i].Description = unavailable(err)
		}
		return tools
	}
	if g.options.Lazy {
		return tools
	}
	listing := b.Catalog.List(ctx)
	if ctx.Err() != nil {
		return tools
	}
	// A full or damaged log still lists its tools.
	if err := b.Executor.Definitions.Sync(ctx, listing); err != nil && !errors.Is(err, events.ErrRefused) {
		slog.Warn("the catalog was not recorded", "error", err)
	}
	for _, skipped := range listing.Skipped {
		slog.Warn("skipped", "path", skipped.Path, "error", skipped.Error)
	}
	served := b.invocable(ctx, listing.Tools)
	g.watching.Do(func() { g.watch(b, listing.Tools, served) })
	byName := catalog.ByPortableName(served)
	for _, tool := range served {
		if name := catalog.PortableName(tool.Name); byName[name] == tool && c.grant().Check(tool) == nil {
			tools = append(tools, describe(name, tool))
		}
	}
	return tools
}

// invocable leaves out what can't be called. That keeps the unapproved description of a pinned tool from every model.
func (b *backend) invocable(ctx context.Context, definitions []*catalog.Definition) (kept []*catalog.Definition) {
	tools := make([]projections.Tool, len(definitions))
	for i, definition := range definitions {
		tools[i].Definition = definition
	}
	err := b.Queries.MarkUnapproved(ctx, b.Config.ProjectID, tools)
	for _, tool := range tools {
		if b.Executor.Runners[tool.Kind] != nil && !tool.AwaitsApproval && (err == nil || !tool.Pinned) {
			kept = append(kept, tool.Definition)
		}
	}
	return kept
}

// visible is the invocable tools that a grant allows.
func (b *backend) visible(ctx context.Context, grant executor.Grant, tools []*catalog.Definition) []*catalog.Definition {
	return slices.DeleteFunc(b.invocable(ctx, tools), func(tool *catalog.Definition) bool { return grant.Check(tool) != nil })
}

func describe(name string, tool *catalog.Definition) mcp.Tool {
	described := mcp.Tool{Name: name, Description: tool.Description}
	if tool.MCP != nil {
		passMembers(&described, tool.MCP.Members)
	}
	described.Annotations.ReadOnlyHint = new(tool.ReadOnly)
	if tool.Idempotent || described.Annotations.IdempotentHint != nil {
		described.Annotations.IdempotentHint = new(tool.Idempotent)
	}
	described.RawInputSchema, _ = objectSchema(tool.InputSchema)
	// Clients hold results to an output schema, so an observed one is never given. Nor is one that they would refuse.
	if schema, declared := objectSchema(tool.OutputSchema); declared {
		if _, broken := tool.SchemaErrors(); broken == nil {
			described.RawOutputSchema = schema
		}
	}
	return described
}

// passMembers keeps what else a server said of its tool. A member that is missing or malformed says nothing.
func passMembers(tool *mcp.Tool, members map[string]jsontext.Value) {
	_ = json.Unmarshal(members["title"], &tool.Title)
	_ = json.Unmarshal(members["annotations"], &tool.Annotations)
	_ = json.Unmarshal(members["icons"], &tool.Icons)
	tree, _ := jsonvalue.Decode(members["_meta"])
	if fields, ok := tree.(map[string]any); ok {
		tool.Meta = &mcp.Meta{AdditionalFields: fields}
	}
}

// objectSchema returns schema in the form that MCP demands, since clients refuse a whole list for one tool:
// of type object, with objects as its properties. One that has that form is unchanged. declared is set if it had the type.
func objectSchema(schema jsontext.Value) (fit json.RawMessage, declared bool) {
	var members, properties map[string]jsontext.Value
	if jsonvalue.Unmarshal(schema, &members) != nil || members == nil {
		return json.RawMessage(`{"type":"object"}`), false
	}
	declared = string(members["type"]) == `"object"`
	changed := !declared
	members["type"] = jsontext.Value(`"object"`)
	for name, kind := range map[string]jsontext.Kind{"properties": '{', "required": '['} {
		if members[name] != nil && members[name].Kind() != kind {
			delete(members, name)
			changed = true
		}
	}
	_ = jsonvalue.Unmarshal(members["properties"], &properties) // there may be none
	for name, property := range properties {
		if property.Kind() == '{' {
			continue
		}
		if properties[name] = jsontext.Value(`{}`); property.Kind() == 'f' {
			properties[name] = jsontext.Value(`{"not":{}}`)
		}
		changed = true
	}
	if !changed {
		return json.RawMessage(schema), declared
	}
	if properties != nil {
		members["properties"] = jsonvalue.MustMarshal(properties)
	}
	return json.RawMessage(jsonvalue.MustMarshal(members)), declared
}
