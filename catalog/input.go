package catalog

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/schema"
	"graph/shapes/jsonvalue"
)

var errNotObject = errors.New("input must be a JSON object")

// BuildInput sets each KEY=VALUE pair on top of base, which may be nil. The
// schema decides each value's type, and of repeated keys the last wins.
func BuildInput(base jsontext.Value, pairs []string, inputSchema jsontext.Value) (jsontext.Value, error) {
	if len(base) == 0 {
		base = jsontext.Value("{}")
	}
	if base.Kind() != '{' {
		return nil, errNotObject
	}
	if len(pairs) == 0 {
		return base, nil
	}
	input, err := splitObject(base)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	outline := schema.NewOutline(inputSchema)
	for i, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			// The pair is not quoted: it may be a secret that lost its key.
			return nil, fmt.Errorf("--input takes KEY=VALUE, but number %d has no KEY=", i+1)
		}
		if !utf8.ValidString(key) {
			return nil, fmt.Errorf("the key of --input number %d is not valid UTF-8", i+1)
		}
		value, err := outline.FromText(key, text)
		if err != nil {
			return nil, fmt.Errorf("--input %s: %w", key, err)
		}
		input.set(key, jsonvalue.MustMarshal(key), value)
	}
	return jsonvalue.Parse([]byte("{" + strings.Join(input.members, ",") + "}"))
}

// InputKeys returns the keys that a schema declares, sorted.
func InputKeys(inputSchema jsontext.Value) []string {
	return schema.NewOutline(inputSchema).Keys()
}

// rawObject keeps the order and the bytes of an object's members.
type rawObject struct {
	members []string
	index   map[string]int
}

func (o *rawObject) set(key string, quoted, value jsontext.Value) {
	member := string(quoted) + ":" + string(value)
	if i, ok := o.index[key]; ok {
		o.members[i] = member
		return
	}
	o.index[key], o.members = len(o.members), append(o.members, member)
}

func splitObject(object jsontext.Value) (*rawObject, error) {
	o := &rawObject{index: map[string]int{}}
	dec := jsonvalue.NewDecoder(object)
	if _, err := dec.ReadToken(); err != nil {
		return nil, err
	}
	for dec.PeekKind() != '}' {
		quoted, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		quoted = quoted.Clone()
		value, err := dec.ReadValue()
		if err != nil {
			return nil, err
		}
		key, _ := jsontext.AppendUnquote(nil, quoted) // a lone surrogate is reported, and still unquoted
		o.set(string(key), quoted, value)
	}
	return o, nil
}
