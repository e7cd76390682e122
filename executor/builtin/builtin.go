// Package builtin holds the tools that ship with graph, in packs, and runs reshape tool files.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/suggest"
	"graph/events"
	"graph/executor"
	"graph/executor/builtin/git"
	"graph/executor/builtin/github"
	"graph/executor/builtin/jq"
	"graph/executor/builtin/pack"
	"graph/executor/builtin/slack"
	"graph/executor/command"
)

const prefix = catalog.SourceBuiltin + catalog.Separator

// Packs is the source of the built-in tools, and their runner.
type Packs struct {
	packs []toolPack
}

type toolPack struct {
	name string
	on   bool
	// stem starts the name of each tool, so that a lookup builds no others. A pack with two stems has two entries.
	stem string
	// tools are built on first use, so a pack that is off costs nothing.
	tools func() []tool
}

type tool struct {
	definition *catalog.Definition
	run        pack.Func
}

// New switches on the named packs, beside those that are always on. Their tools start programs through programs.
func New(names []string, programs command.Runner) (*Packs, error) {
	p := &Packs{packs: []toolPack{
		{name: "data", on: true, tools: lazily(func() []pack.Tool { return []pack.Tool{reshapeTool(), jq.Tool()} })},
		{name: "llm", on: true, stem: "infer", tools: sync.OnceValue(llmPack)},
		{name: "github", stem: "git_", tools: lazily(func() []pack.Tool { return git.Tools(programs) })},
		{name: "github", stem: "gh_", tools: lazily(func() []pack.Tool { return github.Tools(programs) })},
		{name: "slack", stem: "slack_", tools: lazily(func() []pack.Tool { return slack.Tools(programs.Getenv) })},
	}}
	var known []string
	for i, each := range p.packs {
		known, p.packs[i].on = append(known, each.name), each.on || slices.Contains(names, each.name)
	}
	known = slices.Compact(known)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("[tools] packs: unknown pack %q (the packs are %s)%s", name, strings.Join(known, ", "), suggest.Hint(name, known))
		}
	}
	return p, nil
}

func lazily(build func() []pack.Tool) func() []tool {
	return sync.OnceValue(func() (tools []tool) {
		for _, t := range build() {
			definition := &catalog.Definition{
				Name: prefix + t.Name, Source: catalog.SourceBuiltin, Kind: catalog.KindBuiltin, Description: t.Description,
				InputSchema: jsontext.Value(t.Input.JSON()), ReadOnly: t.ReadOnly, CallerShaped: t.Output == pack.Any,
			}
			if !definition.CallerShaped {
				definition.OutputSchema = jsontext.Value(t.Output.JSON())
			}
			tools = append(tools, tool{definition, t.Run})
		}
		return tools
	})
}

// Name implements [catalog.Source].
func (*Packs) Name() string { return catalog.SourceBuiltin }

// List implements [catalog.Source].
func (p *Packs) List(context.Context) (listing catalog.Listing, _ error) {
	for _, each := range p.packs {
		if each.on {
			for _, t := range each.tools() {
				listing.Tools = append(listing.Tools, t.definition)
			}
		}
	}
	return listing, nil
}

// Lookup implements [catalog.Source]. For a tool of a pack that is off, the error says how to switch it on.
func (p *Packs) Lookup(_ context.Context, name string) (*catalog.Definition, error) {
	t, err := p.find(name)
	return t.definition, err
}

func (p *Packs) find(name string) (tool, error) {
	for _, each := range p.packs {
		if !strings.HasPrefix(name, prefix+each.stem) {
			continue
		}
		for _, t := range each.tools() {
			if t.definition.Name == name && !each.on {
				return tool{}, fmt.Errorf("%s is in a pack that is off; add %q to `packs` under [tools] in .graph/config.toml", name, each.name)
			}
			if t.definition.Name == name {
				return t, nil
			}
		}
	}
	return tool{}, fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
}

// Run implements [executor.Runner].
func (p *Packs) Run(ctx context.Context, definition *catalog.Definition, call executor.Call, _ executor.Invoker) executor.Result {
	t, err := p.find(definition.Name)
	if err != nil {
		return executor.Failed(err)
	}
	value, err := t.run(ctx, call.Input)
	if err != nil && ctx.Err() != nil {
		return executor.Cancelled(ctx)
	}
	result := resultOf(value, err)
	if errors.Is(err, pack.ErrInDoubt) {
		result.Status = events.StatusUnknown
	}
	return result
}

func resultOf(value jsontext.Value, err error) executor.Result {
	if err != nil {
		return executor.Failed(err)
	}
	return executor.OK(value)
}
