package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"graph/catalog/suggest"
)

// Separator stands between the name of a source and that of its tool.
const Separator = "__"

// The sources that graph itself provides.
const (
	SourceUser    = "user"
	SourceBuiltin = "builtin"
	SourcePlan    = "plan"
	// A source whose name is in parentheses has tools with bare names.
	SourceControl = "(control)"
	SourceCore    = "(core)"
)

// ErrUnknownTool means that no source has a tool of that name.
var ErrUnknownTool = errors.New("unknown tool")

// A Costly source is one that may have to start or reach a server to list its
// tools. It is never listed just to find a hint for a name with another prefix.
type Costly interface {
	Source
	CostlyToList() bool
}

// A Dependent source defines its tools in terms of other tools. It sees those
// of the catalog that it is in, so a catalog without servers never starts one.
type Dependent interface {
	Source
	Within(*Catalog) Source
}

// A Catalog joins sources into one namespace.
type Catalog struct {
	sources []Source
}

// New returns a catalog that lists the sources in the order given.
func New(sources ...Source) *Catalog {
	c := &Catalog{sources: slices.Clone(sources)}
	for i, source := range sources {
		if dependent, ok := source.(Dependent); ok {
			c.sources[i] = dependent.Within(c)
		}
	}
	return c
}

// Sources names the catalog's sources.
func (c *Catalog) Sources() []string {
	names := make([]string, len(c.sources))
	for i, source := range c.sources {
		names[i] = source.Name()
	}
	return names
}

// Local returns the catalog without the sources that may have to start or reach a server.
func (c *Catalog) Local() *Catalog {
	return New(slices.DeleteFunc(slices.Clone(c.sources), isCostly)...)
}

// IsCostly reports whether looking up name may start or reach a server.
func (c *Catalog) IsCostly(name string) bool {
	return isCostly(c.sourceOf(name))
}

func isCostly(source Source) bool {
	costly, ok := source.(Costly)
	return ok && costly.CostlyToList()
}

// Only returns a catalog of the named source alone. It is empty if there is no such source.
func (c *Catalog) Only(source string) *Catalog {
	return New(slices.DeleteFunc(slices.Clone(c.sources), func(s Source) bool { return s.Name() != source })...)
}

// With returns the catalog with replacement in place of the source of its name.
func (c *Catalog) With(replacement Source) *Catalog {
	sources := slices.Clone(c.sources)
	sources[slices.Index(c.Sources(), replacement.Name())] = replacement
	return New(sources...)
}

// Lookup asks only the source that the name's prefix names. For an unknown
// name the error is [ErrUnknownTool], and suggests the nearest names.
func (c *Catalog) Lookup(ctx context.Context, name string) (*Definition, error) {
	source := c.sourceOf(name)
	if source == nil {
		return c.lookupBare(ctx, name)
	}
	tool, err := source.Lookup(ctx, name)
	if errors.Is(err, ErrUnknownTool) {
		bare := strings.TrimPrefix(name, source.Name()+Separator)
		listing := New(source).List(ctx)
		near := nearest(bare, listing.Tools)
		if len(near) == 0 && len(listing.Skipped) > 0 { // a file can be too broken to say whose it is
			return nil, fmt.Errorf("%w; %s has a problem, which graph tool list shows", unknown(name, nil), listing.Skipped[0].Path)
		}
		return nil, unknown(name, near)
	}
	return tool, err
}

// IsReadOnly reports whether there is such a tool, and it only reads. It looks for
// no near names, so a source may ask it while it is being listed.
func (c *Catalog) IsReadOnly(ctx context.Context, name string) bool {
	source := c.sourceOf(name)
	if source == nil {
		return false
	}
	tool, err := source.Lookup(ctx, name)
	return err == nil && tool.ReadOnly
}

func (c *Catalog) lookupBare(ctx context.Context, name string) (*Definition, error) {
	for _, source := range c.sources {
		if !strings.HasPrefix(source.Name(), "(") {
			continue
		}
		if tool, err := source.Lookup(ctx, name); !errors.Is(err, ErrUnknownTool) {
			return tool, err
		}
	}
	return nil, unknown(name, c.nearAnywhere(ctx, name))
}

func (c *Catalog) sourceOf(name string) Source {
	prefix, _, prefixed := strings.Cut(name, Separator)
	if i := slices.IndexFunc(c.sources, func(s Source) bool { return s.Name() == prefix }); prefixed && i >= 0 {
		return c.sources[i]
	}
	return nil
}

func (c *Catalog) nearAnywhere(ctx context.Context, name string) []string {
	if meant := c.respelled(name); meant != "" {
		return []string{meant}
	}
	local := c.Local()
	tools := local.List(ctx).Tools
	prefix, bare, prefixed := strings.Cut(name, Separator)
	if !prefixed {
		if near := nearest(name, tools); len(near) > 0 {
			return near
		}
		var names []string
		for _, tool := range tools {
			names = append(names, tool.Name)
		}
		return suggest.Nearest(name, names)
	}
	near := nearest(bare, tools)
	for _, meant := range suggest.Nearest(prefix, c.Sources()) {
		if !slices.Contains(local.Sources(), meant) {
			near = append(near, meant+Separator+bare)
		}
	}
	return near
}

// respelled reads a server's tool as other clients write it: notes.add, notes_add or mcp__notes__add.
func (c *Catalog) respelled(name string) string {
	name = strings.TrimPrefix(name, "mcp"+Separator)
	for _, source := range c.sources {
		rest, ok := strings.CutPrefix(name, source.Name())
		if bare := strings.TrimLeft(rest, "_./:"); ok && isCostly(source) && bare != rest && bare != "" {
			return source.Name() + Separator + bare
		}
	}
	return ""
}

// nearest compares names without their prefixes, which would make all short names look alike.
func nearest(bare string, tools []*Definition) []string {
	full := map[string][]string{}
	var known, near []string
	for _, tool := range tools {
		_, name, prefixed := strings.Cut(tool.Name, Separator)
		if !prefixed {
			name = tool.Name
		}
		known, full[name] = append(known, name), append(full[name], tool.Name)
	}
	for _, name := range suggest.Nearest(bare, known) {
		near = append(near, full[name]...)
	}
	return near
}

func unknown(name string, near []string) error {
	if len(near) == 0 {
		return fmt.Errorf("%w %s", ErrUnknownTool, name)
	}
	return fmt.Errorf("%w %s; did you mean %s?", ErrUnknownTool, name, strings.Join(near, " or "))
}

// List asks all sources at once. Tools come in the order of their sources, then
// by name. A source that fails is reported as skipped and costs only its own tools.
func (c *Catalog) List(ctx context.Context) Listing {
	listings := make([]Listing, len(c.sources))
	var wg sync.WaitGroup
	for i, source := range c.sources {
		wg.Go(func() {
			listing, err := source.List(ctx)
			if err != nil {
				listing = Listing{Skipped: []Skipped{{Path: source.Name(), Error: err.Error()}}}
			}
			listings[i] = listing
		})
	}
	wg.Wait()

	var all Listing
	for i, listing := range listings {
		start := len(all.Tools)
		all.Tools = append(all.Tools, listing.Tools...)
		slices.SortFunc(all.Tools[start:], func(a, b *Definition) int { return cmp.Compare(a.Name, b.Name) })
		for _, skipped := range listing.Skipped {
			skipped.Source = c.sources[i].Name()
			all.Skipped = append(all.Skipped, skipped)
		}
	}
	return all
}

// Static returns a source with a fixed set of tools, whose names carry its prefix.
func Static(name string, tools ...*Definition) Source {
	return static{name: name, tools: tools}
}

type static struct {
	name  string
	tools []*Definition
}

func (s static) Name() string { return s.name }

func (s static) List(context.Context) (Listing, error) {
	return Listing{Tools: slices.Clone(s.tools)}, nil
}

func (s static) Lookup(_ context.Context, name string) (*Definition, error) {
	for _, tool := range s.tools {
		if tool.Name == name {
			return tool, nil
		}
	}
	return nil, unknown(name, nil)
}
