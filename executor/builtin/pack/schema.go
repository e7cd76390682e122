package pack

import (
	"strings"

	"graph/shapes/jsonvalue"
)

// A Schema is the members of a JSON Schema, as compact JSON without its braces.
type Schema string

// The schemas of single values.
const (
	Any           Schema = ``
	String        Schema = `"type":"string"`
	NonEmpty      Schema = `"type":"string","minLength":1`
	Integer       Schema = `"type":"integer"`
	Positive      Schema = `"type":"integer","minimum":1`
	NonNegative   Schema = `"type":"integer","minimum":0`
	Boolean       Schema = `"type":"boolean"`
	StringOrNull  Schema = `"type":["string","null"]`
	IntegerOrNull Schema = `"type":["integer","null"]`
)

// JSON is the whole schema.
func (s Schema) JSON() string { return "{" + string(s) + "}" }

// With adds a keyword.
func (s Schema) With(keyword string, value any) Schema {
	if s != "" {
		s += ","
	}
	return s + Schema(`"`+keyword+`":`+string(jsonvalue.MustMarshal(value)))
}

// Enum is one of some strings.
func Enum(values ...string) Schema { return String.With("enum", values) }

// Array is a list of items.
func Array(item Schema) Schema { return Schema(`"type":"array","items":` + item.JSON()) }

// A Field is a property of an object.
type Field struct {
	name     string
	schema   Schema
	required bool
}

// Required is a field that is always there.
func Required(name string, schema Schema, description string) Field {
	field := Optional(name, schema, description)
	field.required = true
	return field
}

// Optional is a field that may be absent.
func Optional(name string, schema Schema, description string) Field {
	if description != "" {
		schema = schema.With("description", description)
	}
	return Field{name: name, schema: schema}
}

// Default is an input that has value when it is left out.
func Default(name string, schema Schema, value any, description string) Field {
	return Optional(name, schema.With("default", value), description)
}

// Object has these fields, and may have others.
func Object(fields ...Field) Schema {
	var properties, required []string
	for _, field := range fields {
		properties = append(properties, `"`+field.name+`":`+field.schema.JSON())
		if field.required {
			required = append(required, field.name)
		}
	}
	schema := Schema(`"type":"object"`)
	if len(required) > 0 {
		schema = schema.With("required", required)
	}
	return schema + Schema(`,"properties":{`+strings.Join(properties, ",")+`}`)
}

// Closed has only these fields, so that a plan's path to any other is found before the plan runs.
func Closed(fields ...Field) Schema { return Object(fields...).With("additionalProperties", false) }
