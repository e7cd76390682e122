package yamlfile

import (
	"math/big"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"gopkg.in/yaml.v3"
)

// JSON converts a node, keeping the order of keys and the digits of numbers.
// Dates, and digits with a leading zero, are text. It returns nil for a nil node.
func (d *Document) JSON(node *yaml.Node) jsontext.Value {
	if node == nil {
		return nil
	}
	return d.appendJSON(nil, node)
}

func (d *Document) appendJSON(out []byte, node *yaml.Node) []byte {
	d.checkTag(node)
	if node.Kind == yaml.ScalarNode {
		return d.appendScalar(out, node)
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range node.Content {
		if i > 0 && out[len(out)-1] != ':' {
			out = append(out, ',')
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			out = append(appendString(out, child.Value), ':')
		} else {
			out = d.appendJSON(out, child)
		}
	}
	return append(out, brackets[1])
}

func appendString(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // the parser has refused invalid UTF-8
	return out
}

func (d *Document) appendScalar(out []byte, node *yaml.Node) []byte {
	lower := strings.ToLower(node.Value)
	switch {
	case node.Tag == "!!null":
		return append(out, "null"...)
	case node.Tag == "!!bool" && (lower == "true" || lower == "false"):
		return append(out, lower...)
	case node.Style == 0, node.Tag == "!!int", node.Tag == "!!float":
		if number, ok := jsonNumber(node.Value); ok {
			return append(out, number...)
		}
		if special := strings.TrimLeft(lower, "+-"); node.Tag == "!!float" && (special == ".inf" || special == ".nan") {
			d.Errorf(node, "JSON has no number %s; put it in quotes if it is text", node.Value)
		}
	}
	return appendString(out, node.Value)
}

// jsonNumber respells a YAML 1.2 number only as far as JSON demands.
func jsonNumber(text string) (string, bool) {
	if text == "" || !strings.ContainsAny(text[:1], "+-.0123456789") {
		return "", false
	}
	const maxRadixDigits = 1000 // changing the base takes more than linear time
	if (strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o")) && len(text) <= maxRadixDigits {
		n, ok := new(big.Int).SetString(text, 0)
		return n.String(), ok && !strings.Contains(text, "_")
	}
	sign := ""
	if text[0] == '+' || text[0] == '-' {
		sign, text = strings.TrimPrefix(text[:1], "+"), text[1:]
	}
	exponent := ""
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		text, exponent = text[:e], text[e:]
	}
	switch {
	case text == "" || text == "." || text[0] == '-':
		return "", false
	case text[0] == '.':
		text = "0" + text
	case text[len(text)-1] == '.':
		text += "0"
	}
	number := jsontext.Value(sign + text + exponent)
	return string(number), number.Kind() == '0' && number.IsValid()
}
