package template

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"graph/shapes/jsonvalue"
)

// maxSteps stops nested sections that multiply while writing little or nothing.
const maxSteps = 20_000_000

var (
	errTooLarge = fmt.Errorf("the rendered template is %w", jsonvalue.ErrTooLarge)
	errTooDeep  = fmt.Errorf("the rendered template is %w", jsonvalue.ErrTooDeep)
)

// Render returns the text with its tags filled in.
func (t *Template) Render(roots Roots) (string, error) {
	return t.RenderEach(roots, nil)
}

// RenderEach is [Template.Render], and tells spliced of each value that goes into the text.
func (t *Template) RenderEach(roots Roots, spliced func(path, text string)) (string, error) {
	r := renderer{roots: roots, spliced: spliced}
	return r.text(t)
}

type renderer struct {
	roots   Roots
	spliced func(path, text string)
	note    Note
	frames  []frame // the open sections, outermost first
	out     strings.Builder
	steps   int
}

type frame struct {
	item         any
	hasItem      bool // false where the section only tests a condition
	index, count int  // count is 0 unless the section is a loop
}

func (r *renderer) text(t *Template) (string, error) {
	r.out.Reset()
	if err := r.render(t.nodes); err != nil {
		return "", err
	}
	return r.out.String(), nil
}

func (r *renderer) render(nodes []node) error {
	if r.steps += 1 + len(nodes); r.steps > maxSteps {
		return fmt.Errorf("the template's sections repeat past the limit of %d steps", maxSteps)
	}
	for i := range nodes {
		var err error
		switch n := &nodes[i]; n.kind {
		case textNode:
			err = r.write(n.text)
		case valueNode:
			err = r.splice(n)
		case sectionNode, invertedNode:
			err = r.section(n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) write(text string) error {
	if r.out.Len()+len(text) > jsonvalue.MaxBytes {
		return errTooLarge
	}
	r.out.WriteString(text)
	return nil
}

func (r *renderer) splice(n *node) error {
	value, err := r.resolve(n)
	if err != nil {
		return err
	}
	r.note.All(value)
	text, err := AsText(value)
	if err != nil {
		return err
	}
	if r.spliced != nil {
		r.spliced(n.text, text)
	}
	return r.write(text)
}

func (r *renderer) section(n *node) error {
	value, err := r.resolve(n)
	if value = Open(value); err != nil || truthy(value) == (n.kind == invertedNode) {
		return err
	}
	items, loops := value.([]any)
	if n.kind == invertedNode || !loops {
		return r.within(frame{item: value, hasItem: n.kind == sectionNode && value != true}, n.body)
	}
	for i, item := range items {
		if err := r.within(frame{item: item, hasItem: true, index: i, count: len(items)}, n.body); err != nil {
			return err
		}
	}
	return nil
}

func (r *renderer) within(f frame, body []node) error {
	r.frames = append(r.frames, f)
	err := r.render(body)
	r.frames = r.frames[:len(r.frames)-1]
	return err
}

// resolve gives nil for what is absent and may be.
func (r *renderer) resolve(n *node) (any, error) {
	if len(n.path) == 0 {
		return r.fromItems(nil), nil
	}
	root, isRoot := r.roots[n.path[0]]
	switch {
	case isRoot:
		value, steps := r.follow(root, n.path[1:])
		if steps == len(n.path)-1 {
			return value, nil
		}
		if n.kind == valueNode {
			return nil, deadEnd(n, steps+1, value)
		}
		return nil, nil
	case len(r.frames) == 0:
		return nil, unknownRoot(n, r.roots)
	case isLoopName(n.text):
		return r.fromLoop(n.text), nil
	default:
		return r.fromItems(n.path), nil
	}
}

// fromItems reads path from the innermost item that has its first key.
func (r *renderer) fromItems(path []string) any {
	for _, f := range slices.Backward(r.frames) {
		if !f.hasItem {
			continue
		}
		value, steps := r.follow(f.item, path)
		if steps == len(path) {
			return value
		}
		if steps > 0 {
			break
		}
	}
	return nil
}

func (r *renderer) fromLoop(name string) any {
	for _, f := range slices.Backward(r.frames) {
		if f.count == 0 {
			continue
		}
		switch name {
		case "@first":
			return f.index == 0
		case "@last":
			return f.index == f.count-1
		default:
			return number(f.index)
		}
	}
	return nil
}

func truthy(value any) bool {
	if items, ok := value.([]any); ok {
		return len(items) > 0
	}
	return value != nil && value != false && value != ""
}

// AsText is value as it stands in text: null is empty, and arrays and objects are indented JSON.
func AsText(value any) (string, error) {
	if l, isLazy := value.(*lazy); isLazy && l.text.Kind() != '{' && l.text.Kind() != '[' {
		value = Open(l)
	}
	switch v := value.(type) {
	case nil:
		return "", nil
	case string:
		return v, nil
	case json.Number:
		return string(v), nil
	}
	compact, err := encode(value)
	if err != nil {
		return "", err
	}
	if _, spaces := measure(compact); spaces > jsonvalue.MaxBytes {
		return "", errTooLarge
	}
	text, err := jsonvalue.Pretty(compact)
	return string(text), err
}
