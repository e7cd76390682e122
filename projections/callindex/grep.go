package callindex

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// maxNesting bounds how deep JSON inside strings is read.
const maxNesting = 4

// A Grep finds text in JSON as a person reads it.
type Grep struct {
	text []byte
	// compact is the text less the space that is printed after a key, and is not stored.
	compact []byte
	// spansValues is set if the text may be a stretch of JSON rather than of one value.
	spansValues bool
	// shortEscape is set if the text has a character that an escape other than \u can stand for.
	shortEscape bool
}

// NewGrep looks for text exactly as it is spelled.
func NewGrep(text string) *Grep {
	return &Grep{
		text:        []byte(text),
		compact:     []byte(strings.ReplaceAll(text, `": `, `":`)),
		spansValues: strings.ContainsAny(text, `"\,[]{}`),
		shortEscape: strings.ContainsAny(text, `"\/`) || strings.ContainsFunc(text, unicode.IsControl),
	}
}

// In reports whether value holds the text.
func (g *Grep) In(value jsontext.Value) bool {
	return g.in(value, maxNesting)
}

func (g *Grep) in(value jsontext.Value, nesting int) bool {
	spelled := bytes.Contains(value, g.text) || len(g.compact) < len(g.text) && bytes.Contains(value, g.compact)
	switch {
	case bytes.IndexByte(value, '\\') < 0, spelled && g.spansValues:
		return spelled
	case !spelled && !g.shortEscape && !bytes.Contains(value, []byte(`\u`)):
		return false
	}
	// An escape may hide the text, or lend it a letter: "\nice" doesn't hold "nice".
	decoder := jsonvalue.NewDecoder(value)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		read := jsontext.Value(token.String())
		if bytes.Contains(read, g.text) {
			return true
		}
		if kind := read.Kind(); token.Kind() == '"' && (kind == '{' || kind == '[') && nesting > 0 && g.in(read, nesting-1) {
			return true
		}
	}
}
