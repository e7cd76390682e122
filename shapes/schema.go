package shapes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// schema has its fields in the order of their JSON names.
type schema struct {
	Dialect              string             `json:"$schema,omitzero"`
	AdditionalProperties *schema            `json:"additionalProperties,omitzero"`
	Items                *schema            `json:"items,omitzero"`
	Properties           map[string]*schema `json:"properties,omitzero"`
	Required             []string           `json:"required,omitzero"`
	Type                 any                `json:"type,omitzero"` // one name, or a list
}

// Schema is a JSON Schema that accepts every result so far, whatever their order.
// It uses only type, properties, items and additionalProperties.
func (s *Shape) Schema() jsontext.Value {
	return jsonvalue.MustMarshal(s.tree.view().schema(false))
}

// JSONSchema is [Shape.Schema] as a document of its own, in which the fields
// that were always present are required.
func (s *Shape) JSONSchema() jsontext.Value {
	document := s.tree.view().schema(true)
	document.Dialect = "https://json-schema.org/draft/2020-12/schema"
	return jsonvalue.MustMarshal(document)
}

func (n *node) schema(markRequired bool) *schema {
	if n == nil {
		return nil
	}
	out := &schema{Items: n.items.schema(markRequired), AdditionalProperties: n.values.schema(markRequired)}
	if names := n.now.kinds.names(); len(names) == 1 {
		out.Type = names[0]
	} else if len(names) > 1 {
		out.Type = names
	}
	if n.cut && n.now.kinds&kindArray != 0 {
		out.Items = &schema{}
	}
	if n.cut && n.now.kinds&kindObject != 0 {
		out.AdditionalProperties = &schema{}
	}
	if len(n.fields) > 0 {
		out.Properties = make(map[string]*schema, len(n.fields))
	}
	for _, field := range n.fields {
		out.Properties[field.key] = field.schema(markRequired)
		if markRequired && n.requires(field) {
			out.Required = append(out.Required, field.key)
		}
	}
	return out
}

// YAML is [Shape.JSONSchema] as an output_schema block for a tool file.
func (s *Shape) YAML() string {
	var out strings.Builder
	writeYAML(&out, "", "output_schema", s.tree.view())
	return out.String()
}

func writeYAML(out *strings.Builder, indent, key string, n *node) {
	types := n.now.kinds.names()
	if len(types) == 0 {
		fmt.Fprintf(out, "%s%s: {}\n", indent, key)
		return
	}
	fmt.Fprintf(out, "%s%s:\n", indent, key)
	indent += "  "
	if len(types) == 1 {
		fmt.Fprintf(out, "%stype: %s\n", indent, yamlString(types[0]))
	} else {
		fmt.Fprintf(out, "%stype: %s\n", indent, yamlList(types))
	}
	var required []string
	for _, field := range n.fields {
		if n.requires(field) {
			required = append(required, field.key)
		}
	}
	if len(required) > 0 {
		fmt.Fprintf(out, "%srequired: %s\n", indent, yamlList(required))
	}
	if len(n.fields) > 0 {
		fmt.Fprintf(out, "%sproperties:\n", indent)
	}
	for _, field := range n.fields {
		writeYAML(out, indent+"  ", yamlString(field.key), field)
	}
	if n.values != nil {
		writeYAML(out, indent, "additionalProperties", n.values)
	}
	if n.items != nil {
		writeYAML(out, indent, "items", n.items)
	}
}

func yamlList(items []string) string {
	for i, item := range items {
		items[i] = yamlString(item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// yamlString quotes all but the words that every version of YAML reads as
// strings. Go's escapes are a subset of YAML's.
func yamlString(text string) string {
	keywords := []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
	if isWord(text) && text[0] != '_' && !slices.Contains(keywords, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

// isWord reports whether text is an ASCII identifier.
func isWord(text string) bool {
	for i, c := range text {
		isLetter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !isLetter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return text != ""
}
