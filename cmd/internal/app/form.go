package app

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// A FormField is one property of a schema, as a person is asked for it.
type FormField struct {
	Name, Description string
	// Type is such as "string" or "integer or null", and empty if the property names none.
	Type             string
	Required, Secret bool
	Enum             []jsontext.Value
	// Titles, if any, name the values of Enum.
	Titles  []string
	Default jsontext.Value
}

// FormFields keeps the order of the schema. What it can't make out of a property it leaves empty.
func FormFields(schema jsontext.Value) (fields []FormField) {
	var form struct {
		Properties jsontext.Value `json:"properties"`
		Required   []string       `json:"required"`
	}
	if jsonvalue.Unmarshal(schema, &form) != nil || form.Properties.Kind() != '{' {
		return nil
	}
	dec := jsonvalue.NewDecoder(form.Properties)
	for _, _ = dec.ReadToken(); dec.PeekKind() == '"'; {
		key, _ := dec.ReadToken() // the schema has been parsed
		name := key.String()
		value, _ := dec.ReadValue()
		field := describeField(value)
		field.Name, field.Required = name, slices.Contains(form.Required, name)
		fields = append(fields, field)
	}
	return fields
}

// A choice is how an MCP server's form gives a title to a value.
type choice struct {
	Const jsontext.Value `json:"const"`
	Title string         `json:"title"`
}

func describeField(schema jsontext.Value) FormField {
	var property struct {
		Type        jsontext.Value   `json:"type"`
		Description string           `json:"description"`
		Enum        []jsontext.Value `json:"enum"`
		Default     jsontext.Value   `json:"default"`
		OneOf       []choice         `json:"oneOf"`
		Format      string           `json:"format"`
		WriteOnly   bool             `json:"writeOnly"`
	}
	_ = jsonvalue.Unmarshal(schema, &property) // true is a schema too
	field := FormField{
		Description: property.Description, Enum: property.Enum, Default: property.Default,
		Secret: property.WriteOnly || property.Format == "password",
	}
	if field.Enum == nil && !slices.ContainsFunc(property.OneOf, func(c choice) bool { return c.Const == nil }) {
		for _, c := range property.OneOf {
			field.Enum, field.Titles = append(field.Enum, c.Const), append(field.Titles, c.Title)
		}
	}
	var types []string
	if jsonvalue.Unmarshal(property.Type, &field.Type) != nil && jsonvalue.Unmarshal(property.Type, &types) == nil {
		field.Type = strings.Join(types, " or ")
	}
	return field
}
