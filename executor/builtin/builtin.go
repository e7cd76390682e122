// Package builtin holds the tools that ship with graph, in packs, and runs reshape tool files.
package builtin

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/executor"
)

const source = "builtin"

// A tool is one entry of a pack.
type tool struct {
	name         string // without its prefix
	description  string
	inputSchema  string // compact JSON
	readOnly     bool
	callerShaped bool
	run          func(ctx context.Context, input jsontext.Value) (jsontext.Value, error)
}

func (t tool) fullName() string { return source + "__" + t.name }

// allTools joins the packs.
func allTools() []tool { return dataPack() }

// Tools returns the definitions of the built-in tools.
func Tools() []*catalog.Definition {
	var definitions []*catalog.Definition
	for _, t := range allTools() {
		definitions = append(definitions, &catalog.Definition{
			Name:         t.fullName(),
			Source:       source,
			Kind:         catalog.KindBuiltin,
			Description:  t.description,
			InputSchema:  jsontext.Value(t.inputSchema),
			ReadOnly:     t.readOnly,
			CallerShaped: t.callerShaped,
		})
	}
	return definitions
}

// Runner runs the tools that [Tools] defines.
type Runner struct{}

// Run implements [executor.Runner].
func (Runner) Run(ctx context.Context, definition *catalog.Definition, call executor.Call, _ executor.Invoker) executor.Result {
	for _, t := range allTools() {
		if t.fullName() != definition.Name {
			continue
		}
		value, err := t.run(ctx, call.Input)
		if err != nil && ctx.Err() != nil {
			return executor.Cancelled(ctx)
		}
		return resultOf(value, err)
	}
	return executor.Failed(fmt.Errorf("%s is not built into this version of graph", definition.Name))
}

func resultOf(value jsontext.Value, err error) executor.Result {
	if err != nil {
		return executor.Failed(err)
	}
	return executor.OK(value)
}
