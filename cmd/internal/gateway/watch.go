package gateway

import (
	"log/slog"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog"
)

const (
	watchInterval = time.Second
	// askInterval is how often a server is asked for its list when it has announced no change, or is down.
	askInterval = 15 * time.Second
)

// pause reports whether the gateway is still open after one interval.
func (g *Gateway) pause() bool {
	select {
	case <-time.After(watchInterval):
		return true
	case <-g.life.Done():
		return false
	}
}

func (g *Gateway) announceChange() {
	g.server.SendNotificationToAllClients(mcp.MethodNotificationToolsListChanged, nil)
}

// awaitRepair tells clients once a broken config has been mended.
func (g *Gateway) awaitRepair() {
	for g.pause() {
		if b, err := g.backend(g.life); err == nil {
			g.announceChange()
			if !g.options.Lazy {
				listed := b.Catalog.List(g.life).Tools
				g.watch(b, listed, b.invocable(g.life, listed))
			}
			return
		}
	}
}

// watch follows each source by itself, so that a slow server holds up no other.
func (g *Gateway) watch(b *backend, listed, served []*catalog.Definition) {
	for _, source := range b.Catalog.Sources() {
		own := func(tools []*catalog.Definition) []*catalog.Definition {
			return slices.DeleteFunc(slices.Clone(tools), func(tool *catalog.Definition) bool { return tool.Source != source })
		}
		g.background.Go(func() { g.watchSource(b, source, own(listed), own(served)) })
	}
}

func (g *Gateway) watchSource(b *backend, source string, listed, served []*catalog.Definition) {
	server := b.Servers[source]
	for listedAt := time.Now(); g.pause(); {
		changed := false
		if server == nil || time.Since(listedAt) >= askInterval || server.HasNewsSince(listedAt) {
			listing := b.Catalog.Only(source).List(g.life)
			changed = !sameTools(listed, listing.Tools)
			if listed, listedAt = listing.Tools, time.Now(); changed {
				if err := b.Executor.Definitions.SyncSource(g.life, source, listing); err != nil {
					slog.Info("a change of the catalog was not recorded", "error", err)
				}
			}
		}
		if !changed && len(served) == len(listed) { // otherwise an approval may have come
			continue
		}
		if now := b.invocable(g.life, listed); !sameTools(served, now) {
			served = now
			g.announceChange()
		}
	}
}

func sameTools(a, b []*catalog.Definition) bool {
	return slices.EqualFunc(a, b, func(a, b *catalog.Definition) bool { return a.Digest() == b.Digest() })
}
