package builtin

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/template"
	"graph/executor"
	"graph/executor/builtin/pack"
	"graph/shapes/jsonvalue"
)

func reshapeTool() pack.Tool {
	return pack.Tool{
		Name: "reshape",
		Description: "Return `shape` exactly as given. In a plan, templates in a step's input are filled in first, " +
			"so this picks, renames and combines fields of earlier results.",
		Input:    pack.Object(pack.Required("shape", pack.Any, "The JSON value to return")),
		ReadOnly: true,
		Run:      callerShape,
	}
}

// ReshapeRunner runs tool files of kind reshape.
type ReshapeRunner struct{}

// Run implements [executor.Runner].
func (ReshapeRunner) Run(ctx context.Context, tool *catalog.Definition, call executor.Call, _ executor.Invoker) executor.Result {
	if tool.Reshape.CallerShape {
		return resultOf(callerShape(ctx, call.Input))
	}
	return resultOf(renderShape(tool.Reshape.Shape, call.Input))
}

func renderShape(shape, input jsontext.Value) (jsontext.Value, error) {
	tree, err := template.ParseTree(shape)
	if err != nil {
		return nil, fmt.Errorf("shape: %w", err)
	}
	return tree.Render(template.Roots{"input": template.Lazy(input)})
}

// callerShape returns the input's shape unrendered: it may hold data that only looks like a template.
func callerShape(_ context.Context, input jsontext.Value) (jsontext.Value, error) {
	var args struct {
		Shape jsontext.Value `json:"shape"`
	}
	if err := jsonvalue.Unmarshal(input, &args); err != nil {
		return nil, fmt.Errorf("read input: %w", err)
	}
	if args.Shape == nil {
		return nil, errors.New(`the input has no "shape" to return`)
	}
	return jsonvalue.Parse(args.Shape)
}
