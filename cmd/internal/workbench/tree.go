package workbench

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// One piece of a value is small enough for a browser to lay out at once, however large the value is.
const (
	nodesPerPiece   = 500
	membersPerPiece = 100
	firstTextBytes  = 2 << 10
	nextTextBytes   = 64 << 10
	maxKeyBytes     = 256
	// A container starts open if it is this small and no deeper than this.
	openBytes, openDepth = 32 << 10, 6
)

var errNoValue = errors.New("there is no value at that place")

// A node is a JSON value as it is shown. Its text is never read as a number.
type node struct {
	Key    string
	HasKey bool
	// Kind is object, array, string, number or literal.
	Kind     string
	Text     string
	Image    string
	Redacted bool
	Size     int
	Open     bool
	Members  []node
	// More is where the next members or the next text come from; Left counts them, or its bytes.
	More string
	Left int
}

// IsContainer is false for an empty one, which is shown as its text.
func (n node) IsContainer() bool { return n.Kind == "object" || n.Kind == "array" }

// A place is where a value stands in its document.
type place struct {
	offset, depth int
	path          string
}

type treeBuilder struct {
	document jsontext.Value
	// url serves further pieces. Without one, the first piece is the whole.
	url      string
	redacted []string
	room     int
}

func wholeTree(value jsontext.Value) node {
	return (&treeBuilder{document: value, room: math.MaxInt}).node(place{}, value)
}

func (t *treeBuilder) limit(perPiece int) int {
	if t.url == "" {
		return math.MaxInt
	}
	return perPiece
}

func (t *treeBuilder) more(at place, from int) string {
	return link(t.url, "at", at.offset, "from", from, "path", at.path)
}

func kindOf(value jsontext.Value) string {
	switch kind := value.Kind(); {
	case kind == '{' && len(value) > 2:
		return "object"
	case kind == '[' && len(value) > 2:
		return "array"
	case kind == '"':
		return "string"
	case kind == '0':
		return "number"
	default:
		return "literal"
	}
}

func textOf(value jsontext.Value) string {
	if value.Kind() != '"' {
		return string(value)
	}
	text, _ := jsontext.AppendUnquote(nil, value) // a lone surrogate is reported, and still unquoted
	return string(text)
}

func (t *treeBuilder) node(at place, value jsontext.Value) node {
	t.room--
	n := node{Kind: kindOf(value), Size: len(value), Redacted: slices.Contains(t.redacted, at.path)}
	if !n.IsContainer() {
		text, limit := textOf(value), t.limit(firstTextBytes)
		if t.url != "" && inlineImage(text) != nil {
			n.Image, limit = link(t.url+"/image", "at", at.offset), len("data:image/jpeg;base64,")
		}
		t.addText(&n, at, text, 0, limit)
		return n
	}
	n.Text = preview(value)
	n.Open = t.room > 0 && at.depth <= openDepth && (at.depth <= 1 || len(value) <= openBytes)
	if n.Open || t.url == "" {
		t.addMembers(&n, at, value, 0)
	} else {
		n.More = t.more(at, 0)
	}
	return n
}

func (t *treeBuilder) addText(n *node, at place, text string, from, limit int) {
	rest := text[min(from, len(text)):]
	n.Text = cut(rest, limit)
	if n.Left = len(rest) - len(n.Text); n.Left > 0 {
		n.More = t.more(at, from+len(n.Text))
	}
}

// addMembers ignores the decoder's errors: value has been read as a whole before.
func (t *treeBuilder) addMembers(n *node, at place, value jsontext.Value, from int) {
	dec := jsonvalue.NewDecoder(value)
	_, _ = dec.ReadToken()
	for i := 0; !slices.Contains([]jsontext.Kind{'}', ']', 0}, dec.PeekKind()); i++ {
		var quotedKey jsontext.Value
		if n.Kind == "object" {
			quotedKey = nextValue(dec, value)
		}
		member := nextValue(dec, value)
		switch {
		case i < from:
		case len(n.Members) == t.limit(membersPerPiece):
			n.Left++
		default:
			key := strconv.Itoa(i)
			if quotedKey != nil {
				key = shorten(textOf(quotedKey), maxKeyBytes)
			}
			child := t.node(place{at.offset + int(dec.InputOffset()) - len(member), at.depth + 1, at.path + "." + key}, member)
			child.Key, child.HasKey = key, true
			n.Members = append(n.Members, child)
		}
	}
	if n.Left > 0 {
		n.More = t.more(at, from+len(n.Members))
	}
}

// nextValue returns a part of the document, which outlasts the decoder's next step.
func nextValue(dec *jsontext.Decoder, document jsontext.Value) jsontext.Value {
	value, _ := dec.ReadValue()
	end := int(dec.InputOffset())
	return document[end-len(value) : end]
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return cut(text, limit) + "…"
}

func valueAt(document jsontext.Value, offset int) (jsontext.Value, error) {
	value, err := jsonvalue.NewDecoder(document[offset:]).ReadValue()
	if err != nil {
		return nil, errNoValue
	}
	return value, nil
}

// piece goes on with the value at a place, from one of its members or from a byte of its text.
func (t *treeBuilder) piece(at place, from int) (node, error) {
	value, err := valueAt(t.document, at.offset)
	if err != nil {
		return node{}, err
	}
	n := node{Kind: kindOf(value)}
	if n.IsContainer() {
		t.addMembers(&n, at, value, from)
	} else {
		t.addText(&n, at, textOf(value), from, nextTextBytes)
	}
	return n, nil
}
