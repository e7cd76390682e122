package model

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// parameters is an input schema as providers accept one: plainly an object at
// the top. The executor still holds each call against the real schema.
func parameters(schema jsontext.Value) jsontext.Value {
	keywords := membersOf(schema).without("type", "$schema", "anyOf", "oneOf", "allOf", "not", "enum")
	if keywords.get("properties") == nil {
		keywords = append(keywords, member{"properties", jsontext.Value("{}")})
	}
	return append(members{{"type", jsontext.Value(`"object"`)}}, keywords...).json()
}

// A grammar is a schema in the subset to which providers can hold a model.
type grammar struct {
	text jsontext.Value
	// optional counts the properties that may be absent, and unions the values of several types.
	optional, unions int
}

// Anthropic refuses a schema that has more.
const maxOptional, maxUnions = 24, 16

// enforceable closes a schema's objects and drops its bounds, which validation still checks. It fails
// where that would leave no room for a right answer, as for an object whose keys aren't declared.
func enforceable(schema jsontext.Value) (g grammar, ok bool) {
	g.text, ok = g.convert(schema)
	return g, ok && g.optional <= maxOptional && g.unions <= maxUnions
}

func (g *grammar) convert(schema jsontext.Value) (_ jsontext.Value, ok bool) {
	keywords := membersOf(schema)
	var kept members
	for _, keyword := range keywords {
		ok = true
		switch keyword.name {
		case "type", "description", "title", "enum", "const", "required":
		case "properties":
			keyword.value, ok = g.properties(keyword.value, keywords.get("required"))
		case "items":
			keyword.value, ok = g.convert(keyword.value)
		case "anyOf":
			keyword.value, ok = g.alternatives(keyword.value)
		case "additionalProperties":
			if string(keyword.value) != "false" {
				return nil, false
			}
			continue
		case "$ref", "$dynamicRef", "oneOf", "allOf", "if", "prefixItems", "patternProperties":
			return nil, false
		default:
			continue
		}
		if !ok {
			return nil, false
		}
		kept = append(kept, keyword)
	}
	return g.complete(kept)
}

// complete holds keywords to the combinations that both providers take.
func (g *grammar) complete(kept members) (_ jsontext.Value, ok bool) {
	types, choices := kept.get("type"), kept.get("enum")
	isObject, isArray := bytes.Contains(types, []byte(`"object"`)), bytes.Contains(types, []byte(`"array"`))
	if kept.get("anyOf") != nil || types.Kind() == '[' {
		g.unions++
	}
	switch {
	case kept.get("anyOf") != nil:
		ok = len(slices.Clone(kept).without("description", "title")) == 1
	case choices != nil && types == nil: // OpenAI wants a type beside it
		kept, ok = append(kept, member{"type", jsontext.Value(`"string"`)}), allStrings(choices)
	case choices != nil || kept.get("const") != nil:
		ok = types.Kind() == '"' && !isObject && !isArray
	default:
		ok = types != nil && (!isObject || kept.get("properties") != nil) && (!isArray || kept.get("items") != nil)
	}
	if isObject {
		kept = append(kept, member{"additionalProperties", jsontext.Value("false")})
	}
	return kept.json(), ok
}

func allStrings(list jsontext.Value) bool {
	var values []jsontext.Value
	return jsonvalue.Unmarshal(list, &values) == nil && !slices.ContainsFunc(values, func(value jsontext.Value) bool { return value.Kind() != '"' })
}

func (g *grammar) properties(object, requiredList jsontext.Value) (_ jsontext.Value, ok bool) {
	var required []string
	_ = jsonvalue.Unmarshal(requiredList, &required) // it may be absent
	properties := membersOf(object)
	for i, property := range properties {
		if properties[i].value, ok = g.convert(property.value); !ok {
			return nil, false
		}
		if !slices.Contains(required, property.name) {
			g.optional++
		}
	}
	undeclared := slices.ContainsFunc(required, func(name string) bool { return properties.get(name) == nil })
	return properties.json(), ok && !undeclared
}

func (g *grammar) alternatives(list jsontext.Value) (_ jsontext.Value, ok bool) {
	var schemas []jsontext.Value
	_ = jsonvalue.Unmarshal(list, &schemas) // what is no list has no alternatives, and fails
	for i := range schemas {
		if schemas[i], ok = g.convert(schemas[i]); !ok {
			return nil, false
		}
	}
	return jsonvalue.MustMarshal(schemas), ok
}
