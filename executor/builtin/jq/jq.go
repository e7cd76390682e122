// Package jq holds the jq tool.
//
// gojq has no limits of its own, and can be stopped only between two steps, one of which may take
// any time or memory. So only a query that is sure to take small steps runs in this process, and
// only for a moment. Any other runs in a child process, which can be killed.
package jq

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"graph/executor/builtin/pack"
	"graph/shapes/jsonvalue"
)

const maxQueryBytes = 64 << 10

// Tool is builtin__jq. The program that runs it must answer to [ChildCommand].
func Tool() pack.Tool {
	return pack.Tool{
		Name: "jq",
		Description: "Filter, sort, group or compute over JSON with a jq query. Returns the query's one value, " +
			"an array if it gives several, or null if it gives none; wrap the query in [ ] to always get an array.",
		Input: pack.Closed(
			pack.Required("data", pack.Any, "The JSON value that the query reads as ."),
			pack.Required("query", pack.NonEmpty, "A jq query, such as map(select(.open)) | length. It can't read files or the environment")),
		ReadOnly: true,
		Run:      run,
	}
}

func run(ctx context.Context, input jsontext.Value) (jsontext.Value, error) {
	value, err := runQuick(ctx, input)
	if errors.Is(err, errNotQuick) {
		return runInChild(ctx, input, timeLimit(input))
	}
	return value, err
}

type job struct {
	text  string
	query *gojq.Query
	data  any
}

func parse(input jsontext.Value) (job, error) {
	decoded, err := jsonvalue.Decode(input)
	if err != nil {
		return job{}, fmt.Errorf("read input: %w", err)
	}
	args, _ := decoded.(map[string]any)
	j := job{data: args["data"]}
	if j.text, _ = args["query"].(string); len(j.text) > maxQueryBytes {
		return j, fmt.Errorf("invalid jq query: longer than the limit of %d KiB", maxQueryBytes>>10)
	}
	j.query, err = gojq.Parse(j.text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		err = fmt.Errorf("%w at byte %d", err, syntax.Offset)
	}
	if err != nil {
		return j, fmt.Errorf("invalid jq query: %w", err)
	}
	return j, nil
}

// evaluate gives the query no loader of modules, variables or further inputs, so it can reach none.
func (j job) evaluate(ctx context.Context, options ...gojq.CompilerOption) (value jsontext.Value, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("jq: internal error: %v", cause)
		}
	}()
	code, err := gojq.Compile(j.query, options...)
	if err != nil {
		return nil, fmt.Errorf("invalid jq query: %w", err)
	}
	if value, err = collect(code.RunWithContext(ctx, j.data)); err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	return value, nil
}
