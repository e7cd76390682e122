package jq

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"graph/shapes/jsonvalue"
)

const (
	maxValues     = 5_000_000
	maxErrorRunes = 1500
)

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

// fit takes the least size of value as JSON from room. It stops at the limit:
// values share parts, so one that is small in memory can be endless as text.
func fit(value any, room, depth int) (left int, err error) {
	switch v := value.(type) {
	case string:
		room -= len(v) + len(`""`)
	case json.Number:
		room -= len(v)
	case []any:
		room -= 1 + len(v)
		depth++
		for i := 0; i < len(v) && err == nil && depth <= jsonvalue.MaxDepth; i++ {
			room, err = fit(v[i], room, depth)
		}
	case map[string]any:
		room--
		depth++
		for key, item := range v {
			if err != nil || depth > jsonvalue.MaxDepth {
				break
			}
			room, err = fit(item, room-len(key)-len(`"":,`), depth)
		}
	default:
		room--
	}
	switch {
	case depth > jsonvalue.MaxDepth:
		return 0, jsonvalue.ErrTooDeep
	case room < 0:
		return 0, jsonvalue.ErrTooLarge
	default:
		return room, err
	}
}
