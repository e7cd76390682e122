package model

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// members is a JSON object in its own order, which models take as the order to write in.
type members []member

type member struct {
	name  string
	value jsontext.Value
}

// membersOf is nil for anything but an object.
func membersOf(object jsontext.Value) (all members) {
	decoder := jsonvalue.NewDecoder(object)
	if start, _ := decoder.ReadToken(); start.Kind() != '{' {
		return nil
	}
	for decoder.PeekKind() == '"' {
		token, _ := decoder.ReadToken()
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		all = append(all, member{name, value.Clone()})
	}
	return all
}

func (m members) get(name string) jsontext.Value {
	if i := slices.IndexFunc(m, func(each member) bool { return each.name == name }); i >= 0 {
		return m[i].value
	}
	return nil
}

func (m members) without(names ...string) members {
	return slices.DeleteFunc(m, func(each member) bool { return slices.Contains(names, each.name) })
}

func (m members) json() jsontext.Value {
	text := jsontext.Value("{")
	for i, each := range m {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, jsonvalue.MustMarshal(each.name)...), ':'), each.value...)
	}
	return append(text, '}')
}
