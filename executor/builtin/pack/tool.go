// Package pack holds what built-in tools are written with.
package pack

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// ErrInDoubt marks a failure after which a post may or may not have been made.
var ErrInDoubt = errors.New("it may have been posted, and was not sent again")

// A Func runs a tool on input that has passed its schema, with the defaults filled in.
type Func func(ctx context.Context, input jsontext.Value) (jsontext.Value, error)

// A Tool is one entry of a pack.
type Tool struct {
	Name        string // without its prefix
	Description string
	Input       Schema
	// Output is empty where the caller picks the result's shape.
	Output   Schema
	ReadOnly bool
	Run      Func
}

// Typed makes a Func of a function on Go types.
func Typed[In, Out any](run func(context.Context, In) (Out, error)) Func {
	return func(ctx context.Context, input jsontext.Value) (jsontext.Value, error) {
		var in In
		if err := ReadInput(input, &in); err != nil {
			return nil, err
		}
		out, err := run(ctx, in)
		if err != nil {
			return nil, err
		}
		value, err := jsonvalue.Marshal(out)
		if err == nil {
			value, err = jsonvalue.Parse(value)
		}
		if err != nil {
			return nil, fmt.Errorf("the result is %w", err)
		}
		return value, nil
	}
}

// ReadInput decodes input that has passed its schema, to which 5.0 and 1e30 are integers too.
func ReadInput(input jsontext.Value, into any) error {
	integers := json.UnmarshalFromFunc(func(dec *jsontext.Decoder, n *int) error {
		if dec.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		token, err := dec.ReadToken()
		if err == nil {
			nearest, _ := token.Int() // it complains of just those
			*n = int(nearest)
		}
		return err
	})
	if err := json.Unmarshal(input, into, jsonvalue.Lenient, json.WithUnmarshalers(integers)); err != nil {
		return fmt.Errorf("read input: %w", err)
	}
	return nil
}

// Text is the result {"text": …}.
type Text struct {
	Text string `json:"text"`
}
