package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/suggest"
	"graph/shapes/jsonvalue"
)

// A form is what is known of a value before the plan runs: part of a decoded
// JSON Schema, whose subschemas may be forms themselves. The zero form knows nothing.
type form struct {
	schema, root any
	// binding is set where the schema is a promise, and not just what has been seen.
	binding bool
	// from says where the knowledge comes from, such as "the observed shape of user__tags".
	from string
}

func schemaForm(schema jsontext.Value, binding bool, from string) form {
	tree, _ := jsonvalue.Decode(schema) // nothing is known without a schema
	return form{schema: tree, root: tree, binding: binding, from: from}
}

// recordForm is that of an object with these fields and no others.
func recordForm(from string, fields map[string]any) form {
	return form{schema: map[string]any{"type": "object", "properties": fields, "additionalProperties": false}, binding: true, from: from}
}

func listForm(item form) form {
	return form{schema: map[string]any{"type": "array", "items": item}, binding: true, from: "the plan"}
}

func eitherForm(a, b form) form {
	return form{schema: map[string]any{"anyOf": []any{a, b}}, from: "the plan"}
}

func (f form) below(schema any) form {
	if own, ok := schema.(form); ok {
		return own
	}
	f.schema = schema
	return f
}

func (f form) keyword(name string) any {
	object, _ := f.schema.(map[string]any)
	return object[name]
}

// variants lists the subschemas that say something of the value. It reports
// false if the value may be one that none of them describes.
func (f form) variants(budget *int) (all []form, complete bool) {
	if *budget--; *budget < 0 { // references may loop
		return nil, false
	}
	var parts []any
	for _, name := range []string{"allOf", "anyOf", "oneOf"} {
		list, _ := f.keyword(name).([]any)
		parts = append(parts, list...)
	}
	if ref, ok := f.keyword("$ref").(string); ok {
		parts = append(parts, f.target(ref))
	}
	if f.keyword("type") != nil || f.keyword("properties") != nil || f.keyword("items") != nil {
		all = append(all, f)
	}
	complete = len(all)+len(parts) > 0
	for _, part := range parts {
		more, ok := f.below(part).variants(budget)
		all, complete = append(all, more...), complete && ok
	}
	return all, complete
}

func (f form) target(ref string) any {
	pointer, local := strings.CutPrefix(ref, "#")
	if !local {
		return nil
	}
	target := f.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		target = form{schema: target}.keyword(token)
	}
	return target
}

func (f form) mayBe(kind string) bool {
	switch declared := f.keyword("type").(type) {
	case string:
		return declared == kind
	case []any:
		return slices.Contains(declared, any(kind))
	}
	return true
}

// A miss is a key that a form lacks.
type miss struct {
	keys     []string // those that it has
	isArray  bool
	ruledOut bool
	from     string
}

const maxVariants = 200

// child follows one key of a path. The miss is nil unless the key is known to be absent.
func (f form) child(key string, final bool) (form, *miss) {
	variants, complete := f.variants(new(maxVariants))
	var found []any
	m := &miss{ruledOut: true}
	for _, v := range variants {
		properties, _ := v.keyword("properties").(map[string]any)
		rest, isMap := v.keyword("additionalProperties").(map[string]any)
		isObject, isArray := v.mayBe("object"), v.mayBe("array")
		switch {
		case properties[key] != nil:
			found = append(found, v.below(properties[key]))
		case isArray && strings.Trim(key, "0123456789") == "" && v.keyword("prefixItems") == nil:
			found = append(found, v.below(v.keyword("items")))
		case isObject && isMap:
			found = append(found, v.below(rest))
		case final && key == "length" && (isArray || v.mayBe("string")), v.keyword("patternProperties") != nil, v.keyword("prefixItems") != nil,
			isObject && len(properties) == 0 && v.keyword("additionalProperties") != false:
			found = append(found, form{})
		}
		m.keys, m.from, m.isArray = append(m.keys, sortedKeys(properties)...), v.from, m.isArray || isArray && !isObject
		m.ruledOut = m.ruledOut && v.binding && (!isObject || v.keyword("additionalProperties") == false)
	}
	switch {
	case !complete:
		return form{}, nil
	case len(found) == 0:
		return form{}, m
	case len(found) == 1:
		return found[0].(form), nil
	}
	return form{schema: map[string]any{"anyOf": found}}, nil
}

// item is the form of an array's items.
func (f form) item() form {
	item, _ := f.child("0", false)
	return item
}

// entered is what a section over the value puts in reach.
func (f form) entered() form {
	if item, missing := f.child("0", false); missing == nil {
		return item
	}
	return f
}

func (m *miss) explain(key string) string {
	const listed = 20
	slices.Sort(m.keys)
	keys := slices.Compact(m.keys)
	switch hint := suggest.Hint(key, keys); {
	case len(keys) == 0 && m.isArray:
		return fmt.Sprintf("by %s, %q is asked of an array; use an index, a final length, or a section", m.from, key)
	case len(keys) == 0:
		return fmt.Sprintf("by %s, %q is asked of a value that has no keys", m.from, key)
	case hint != "":
		return fmt.Sprintf("%s has no %q there%s", m.from, key, hint)
	case len(keys) > listed:
		keys = append(keys[:listed], "…")
	}
	return fmt.Sprintf("%s has no %q there, only %s", m.from, key, strings.Join(keys, ", "))
}
