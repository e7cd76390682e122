package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"graph/catalog/suggest"
	"graph/catalog/template"
	"graph/catalog/yamlfile"
	"graph/shapes/jsonvalue"
)

const maxFindings = 100

// Findings are what a check has found. A problem keeps a plan from running; a note doesn't.
type Findings struct {
	Problems []yamlfile.Problem `json:"problems"`
	Notes    []yamlfile.Problem `json:"notes"`
}

func add(list *[]yamlfile.Problem, p *Plan, line int, format string, args ...any) {
	finding := yamlfile.Problem{File: p.File, Line: line, Message: fmt.Sprintf(format, args...)}
	if len(*list) < maxFindings && !slices.Contains(*list, finding) {
		*list = append(*list, finding)
	}
}

// A tracer follows values through a plan, as a run would, and holds each path against what it reads.
type tracer struct {
	Findings
	plan *Plan
	// resultOf gives the form of a tool's result. Without it, only the roots of paths are checked.
	resultOf func(tool string) form
	visible  map[string]form
	where    string
}

func trace(p *Plan, resultOf func(tool string) form) Findings {
	t := &tracer{plan: p, resultOf: resultOf, visible: map[string]form{"input": schemaForm(p.InputSchema, true, "input_schema")}}
	for _, step := range p.Steps {
		t.visible[step.ID] = t.step(step)
	}
	t.where = p.Finish()
	t.exprs(p.Output)
	if s := p.Solver; s != nil {
		t.exprs(s.Query, s.System)
		for _, key := range sortedKeys(s.Data) {
			t.exprs(s.Data[key])
		}
	}
	return t.Findings
}

// bind makes a name visible until the returned function is called.
func (t *tracer) bind(name string, f form) (unbind func()) {
	outer, hides := t.visible[name]
	t.visible[name] = f
	return func() {
		if delete(t.visible, name); hides {
			t.visible[name] = outer
		}
	}
}

func (t *tracer) body(body Body) (last form) {
	for _, step := range body {
		if last = t.step(step); step.ID != "" {
			defer t.bind(step.ID, last)()
		}
	}
	return last
}

func (t *tracer) step(step *Step) form {
	defer func(outer string) { t.where = outer }(t.where)
	if step.ID != "" {
		t.where = "step " + step.ID
	}
	t.exprs(step.Input)
	var unknown form
	from := "the result of " + step.Tool
	switch c := step.Control.(type) {
	case *Exit:
		t.gate(c.Gate)
		t.exprs(c.Status.Expr, c.Message, c.Output)
		return recordForm(from, map[string]any{"passed": unknown, "verdict": unknown, "reason": unknown})
	case *Decide:
		t.gate(c.Gate)
		result := t.body(c.Then)
		if c.Else != nil {
			result = eitherForm(result, t.body(c.Else))
		}
		return recordForm(from, map[string]any{"branch": unknown, "verdict": unknown, "reason": unknown, "result": result})
	case *Filter, *Map, *Reduce:
		return recordForm(from, t.loop(c))
	case *Ask:
		t.exprs(c.Prompt, c.Schema.Expr, c.WhenUnanswered.Expr, c.Default)
		return recordForm(from, map[string]any{"answer": answerForm(c.Schema.Value), "answered": unknown, "reason": unknown})
	case *Agent:
		t.exprs(c.Prompt, c.Schema.Expr, c.Tools.Expr, c.MaxIterations.Expr, c.Model, c.System)
		return recordForm(from, map[string]any{"output": answerForm(c.Schema.Value), "iterations": unknown, "tools_called": unknown, "final": unknown})
	}
	if t.resultOf == nil {
		return unknown
	}
	if step.Tool == "builtin__reshape" {
		shape, _ := t.formOf(step.Input).child("shape", false)
		return shape
	}
	return t.resultOf(step.Tool)
}

// loop returns the fields of a loop's result.
func (t *tracer) loop(control Control) map[string]any {
	var unknown form
	switch c := control.(type) {
	case *Filter:
		t.exprs(c.Over.Expr, c.Concurrency.Expr)
		defer t.bindItem(c.Over.Expr)()
		t.gate(c.Gate)
		items := listForm(t.visible["item"])
		return map[string]any{"count": unknown, "items": items, "dropped": items, "dropped_count": unknown}
	case *Map:
		t.exprs(c.Over.Expr, c.Concurrency.Expr, c.OnError.Expr)
		defer t.bindItem(c.Over.Expr)()
		fields := map[string]any{"count": unknown, "results": listForm(t.body(c.Do))}
		if c.OnError.Value == "skip" || c.OnError.Expr != nil {
			failure := recordForm("the result of map", map[string]any{"index": unknown, "item": t.visible["item"], "error": unknown})
			fields["failed"], fields["failed_count"] = listForm(failure), unknown
		}
		return fields
	case *Reduce:
		t.exprs(c.Over.Expr, c.Initial)
		defer t.bindItem(c.Over.Expr)()
		defer t.bind("accumulator", unknown)()
		return map[string]any{"count": unknown, "result": eitherForm(t.body(c.Do), t.formOf(c.Initial))}
	}
	return nil
}

func (t *tracer) bindItem(over *Expr) (unbind func()) {
	item, index := t.bind("item", t.formOf(over).item()), t.bind("index", form{})
	return func() {
		item()
		index()
	}
}

func answerForm(answer *Answer) form {
	if answer == nil {
		return form{}
	}
	return schemaForm(answer.JSON, true, "the step's output_schema")
}

func (t *tracer) gate(g *Gate) {
	if g != nil {
		t.exprs(g.Value, g.Op.Expr, g.To, g.Infer, g.Model)
	}
}

// formOf is the form of what an expression renders.
func (t *tracer) formOf(e *Expr) form {
	if e == nil || t.resultOf == nil {
		return form{}
	}
	return t.formOfTree(e.tree())
}

func (t *tracer) formOfTree(tree any) form {
	switch v := tree.(type) {
	case map[string]any:
		for key, value := range v {
			v[key] = t.formOfTree(value)
		}
		return form{schema: map[string]any{"type": "object", "properties": v}, from: "the shape that " + t.where + " gives"}
	case string:
		if parsed, err := template.ParseTree(jsonvalue.MustMarshal(v)); err == nil && parsed.SoleTag() != nil {
			path := parsed.SoleTag()
			reached, _, _ := descend(t.visible[path[0]], path[1:])
			return reached
		}
	}
	return form{}
}

func descend(f form, path []string) (reached form, missing *miss, key string) {
	for i, key := range path {
		if f, missing = f.child(key, i == len(path)-1); missing != nil {
			return f, missing, key
		}
	}
	return f, nil, ""
}

func (t *tracer) exprs(exprs ...*Expr) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		for _, u := range e.uses {
			t.tags(u.line, u.tags, nil)
		}
	}
}

// tags checks the tags that stand inside the given sections, the innermost last.
func (t *tracer) tags(line int, tags []template.Tag, sections []form) {
	for _, tag := range tags {
		reached := t.tag(line, tag, sections)
		if tag.Inverted {
			reached = recordForm("the plan", nil) // it puts nothing in reach
		}
		if tag.Section {
			t.tags(line, tag.Body, append(slices.Clip(sections), reached.entered()))
		}
	}
}

func (t *tracer) tag(line int, tag template.Tag, sections []form) form {
	if len(tag.Path) == 0 || strings.HasPrefix(tag.Path[0], "@") && sections != nil {
		return form{}
	}
	path, text := tag.Path, strings.Join(tag.Path, ".")
	start, isRoot := t.visible[path[0]]
	switch {
	case isRoot:
		path = path[1:]
	case sections == nil:
		add(&t.Problems, t.plan, line, "%s: {{%s}}: %s", t.where, text, t.whyUnknown(path[0]))
	default:
		start = sections[0]
		for _, inner := range sections[1:] {
			start = eitherForm(start, inner)
		}
	}
	if t.resultOf == nil {
		return form{}
	}
	reached, missing, key := descend(start, path)
	if missing != nil {
		list := &t.Notes
		if missing.ruledOut && isRoot && !tag.Section { // other paths may be absent
			list = &t.Problems
		}
		add(list, t.plan, line, "%s: {{%s}}: %s", t.where, text, missing.explain(key))
	}
	return reached
}

func (t *tracer) whyUnknown(root string) string {
	switch root {
	case "item", "index":
		return root + " exists only in the body of map or reduce, and in the gate of filter"
	case "accumulator":
		return "accumulator exists only in the body of reduce"
	}
	for step := range t.plan.All() {
		if step.ID == root && slices.Contains(t.plan.Steps, step) {
			return fmt.Sprintf("step %s has not run yet; a step can read only earlier ones", root)
		} else if step.ID == root {
			return fmt.Sprintf("step %s is visible only to the later steps of its own body", root)
		}
	}
	known := sortedKeys(t.visible)
	return fmt.Sprintf("unknown step %q%s", root, cmp.Or(suggest.Hint(root, known), "; here a path can start with "+strings.Join(known, ", ")))
}
