package gateway

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/cmd/internal/app"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// A form is a question's schema in the part of JSON Schema that MCP allows for one, since clients refuse any other.
// The plan still holds the answer to its own schema.
type form struct {
	Type       string               `json:"type"`
	Properties map[string]formField `json:"properties"`
	Required   []string             `json:"required,omitzero"`
}

type formField struct {
	Type        string         `json:"type"`
	Title       string         `json:"title,omitzero"`
	Description string         `json:"description,omitzero"`
	Default     jsontext.Value `json:"default,omitzero"`
	Format      string         `json:"format,omitzero"`
	MinLength   jsontext.Value `json:"minLength,omitzero"`
	MaxLength   jsontext.Value `json:"maxLength,omitzero"`
	Minimum     jsontext.Value `json:"minimum,omitzero"`
	Maximum     jsontext.Value `json:"maximum,omitzero"`
	// Enum can hold only strings. choices are the values that they stand for.
	Enum    []jsontext.Value `json:"enum,omitzero"`
	choices []jsontext.Value
}

func newForm(schema jsontext.Value) (form, error) {
	var f form
	if err := jsonvalue.Unmarshal(schema, &f); err != nil {
		return f, fmt.Errorf("the question's schema makes no form: %w", err)
	}
	f.Type = "object"
	for _, described := range app.FormFields(schema) {
		if described.Secret {
			return f, fmt.Errorf("%w: %s is a secret, and MCP forbids a form that asks for one", executor.ErrNobody, described.Name)
		}
		f.Properties[described.Name] = f.Properties[described.Name].offering(described.Enum)
	}
	return f, nil
}

func (f formField) offering(choices []jsontext.Value) formField {
	if !slices.Contains([]string{"email", "uri", "date", "date-time"}, f.Format) {
		f.Format = ""
	}
	if choices == nil {
		return f
	}
	list := formField{Type: "string", Title: f.Title, Description: f.Description, Default: quoted(f.Default), choices: choices}
	for _, choice := range choices {
		list.Enum = append(list.Enum, quoted(choice))
	}
	return list
}

// quoted makes a string of a value that isn't one.
func quoted(value jsontext.Value) jsontext.Value {
	if value == nil || value.Kind() == '"' {
		return value
	}
	return jsonvalue.MustMarshal(string(value))
}

// answer takes what the user filled in, and gives each choice its own type back.
func (f form) answer(content jsontext.Value) (jsontext.Value, error) {
	var filled map[string]jsontext.Value
	if content.Kind() == '{' {
		if err := jsonvalue.Unmarshal(content, &filled); err != nil {
			return nil, err
		}
	}
	for name, value := range filled {
		field := f.Properties[name]
		if i := slices.IndexFunc(field.Enum, func(offered jsontext.Value) bool { return bytes.Equal(offered, value) }); i >= 0 {
			filled[name] = field.choices[i]
		}
	}
	return jsonvalue.Marshal(filled)
}
