package ui

import (
	"bufio"
	"bytes"
	"fmt"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// JSON prints v with sorted keys and two-space indents.
func (s Stream) JSON(v any) error {
	return s.encode(v, true)
}

// JSONLine prints v on one line.
func (s Stream) JSONLine(v any) error {
	return s.encode(v, false)
}

func (s Stream) encode(v any, pretty bool) error {
	value, isRaw := v.(jsontext.Value)
	if !isRaw {
		var err error
		if value, err = jsonvalue.Marshal(v); err != nil {
			return err
		}
	}
	return jsonvalue.Println(s, value, pretty)
}

// StreamListing prints {"<noun>": […], "count": N} as its items arrive. The noun must sort before "count".
func StreamListing[Item any](s Stream, noun string, items iter.Seq2[Item, error]) error {
	out := bufio.NewWriter(s)
	fmt.Fprintf(out, "{\n  %q: [", noun)
	count, separator, closing := 0, "", "]"
	for item, err := range items {
		if err != nil {
			return err
		}
		text, err := jsonvalue.Pretty(jsonvalue.MustMarshal(item))
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, "%s\n    %s", separator, bytes.ReplaceAll(text, []byte("\n"), []byte("\n    "))); err != nil {
			return err
		}
		count, separator, closing = count+1, ",", "\n  ]"
	}
	fmt.Fprintf(out, "%s,\n  \"count\": %d\n}\n", closing, count)
	return out.Flush()
}

// Event prints a line of progress for a program on stderr.
func (c *Console) Event(v any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.Err.JSONLine(v) // there is nowhere to report a failure to
}
