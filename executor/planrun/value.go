package planrun

import (
	"encoding/json"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/plan"
	"graph/catalog/template"
	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// inputSource is where the redacted values of a run's own input come from. All other sources are keys of calls.
const inputSource = "(input)"

// A value gives a result as a root of templates. It is built at most once, and only if something reads it.
type value func() any

func known(tree any) value {
	return func() any { return tree }
}

func lazily(raw jsontext.Value, redacted []string, source string) value {
	if len(redacted) == 0 {
		return known(template.Lazy(raw))
	}
	return sync.OnceValue(func() any { return decode(raw, redacted, source) })
}

// decode marks the stand-ins under the redacted paths as withheld.
func decode(raw jsontext.Value, redacted []string, source string) any {
	tree, _ := jsonvalue.Decode(raw) // the executor and the log hold only valid JSON
	if len(redacted) == 0 {
		return tree
	}
	return withholder{redacted, source}.mark(tree, "")
}

type withholder struct {
	paths  []string
	source string
}

func (w withholder) mark(tree any, path string) any {
	standIn := false
	switch v := tree.(type) {
	case map[string]any:
		for key, member := range v {
			v[key] = w.mark(member, path+"."+key)
			standIn = standIn || strings.Contains(key, redact.Placeholder)
		}
	case []any:
		for i, item := range v {
			v[i] = w.mark(item, path+"."+strconv.Itoa(i))
		}
	case string: // one that holds JSON may have had only a number replaced
		standIn = strings.Contains(v, redact.Placeholder) || strings.ContainsAny(v, "{[") && strings.Contains(v, "0")
	case json.Number:
		standIn = v == "0" || v == "0.5"
	}
	if standIn && redact.Touches(w.paths, strings.TrimPrefix(path, ".")) {
		return template.Withheld{Value: tree, Source: w.source}
	}
	return tree
}

// A scope is a chain of names, the innermost first, so an item's scope copies nothing.
type scope struct {
	outer *scope
	name  string
	value value
}

func (s *scope) with(name string, v value) *scope {
	return &scope{outer: s, name: name, value: v}
}

func (s *scope) withItem(item any, index int) *scope {
	return s.with("item", known(item)).with("index", known(number(index)))
}

func number(n int) json.Number { return json.Number(strconv.Itoa(n)) }

func (s *scope) roots(e *plan.Expr) template.Roots {
	roots := make(template.Roots, len(e.Names))
	for _, name := range e.Names {
		for at := s; at != nil; at = at.outer {
			if at.name == name {
				roots[name] = at.value()
				break
			}
		}
	}
	return roots
}

// A reading renders the expressions of one step. It keeps the first error, and the sources of what was withheld.
type reading struct {
	scope    *scope
	note     template.Note // nil where nothing can be withheld
	withheld []string
	err      error
}

func (e *engine) read(s *scope) *reading {
	r := &reading{scope: s}
	if e.at.record != nil {
		r.note = func(source string) { r.withheld = append(r.withheld, source) }
	}
	return r
}

func (r *reading) json(e *plan.Expr) (rendered jsontext.Value) {
	if e != nil && r.err == nil {
		rendered, r.err = e.RenderNoting(r.scope.roots(e), r.note)
	}
	return rendered
}

// shared leaves unread what lies inside the value.
func (r *reading) shared(e *plan.Expr) (tree any) {
	if e != nil && r.err == nil {
		tree, r.err = e.Value(r.scope.roots(e), r.note)
	}
	return tree
}

func (r *reading) whole(e *plan.Expr) any {
	tree := r.shared(e)
	r.note.All(tree)
	return tree
}

// decoded is for small values that are read in full.
func (r *reading) decoded(e *plan.Expr) any {
	return decode(r.json(e), nil, "")
}

func (r *reading) text(e *plan.Expr) (text string) {
	if tree := r.whole(e); r.err == nil {
		text, r.err = template.AsText(tree)
	}
	return text
}
