package jsonvalue

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Pretty is the form in which graph prints JSON: sorted keys, two-space
// indents, no HTML escaping and no raw control characters.
func Pretty(value jsontext.Value) ([]byte, error) {
	return format(value, jsontext.WithIndent("  "))
}

// Sorted is [Pretty] on one line. Values that differ only in spacing, key order
// or escapes give the same bytes.
func Sorted(value jsontext.Value) (jsontext.Value, error) {
	return format(value, jsontext.Multiline(false))
}

func format(value jsontext.Value, layout jsontext.Options) ([]byte, error) {
	layout = json.JoinOptions(layout, jsontext.ReorderRawObjects(true))
	text, err := jsontext.AppendFormat(nil, value, layout)
	if err != nil {
		// A lone surrogate can be written only as the escape that it came as.
		text, err = jsontext.AppendFormat(nil, value, layout, jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	}
	if errors.Is(err, jsontext.ErrDuplicateName) {
		// Sorting could swap repeated keys, and readers take the last one.
		tree, err := Decode(value)
		if err != nil {
			return nil, err
		}
		return format(MustMarshal(tree), layout)
	}
	if err != nil {
		return nil, err
	}
	return escapeControls(text), nil
}

// escapeControls escapes DEL and the C1 controls, which JSON allows raw and terminals obey.
func escapeControls(text []byte) []byte {
	if bytes.IndexByte(text, 0x7f) < 0 && bytes.IndexByte(text, 0xc2) < 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == 0x7f:
			out = append(out, `\u007f`...)
		case text[i] == 0xc2 && i+1 < len(text) && text[i+1] >= 0x80 && text[i+1] <= 0x9f:
			i++
			out = fmt.Appendf(out, `\u%04x`, text[i])
		default:
			out = append(out, text[i])
		}
	}
	return out
}
