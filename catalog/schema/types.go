package schema

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// A typeSet holds JSON types. The zero value means that the schema is silent.
type typeSet uint8

const (
	typeNull typeSet = 1 << iota
	typeBoolean
	typeInteger
	typeFraction
	typeString
	typeArray
	typeObject
	typeAny = typeObject<<1 - 1
)

func namedType(name any) typeSet {
	switch name {
	case "null", nil:
		return typeNull
	case "boolean":
		return typeBoolean
	case "integer":
		return typeInteger
	case "number":
		return typeInteger | typeFraction
	case "string":
		return typeString
	case "array":
		return typeArray
	case "object":
		return typeObject
	}
	return 0
}

func typeOf(value jsontext.Value) typeSet {
	switch value.Kind() {
	case 'n':
		return typeNull
	case 't', 'f':
		return typeBoolean
	case '"':
		return typeString
	case '[':
		return typeArray
	case '{':
		return typeObject
	}
	if bytes.ContainsAny(value, ".eE") {
		return typeFraction
	}
	return typeInteger
}

func declaredTypes(object map[string]any) (types typeSet, choices []any) {
	choices, _ = object["enum"].([]any)
	if only, ok := object["const"]; ok {
		choices = []any{only}
	}
	switch declared := object["type"].(type) {
	case string:
		types = namedType(declared)
	case []any:
		for _, name := range declared {
			types |= namedType(name)
		}
	default:
		for _, choice := range choices {
			types |= typeOf(jsonvalue.MustMarshal(choice))
		}
	}
	return types, choices
}

func (n *node) allowedTypes(known map[*node]typeSet) typeSet {
	if types, ok := known[n]; ok {
		return types
	}
	known[n] = typeAny // for a reference that loops
	types := n.types
	if types == 0 {
		types = typeAny
	}
	for _, other := range n.always {
		types &= other.allowedTypes(known)
	}
	for _, union := range n.unions {
		var either typeSet
		for _, other := range union {
			either |= other.allowedTypes(known)
		}
		types &= either
	}
	known[n] = types
	return types
}

func (o *Outline) propertyTypes(name string) typeSet {
	described := node{always: property(expand(o.root, certain), name)}
	if union := property(expand(o.root, possible), name); len(union) > 0 {
		described.unions = [][]*node{union}
	}
	return described.allowedTypes(map[*node]typeSet{})
}

// FromText gives the value that a person means by typing text for a top-level
// property. Where the property may be a string, text stays as typed unless it
// is JSON of another type that the property allows.
func (o *Outline) FromText(name, text string) (jsontext.Value, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("the value is not valid UTF-8")
	}
	asTyped := jsonvalue.MustMarshal(text)
	types := o.propertyTypes(name)
	described := expand(property(expand(o.root, possible), name), possible)
	isChoice := slices.ContainsFunc(described, func(n *node) bool { return slices.Contains(n.choices, any(text)) })
	if types == typeString || isChoice {
		return asTyped, nil
	}
	parsed, err := jsonvalue.Parse([]byte(text))
	switch {
	case errors.Is(err, jsonvalue.ErrTooDeep), errors.Is(err, jsonvalue.ErrTooLarge):
		return nil, err
	case err == nil && (types == typeAny || types&typeString == 0 || types&^typeString&typeOf(parsed) != 0):
		return parsed, nil
	}
	return asTyped, nil
}
