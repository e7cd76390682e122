package builtin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"graph/shapes/jsonvalue"
)

const (
	maxQueryBytes = 64 << 10
	maxValues     = 5_000_000
	maxErrorRunes = 2000
)

func runJQ(ctx context.Context, input jsontext.Value) (jsontext.Value, error) {
	decoded, err := jsonvalue.Decode(input)
	if err != nil {
		return nil, fmt.Errorf("read input: %w", err)
	}
	args, _ := decoded.(map[string]any)
	query, _ := args["query"].(string)
	code, err := compileJQ(query)
	if err != nil {
		return nil, fmt.Errorf("invalid jq query: %w", err)
	}
	limit := 10*time.Second + time.Duration(len(input)>>20)*time.Second
	value, err := supervise(ctx, limit, func(ctx context.Context) (jsontext.Value, error) {
		return collect(code.RunWithContext(ctx, args["data"]))
	})
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	return value, nil
}

// compileJQ gives the query no loader of modules, variables or further inputs, so it can reach none.
func compileJQ(text string) (*gojq.Code, error) {
	if len(text) > maxQueryBytes {
		return nil, fmt.Errorf("longer than the limit of %d KiB", maxQueryBytes>>10)
	}
	query, err := gojq.Parse(text)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		return nil, fmt.Errorf("%w at byte %d", err, syntax.Offset)
	}
	if err != nil {
		return nil, err
	}
	return compileGuarded(query)
}

// collect returns null for no value, the value for one, and an array for several.
func collect(values gojq.Iter) (jsontext.Value, error) {
	out := []byte{'['}
	count := 0
	for value, ok := values.Next(); ok; value, ok = values.Next() {
		if err, failed := value.(error); failed {
			if halt, ok := errors.AsType[*gojq.HaltError](err); ok && halt.Value() == nil && halt.ExitCode() == 0 {
				break
			}
			return nil, queryError(err)
		}
		if count++; count > maxValues {
			return nil, fmt.Errorf("the query gives more than the limit of %d values", maxValues)
		}
		if _, err := fit(value, jsonvalue.MaxBytes-len(out), 0); err != nil {
			return nil, fmt.Errorf("the result is %w", err)
		}
		text, err := gojq.Marshal(value)
		if err != nil {
			return nil, err
		}
		out = append(append(out, text...), ',')
	}
	switch count {
	case 0:
		return jsontext.Value("null"), nil
	case 1:
		out = out[1 : len(out)-1]
	default:
		out[len(out)-1] = ']'
	}
	result, err := jsonvalue.Parse(out)
	if err != nil {
		return nil, fmt.Errorf("the result is %w", err)
	}
	return result, nil
}

// queryError keeps an error short: a query can raise any value as one.
func queryError(err error) error {
	if raised, ok := errors.AsType[gojq.ValueError](err); ok {
		if _, err := fit(raised.Value(), jsonvalue.MaxBytes, 0); err != nil {
			return fmt.Errorf("the query raised an error that is %w", err)
		}
	}
	return fmt.Errorf("%.*s", maxErrorRunes, err.Error())
}
