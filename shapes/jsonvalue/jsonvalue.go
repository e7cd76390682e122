// Package jsonvalue reads and writes users' JSON without changing it: numbers
// keep their digits and text keeps its characters.
package jsonvalue

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Limits on any input or result.
const (
	MaxBytes = 64 << 20
	MaxDepth = 1000
)

// Errors for values past a limit.
var (
	ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)
	ErrTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
)

// Lenient accepts what real tools print: repeated keys and lone surrogates.
var Lenient = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

var (
	// Stable is for types that hold nothing from [Decode]. It is quicker than [Marshal], which looks out for its numbers.
	Stable = json.JoinOptions(Lenient, json.Deterministic(true))

	exact = json.JoinOptions(Stable, json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, n stdjson.Number) error {
		return enc.WriteValue(jsontext.Value(n))
	})))
)

// Parse checks that text is one JSON value within the limits and returns a
// compact copy. A syntax error names its line and column.
func Parse(text []byte) (jsontext.Value, error) {
	if len(text) > MaxBytes {
		return nil, ErrTooLarge
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	}
	value, err := compact(text)
	if err != nil {
		return nil, err
	}
	if err := validate(text); err != nil {
		return nil, locate(text, err)
	}
	return value, nil
}

// compact copies text without the white space between its tokens. It leaves syntax errors to its caller.
func compact(text []byte) (jsontext.Value, error) {
	value, copied := make([]byte, 0, len(text)), 0
	for i, depth := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = StringEnd(text, i) - 1
		case '{', '[':
			if depth++; depth > MaxDepth {
				return nil, ErrTooDeep
			}
		case '}', ']':
			depth--
		case ' ', '\t', '\r', '\n':
			if copied < i {
				value = append(value, text[copied:i]...)
			}
			copied = i + 1
		}
	}
	return append(value, text[copied:]...), nil
}

// validate formats only what is invalid, to learn why: that takes three times as long.
func validate(text jsontext.Value) (err error) {
	if !text.IsValid(Lenient) {
		_, err = jsontext.AppendFormat(nil, text, Lenient)
	}
	return err
}

// StringEnd returns the offset just past the string that the quote at text[i] opens, or len(text) if it never closes.
func StringEnd(text []byte, i int) int {
	for quote := text[i]; ; {
		n := bytes.IndexByte(text[i+1:], quote)
		if n < 0 {
			return len(text)
		}
		i += 1 + n
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

func locate(text []byte, err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok {
		return err
	}
	cause := syntax.Err
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("unexpected end of text")
	}
	before := text[:min(int(syntax.ByteOffset), len(text))]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %w", bytes.Count(before, []byte("\n"))+1, column, cause)
}

// NewDecoder walks value in place, without copying it.
func NewDecoder(value jsontext.Value) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(value), Lenient)
}

// Decode turns value into maps, slices, strings, bools, nil and [stdjson.Number].
// Of repeated keys, the last wins.
func Decode(value jsontext.Value) (any, error) {
	dec := stdjson.NewDecoder(bytes.NewReader(value))
	dec.UseNumber()
	var tree any
	err := dec.Decode(&tree)
	return tree, err
}

// Marshal encodes v compactly, with map keys sorted. It reverses [Decode].
func Marshal(v any) (jsontext.Value, error) {
	return json.Marshal(v, exact)
}

// MustMarshal is [Marshal] for types that always encode.
func MustMarshal(v any) jsontext.Value {
	value, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return value
}

// Unmarshal decodes value into v as leniently as [Parse] accepted it.
func Unmarshal(value jsontext.Value, v any) error {
	return json.Unmarshal(value, v, Lenient)
}
