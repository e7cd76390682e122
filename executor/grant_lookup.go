package executor

import (
	"context"
	"errors"
	"fmt"

	"graph/catalog"
)

// Lookup is [catalog.Catalog.Lookup] with errors that say nothing of the tools that the
// grant rules out: no near names, and nothing of a broken file or server. It checks no tool that it finds.
func (g Grant) Lookup(ctx context.Context, tools *catalog.Catalog, name string) (*catalog.Definition, error) {
	tool, err := tools.Lookup(ctx, name)
	if err == nil || len(g) == 0 {
		return tool, err
	}
	if refused := g.Check(&catalog.Definition{Name: name, ReadOnly: true}); refused != nil {
		return nil, refused
	}
	if errors.Is(err, catalog.ErrUnknownTool) {
		err = fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
	}
	return nil, err
}
