package app

import (
	"context"
	"time"

	"graph/catalog"
	"graph/catalog/config"
	"graph/cmd/internal/host"
	"graph/events"
	"graph/projections"
)

// recordedWait is how long somebody who has pressed Tab is kept waiting for the host.
const recordedWait = time.Second

// KnownTools starts no tool, server or host. So it has the tools of MCP
// servers only as they were last recorded, and only if a local host is up.
func (p *Project) KnownTools(ctx context.Context) []*catalog.Definition {
	tools := p.Catalog.Local().List(ctx).Tools
	if len(p.Servers) == 0 || p.Config.Storage == config.StorageMemory || p.Config.Log.URL != "" {
		return tools
	}
	client, _ := host.ConnectIfUp(host.Dir(p.Config.DataDir))
	if client == nil {
		return tools
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, recordedWait)
	defer cancel()
	queries := projections.NewClient(client.Conn, events.Open(client.Conn, events.Options{}))
	recorded, _ := queries.RecordedTools(ctx, p.Config.ProjectID) // the others are still worth offering
	for _, tool := range recorded {
		if p.Servers[tool.Source] != nil {
			tools = append(tools, tool.Definition)
		}
	}
	return tools
}
