package template

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// A Tree is a JSON value whose strings are templates; its keys are plain text.
// It is safe for concurrent use.
type Tree struct {
	holes []hole
	tail  []byte // the JSON after the last hole
}

// A hole is a string that holds tags.
type hole struct {
	before   []byte // the JSON since the previous hole
	template *Template
	depth    int
}

// ParseTree reads the templates in value. An error names the string's place.
func ParseTree(value jsontext.Value) (*Tree, error) {
	value, err := jsonvalue.Parse(value)
	if err != nil {
		return nil, err
	}
	tree := &Tree{}
	dec := jsonvalue.NewDecoder(value)
	for copied := 0; ; {
		if !atStringValue(dec) {
			if _, err := dec.ReadToken(); errors.Is(err, io.EOF) {
				tree.tail = value[copied:]
				return tree, nil
			} else if err != nil {
				return nil, err
			}
			continue
		}
		quoted, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		text := unquote(quoted)
		if !strings.Contains(text, "{{") {
			continue
		}
		template, err := Parse(text)
		if err != nil {
			return nil, atPlace(dec.StackPointer(), err)
		}
		end := int(dec.InputOffset())
		tree.holes = append(tree.holes, hole{before: value[copied : end-len(quoted)], template: template, depth: dec.StackDepth()})
		copied = end
	}
}

func atStringValue(dec *jsontext.Decoder) bool {
	parent, tokens := dec.StackIndex(dec.StackDepth())
	return dec.PeekKind() == '"' && (parent != '{' || tokens%2 == 1)
}

func atPlace(pointer jsontext.Pointer, err error) error {
	if pointer == "" {
		return err
	}
	return fmt.Errorf("at %s: %w", clip(strings.Join(slices.Collect(pointer.Tokens()), ".")), err)
}

// Roots is [Template.Roots] for all the strings of the tree.
func (t *Tree) Roots() []string {
	var names []string
	for _, h := range t.holes {
		names = append(names, h.template.Roots()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Render returns the tree, compact, with its tags filled in. A string that is
// one tag and nothing else becomes the value, with its type.
func (t *Tree) Render(roots Roots) (jsontext.Value, error) {
	return t.RenderNoting(roots, nil)
}

// Value is the rendered tree as a root, to be read with [Open]. A sole tag costs nothing, however
// large its value: that is shared with the roots, and what is withheld inside it stays unread.
func (t *Tree) Value(roots Roots, note Note) (any, error) {
	if t.SoleTag() != nil {
		r := renderer{roots: roots, note: note}
		return r.resolve(t.holes[0].soleTag())
	}
	rendered, err := t.RenderNoting(roots, note)
	return Lazy(rendered), err
}

// RenderNoting is [Tree.Render] for roots in which values may be [Withheld].
func (t *Tree) RenderNoting(roots Roots, note Note) (jsontext.Value, error) {
	r := renderer{roots: roots, note: note}
	var out []byte
	for _, h := range t.holes {
		value, err := r.fill(h)
		if err != nil {
			return nil, err
		}
		if len(out)+len(h.before)+len(value)+len(t.tail) > jsonvalue.MaxBytes {
			return nil, errTooLarge
		}
		out = append(append(slices.Grow(out, len(h.before)+len(value)+len(t.tail)), h.before...), value...)
	}
	return append(out, t.tail...), nil
}

func (r *renderer) fill(h hole) (jsontext.Value, error) {
	var value any
	var err error
	if tag := h.soleTag(); tag != nil {
		value, err = r.resolve(tag)
		r.note.All(value)
	} else {
		value, err = r.text(h.template)
	}
	if err != nil {
		return nil, err
	}
	text, err := encode(value)
	if levels, _ := measure(text); h.depth+levels > jsonvalue.MaxDepth {
		return nil, errTooDeep
	}
	return text, err
}
