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
	text        jsontext.Value
	hasOptional bool
}

// enforceable closes a schema's objects and drops its bounds, which validation still checks. It fails
// where that would leave no room for a right answer, as for an object whose keys aren't declared.
func enforceable(schema jsontext.Value) (g grammar, ok bool) {
	g.text, ok = g.convert(schema)
	return g, ok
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
	types := kept.get("type")
	isObject, isArray := bytes.Contains(types, []byte(`"object"`)), bytes.Contains(types, []byte(`"array"`))
	if isObject {
		kept = append(kept, member{"additionalProperties", jsontext.Value("false")})
	}
	described := types != nil || kept.get("anyOf") != nil || kept.get("enum") != nil
	return kept.json(), described && (!isObject || kept.get("properties") != nil) && (!isArray || kept.get("items") != nil)
}

func (g *grammar) properties(object, requiredList jsontext.Value) (_ jsontext.Value, ok bool) {
	var required []string
	_ = jsonvalue.Unmarshal(requiredList, &required) // it may be absent
	properties := membersOf(object)
	for i, property := range properties {
		if properties[i].value, ok = g.convert(property.value); !ok {
			return nil, false
		}
		g.hasOptional = g.hasOptional || !slices.Contains(required, property.name)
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
