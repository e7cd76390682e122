package plan

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"

	"graph/catalog/schema"
	"graph/catalog/template"
	"graph/catalog/yamlfile"
)

const (
	maxVersion = 2
	wordChars  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
)

// Parse reads a plan; file names it in problems. It finds all that is wrong
// with the text alone, and leaves to [Check] what takes a catalog.
func Parse(file string, data []byte) (*Plan, []yamlfile.Problem) {
	return parse(file, "", data)
}

func parse(file, project string, data []byte) (*Plan, []yamlfile.Problem) {
	r := &reader{Document: yamlfile.Parse(file, data), ids: map[string]int{}}
	p := &Plan{File: file}
	if r.Root != nil {
		if keys, ok := r.Mapping(r.Root, "a plan file"); ok {
			r.read(p, keys)
		}
	}
	if problems := r.Problems(); len(problems) > 0 {
		return nil, problems
	}
	if problems := trace(p, nil).Problems; len(problems) > 0 {
		return nil, problems
	}
	p.written.Version, p.written.Parsed = p.Version, p
	p.reading, p.writes = p.define(project, true), p.define(project, false)
	return p, nil
}

type reader struct {
	*yamlfile.Document
	ids map[string]int // each step's line
}

func (r *reader) read(p *Plan, keys yamlfile.Mapping) {
	if p.Version = cmp.Or(keys.Count("version"), 1); p.Version > maxVersion {
		r.Errorf(keys.Get("version"), "version %d is newer than this graph reads (up to %d); upgrade graph", p.Version, maxVersion)
		return
	}
	keys.Only("version", "identifier", "name", "description", "exemplars", "requires_servers",
		"input_schema", "output_schema", "steps", "output", "solver", "finish")
	p.Identifier, p.Name, p.Description = keys.RequiredText("identifier"), keys.RequiredText("name"), keys.RequiredText("description")
	if p.Identifier != "" && !yamlfile.ValidName(p.Identifier) {
		r.Errorf(keys.Get("identifier"), "the identifier %q may hold only letters, digits, _ and -", p.Identifier)
	}
	p.Exemplars, p.RequiresServers = r.texts(keys, "exemplars"), r.texts(keys, "requires_servers")
	if p.InputSchema = r.schema(keys, "input_schema"); p.InputSchema == nil {
		p.InputSchema = jsontext.Value(`{"type":"object"}`)
	}
	p.OutputSchema = r.schema(keys, "output_schema")
	if node := r.required(keys, "steps"); node != nil {
		p.Steps, p.written.Steps = r.steps(node, "steps"), r.JSON(node)
	}
	r.finish(p, keys)
	p.Document = r.JSON(r.Root)
}

func (r *reader) texts(keys yamlfile.Mapping, key string) (texts []string) {
	for _, node := range keys.List(key) {
		texts = append(texts, r.Text(node, "each of "+key))
	}
	return texts
}

func (r *reader) required(keys yamlfile.Mapping, key string) *yaml.Node {
	node := keys.Get(key)
	if node == nil {
		r.Errorf(keys.Node, "missing key %q", key)
	}
	return node
}

func (r *reader) schema(keys yamlfile.Mapping, key string) jsontext.Value {
	node := keys.Get(key)
	if node == nil {
		return nil
	}
	text := r.JSON(node)
	if _, ok := r.Mapping(node, key); ok {
		_, err := schema.Compile(text)
		if invalid, ok := errors.AsType[*schema.Error](err); ok {
			r.Errorf(yamlfile.Descend(node, invalid.Path), "%s: %v", key, invalid)
		}
	}
	return text
}

func (r *reader) finish(p *Plan, keys yamlfile.Mapping) {
	if node := keys.Get("finish"); node != nil {
		if keys.Get("output") != nil || keys.Get("solver") != nil {
			r.Errorf(node, "a plan has at most one finish; keep finish, or output or solver beside steps")
		}
		if node.Value == "silent" {
			return
		}
		if node.Kind != yaml.MappingNode {
			r.Errorf(node, "finish must be silent, {output: …} or {solver: …}")
			return
		}
		keys, _ = r.keys(node, "finish", "output", "solver")
	}
	output, solver := keys.Get("output"), keys.Get("solver")
	if output != nil && solver != nil {
		r.Errorf(solver, "a plan has at most one finish; keep output or solver")
	}
	p.Output, p.written.Output, p.written.Solver = r.object(output, "output"), r.JSON(output), r.JSON(solver)
	if solver != nil {
		p.Solver = r.solver(solver)
	}
}

func (r *reader) solver(node *yaml.Node) *Solver {
	keys, ok := r.keys(node, "solver", "query_to_answer", "system_prompt", "data")
	if !ok {
		return nil
	}
	solver := &Solver{Query: r.expr(r.required(keys, "query_to_answer")), System: r.expr(keys.Get("system_prompt")), Data: map[string]*Expr{}}
	if data := keys.Get("data"); data != nil {
		if _, ok := r.Mapping(data, "data"); ok {
			for key, value := range yamlfile.Pairs(data) {
				solver.Data[key.Value] = r.expr(value)
			}
		}
	}
	return solver
}

// keys reads a mapping that may have the known keys, in snake_case or camelCase.
func (r *reader) keys(node *yaml.Node, what string, known ...string) (yamlfile.Mapping, bool) {
	respelled := *node // an alias may share the node with a tool's input, whose keys must stay
	respelled.Content = slices.Clone(node.Content)
	keys, ok := r.Mapping(&respelled, what)
	if !ok {
		return keys, false
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := *node.Content[i]
		if snake := snakeCase(key.Value); slices.Contains(known, snake) {
			key.Value = snake
		}
		if seen[key.Value] {
			r.Errorf(&key, "the key %q is set in both of its spellings", key.Value)
		}
		seen[key.Value], respelled.Content[i] = true, &key
	}
	keys.Only(known...)
	return keys, true
}

func snakeCase(camel string) string {
	var snake strings.Builder
	for _, c := range camel {
		if unicode.IsUpper(c) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(c))
	}
	return snake.String()
}

func (r *reader) steps(node *yaml.Node, what string) (body Body) {
	if node.Kind != yaml.SequenceNode || len(node.Content) == 0 {
		r.Errorf(node, "%s must be a list of one or more steps", what)
		return nil
	}
	for _, item := range node.Content {
		body = append(body, r.step(item, true))
	}
	return body
}

func (r *reader) body(node *yaml.Node, what string) Body {
	switch {
	case node == nil:
		return nil
	case node.Kind == yaml.MappingNode:
		return Body{r.step(node, false)}
	default:
		return r.steps(node, what+", unless it is one {tool_name, input},")
	}
}

func (r *reader) step(node *yaml.Node, needsID bool) *Step {
	step := &Step{Line: node.Line}
	keys, ok := r.keys(node, "a step", "id", "tool_name", "input", "reasoning")
	if !ok {
		return step
	}
	if needsID || keys.Get("id") != nil {
		step.ID = r.id(keys)
	}
	step.Tool, step.Reasoning = keys.RequiredText("tool_name"), keys.Text("reasoning")
	if step.Tool == "route" {
		step.Tool = "decide"
	}
	input := keys.Get("input")
	if input == nil {
		input = &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	}
	if read := controlReader(step.Tool); read == nil {
		step.Input = r.object(input, "input")
	} else if _, ok := r.Mapping(input, "the input of "+step.Tool); ok && !r.usesDecisionModel(input) {
		step.Control = read(r, input)
	}
	return step
}

func (r *reader) id(keys yamlfile.Mapping) string {
	id, node := keys.RequiredText("id"), keys.Get("id")
	switch first, taken := r.ids[id]; {
	case id == "":
	case strings.Trim(id, wordChars) != "" || unicode.IsDigit(rune(id[0])):
		r.Errorf(node, "the id %q may hold only letters, digits and _, and can't start with a digit", id)
	case slices.Contains([]string{"input", "item", "index", "accumulator", "length"}, id):
		r.Errorf(node, "the id %q is reserved, since templates give it a meaning", id)
	case taken:
		r.Errorf(node, "the id %q is taken by the step on line %d", id, first)
	default:
		r.ids[id] = node.Line
	}
	return id
}

// object reads a mapping of templates, or one tag that stands for a mapping.
func (r *reader) object(node *yaml.Node, what string) *Expr {
	e := r.expr(node)
	if e != nil && e.SoleTag() == nil {
		r.Mapping(node, what)
	}
	return e
}

// expr returns nil for a nil node, and after a problem.
func (r *reader) expr(node *yaml.Node) *Expr {
	if node == nil {
		return nil
	}
	e := &Expr{written: r.JSON(node)}
	if !r.findUses(e, node) {
		return nil
	}
	var err error
	if e.Tree, err = template.ParseTree(e.written); err != nil {
		r.Errorf(node, "template: %v", err)
		return nil
	}
	slices.Sort(e.Names)
	e.Names = slices.Compact(e.Names)
	return e
}

// findUses parses the strings one by one, so that each finding has its own line.
func (r *reader) findUses(e *Expr, node *yaml.Node) (ok bool) {
	if strings.Contains(node.Value, "{{") {
		parsed, err := template.Parse(node.Value)
		if err != nil {
			r.Errorf(node, "template: %v", err)
			return false
		}
		tags := parsed.Tags()
		e.uses, e.Names = append(e.uses, use{line: node.Line, tags: tags}), append(e.Names, firstKeys(tags)...)
	}
	ok = true
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode || i%2 == 1 {
			ok = r.findUses(e, child) && ok
		}
	}
	return ok
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}
