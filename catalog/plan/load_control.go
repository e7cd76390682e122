package plan

import (
	"strings"

	"gopkg.in/yaml.v3"

	"graph/catalog/yamlfile"
)

const defaultMaxIterations = 8

// controlReader returns nil unless name is that of a control step.
func controlReader(name string) func(*reader, *yaml.Node) Control {
	switch name {
	case "exit":
		return (*reader).exit
	case "decide":
		return (*reader).decide
	case "filter":
		return (*reader).filter
	case "map":
		return (*reader).mapStep
	case "reduce":
		return (*reader).reduce
	case "ask":
		return (*reader).ask
	case "agent":
		return (*reader).agent
	}
	return nil
}

func (r *reader) usesDecisionModel(input *yaml.Node) bool {
	for key := range yamlfile.Pairs(input) {
		if key.Value == "decide" || key.Value == "cases" {
			r.Errorf(key, "the decide: gate and its cases are not supported, since they need a vendor's decision model; use a comparison or infer")
			return true
		}
	}
	return false
}

// field reads an optional setting.
func field[T any](r *reader, keys yamlfile.Mapping, key string, absent T, parse func(any) (T, error)) Field[T] {
	f := Field[T]{Key: key, Value: absent, Parse: parse}
	switch e := r.expr(keys.Get(key)); {
	case e == nil:
	case len(e.uses) > 0:
		f.Expr = e
	default:
		var err error
		if f.Value, err = parse(e.tree()); err != nil {
			r.Errorf(keys.Get(key), "%s %v", key, err)
		}
	}
	return f
}

func requiredField[T any](r *reader, keys yamlfile.Mapping, key string, parse func(any) (T, error)) Field[T] {
	r.required(keys, key)
	var absent T
	return field(r, keys, key, absent, parse)
}

// gate reads the comparison under key, or infer.
func (r *reader) gate(keys yamlfile.Mapping, key string, required bool) *Gate {
	comparison, infer := keys.Get(key), keys.Get("infer")
	switch {
	case comparison != nil && infer != nil:
		r.Errorf(infer, "a gate is either %s or infer, not both", key)
	case infer != nil:
		return &Gate{Infer: r.expr(infer), Model: r.expr(keys.Get("model"))}
	case comparison != nil:
		return r.comparison(comparison, key)
	case required:
		r.Errorf(keys.Node, "missing a gate: %s or infer", key)
	}
	return nil
}

func (r *reader) comparison(node *yaml.Node, what string) *Gate {
	if e := r.expr(node); e != nil && e.SoleTag() != nil {
		node = comparisonAt(strings.Join(e.SoleTag(), "."), node.Line)
	}
	keys, ok := r.keys(node, what, "value", "op", "to")
	if !ok {
		return nil
	}
	gate := &Gate{Op: requiredField(r, keys, "op", oneOf[Op](operators()...))}
	for key, value := range yamlfile.Pairs(keys.Node) { // here null is a value
		switch key.Value {
		case "value":
			gate.Value = r.expr(value)
		case "to":
			gate.To = r.expr(value)
		}
	}
	if gate.Value == nil {
		r.required(keys, "value")
	}
	if op := gate.Op.Value; op != "" && op != "eq" && op != "ne" && !op.Unary() && gate.To == nil {
		r.required(keys, "to")
	}
	return gate
}

// comparisonAt spells out a comparison that is given as one tag.
func comparisonAt(path string, line int) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode, Line: line}
	for _, key := range []string{"value", "op", "to"} {
		node.Content = append(node.Content,
			&yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: key},
			&yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: "{{" + path + "." + key + "}}"})
	}
	return node
}

func (r *reader) exit(node *yaml.Node) Control {
	keys, _ := r.keys(node, "exit", "when", "infer", "model", "status", "message", "output")
	return &Exit{
		Gate:    r.gate(keys, "when", false),
		Status:  requiredField(r, keys, "status", oneOf[string]("success", "error")),
		Message: r.expr(keys.Get("message")),
		Output:  r.object(keys.Get("output"), "output"),
	}
}

func (r *reader) decide(node *yaml.Node) Control {
	keys, _ := r.keys(node, "decide", "if", "infer", "model", "then", "else")
	return &Decide{Gate: r.gate(keys, "if", true), Then: r.body(r.required(keys, "then"), "then"), Else: r.body(keys.Get("else"), "else")}
}

func (r *reader) filter(node *yaml.Node) Control {
	keys, _ := r.keys(node, "filter", "over", "where", "infer", "model", "concurrency")
	return &Filter{
		Over:        requiredField(r, keys, "over", parseArray),
		Gate:        r.gate(keys, "where", true),
		Concurrency: field(r, keys, "concurrency", 1, parseCount),
	}
}

func (r *reader) mapStep(node *yaml.Node) Control {
	keys, _ := r.keys(node, "map", "over", "do", "concurrency", "on_error")
	return &Map{
		Over:        requiredField(r, keys, "over", parseArray),
		Do:          r.body(r.required(keys, "do"), "do"),
		Concurrency: field(r, keys, "concurrency", 1, parseCount),
		OnError:     field(r, keys, "on_error", "fail", oneOf[string]("fail", "skip")),
	}
}

func (r *reader) reduce(node *yaml.Node) Control {
	keys, _ := r.keys(node, "reduce", "over", "do", "initial")
	return &Reduce{
		Over:    requiredField(r, keys, "over", parseArray),
		Do:      r.body(r.required(keys, "do"), "do"),
		Initial: r.expr(keys.Get("initial")),
	}
}

func (r *reader) ask(node *yaml.Node) Control {
	keys, _ := r.keys(node, "ask", "prompt", "output_schema", "when_unanswered", "default")
	ask := &Ask{
		Prompt:         r.expr(r.required(keys, "prompt")),
		Schema:         requiredField(r, keys, "output_schema", parseFlatAnswer),
		WhenUnanswered: field(r, keys, "when_unanswered", "fail", oneOf[string]("fail", "default")),
		Default:        r.object(keys.Get("default"), "default"),
	}
	if ask.Schema.Value != nil {
		ask.Schema.Value.JSON = r.JSON(keys.Get("output_schema")) // a form has its fields in the order of the file
	}
	if ask.WhenUnanswered.Value == "default" {
		r.required(keys, "default")
	}
	if schema := ask.Schema.Value; schema != nil && ask.Default != nil && len(ask.Default.uses) == 0 {
		if err := schema.Check(ask.Default.tree()); err != nil {
			r.Errorf(keys.Get("default"), "default %v", err)
		}
	}
	return ask
}

func (r *reader) agent(node *yaml.Node) Control {
	keys, _ := r.keys(node, "agent", "prompt", "output_schema", "tools", "max_iterations", "model", "system_prompt")
	return &Agent{
		Prompt:        r.expr(r.required(keys, "prompt")),
		Schema:        requiredField(r, keys, "output_schema", parseAnswer),
		Tools:         field(r, keys, "tools", nil, parseGlobs),
		MaxIterations: field(r, keys, "max_iterations", defaultMaxIterations, parseCount),
		Model:         r.expr(keys.Get("model")),
		System:        r.expr(keys.Get("system_prompt")),
	}
}
