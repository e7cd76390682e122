package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"graph/catalog"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// readLines reads the inputs of a batch, a JSON object to a line, from a file or "-". pairs are set on each.
func readLines(ctx context.Context, path string, stdin io.Reader, pairs []string, schema jsontext.Value) ([]executor.Input, error) {
	var inputs []executor.Input
	_, err := interruptibly(ctx, func() (_ []byte, err error) {
		if path == "-" {
			inputs, err = scanLines(stdin, pairs, schema)
			return nil, err
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		inputs, err = scanLines(file, pairs, schema)
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return inputs, nil
}

func scanLines(from io.Reader, pairs []string, schema jsontext.Value) (inputs []executor.Input, err error) {
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, jsonvalue.MaxBytes+len("\r\n"))
	lines.Split(splitLines)
	number := 1
	for ; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		value, err := parseLine(lines.Bytes())
		if err == nil && len(pairs) > 0 {
			value, err = catalog.BuildInput(value, pairs, schema)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		inputs = append(inputs, executor.Input{Value: value, Line: number})
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: %w", number, jsonvalue.ErrTooLarge)
	case lines.Err() == nil && len(inputs) == 0:
		return nil, errors.New("it has no inputs")
	}
	return inputs, lines.Err()
}

// splitLines is [bufio.ScanLines] for which a lone CR ends a line too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func parseLine(line []byte) (jsontext.Value, error) {
	const form = "each line must be one whole JSON object; jq -c '.[]' makes such lines of an array"
	if !utf8.Valid(line) {
		return nil, errors.New("it is not UTF-8; save the file as UTF-8")
	}
	value, err := jsonvalue.Parse(line)
	switch {
	case errors.Is(err, jsonvalue.ErrTooLarge) || errors.Is(err, jsonvalue.ErrTooDeep):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%s (%s)", strings.Replace(err.Error(), "line 1, ", "", 1), form)
	case value.Kind() != '{':
		return nil, errors.New(form)
	}
	return value, nil
}
