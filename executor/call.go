// Package executor holds the one path by which any tool is called.
package executor

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"
)

// A Call asks for one run of a tool.
type Call struct {
	Tool  string
	Input jsontext.Value // a JSON object
}

// An Invoker makes calls.
type Invoker interface {
	Invoke(ctx context.Context, call Call) (Result, error)
}
