package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/schema"
	"graph/catalog/template"
	"graph/shapes/jsonvalue"
)

// An Expr is a JSON tree whose strings are templates.
type Expr struct {
	*template.Tree
	// Names are the first keys of all its paths, so it reads no root but these.
	Names []string

	written jsontext.Value
	uses    []use
}

// tree is the expression as it is written, decoded. A nil one gives nil.
func (e *Expr) tree() (tree any) {
	if e != nil {
		tree, _ = jsonvalue.Decode(e.written) // it has been parsed as a tree
	}
	return tree
}

// A use is the tags of one string.
type use struct {
	line int
	tags []template.Tag
}

func firstKeys(tags []template.Tag) (names []string) {
	for _, tag := range tags {
		if len(tag.Path) > 0 {
			names = append(names, tag.Path[0])
		}
		names = append(names, firstKeys(tag.Body)...)
	}
	return names
}

// A Field is a setting of a control step. A constant is checked at load, and a template once it is rendered.
type Field[T any] struct {
	Key   string
	Value T
	// Expr is nil unless the field holds tags. Parse then checks what it renders.
	Expr  *Expr
	Parse func(value any) (T, error)
}

// typeName describes a decoded value without quoting it, since it may be a secret.
func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "a string"
	case json.Number:
		return "a number"
	case []any:
		return "an array"
	default:
		return "an object"
	}
}

func parseArray(value any) ([]any, error) {
	value = template.Open(value)
	items, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("must be an array, not %s", typeName(value))
	}
	return items, nil
}

func parseCount(value any) (int, error) {
	number, _ := value.(json.Number)
	count, err := strconv.ParseInt(string(number), 10, 32)
	if err != nil || count < 1 {
		return 0, errors.New("must be a whole number of 1 or more")
	}
	return int(count), nil
}

func oneOf[T ~string](choices ...string) func(any) (T, error) {
	return func(value any) (T, error) {
		if text, _ := value.(string); slices.Contains(choices, text) {
			return T(text), nil
		}
		last := len(choices) - 1
		return "", fmt.Errorf("must be %s or %s", strings.Join(choices[:last], ", "), choices[last])
	}
}

func parseGlobs(value any) ([]string, error) {
	items, err := parseArray(value)
	globs := make([]string, len(items))
	for i, item := range items {
		globs[i], _ = item.(string)
		if _, malformed := path.Match(globs[i], ""); globs[i] == "" || malformed != nil {
			return nil, errors.New("must be a list of tool names or globs")
		}
	}
	return globs, err
}

// An Answer is the schema of the object that a person or a model gives.
type Answer struct {
	JSON jsontext.Value
	*schema.Schema
}

// parseAnswer compiles a schema of an object.
func parseAnswer(value any) (*Answer, error) {
	object, _ := value.(map[string]any)
	if kind := object["type"]; kind != "object" && (kind != nil || object["properties"] == nil) {
		return nil, errors.New("must be a JSON Schema with type: object")
	}
	answer := &Answer{JSON: jsonvalue.MustMarshal(value)}
	var err error
	if answer.Schema, err = schema.Compile(answer.JSON); err != nil {
		return nil, fmt.Errorf("is not a valid JSON Schema: %w", err)
	}
	return answer, nil
}

func parseFlatAnswer(value any) (*Answer, error) {
	answer, err := parseAnswer(value)
	if err != nil {
		return nil, err
	}
	properties, _ := value.(map[string]any)["properties"].(map[string]any)
	for _, name := range sortedKeys(properties) {
		property, _ := properties[name].(map[string]any)
		kind, _ := property["type"].(string)
		isEnum := property["enum"] != nil && kind == ""
		if !isEnum && !slices.Contains([]string{"string", "number", "integer", "boolean"}, kind) {
			return nil, fmt.Errorf("must be flat: give %s the type string, number, integer or boolean, or an enum", name)
		}
	}
	return answer, nil
}

// Check says how a decoded value breaks the schema.
func (a *Answer) Check(value any) error {
	if problems := a.Problems(value); len(problems) > 0 {
		return fmt.Errorf("does not fit output_schema: %s", strings.Join(problems, "; "))
	}
	return nil
}
