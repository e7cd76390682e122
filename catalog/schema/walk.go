package schema

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// FillDefaults adds the missing properties that have a default to every object
// in value, and keeps all other bytes. Defaults inside anyOf or oneOf are left
// out, since they may belong to another alternative.
func (o *Outline) FillDefaults(value jsontext.Value) jsontext.Value {
	if !o.hasDefaults {
		return value
	}
	var filled jsontext.Value
	copied := 0
	w := walker{dec: jsonvalue.NewDecoder(value), reach: certain}
	w.closeObject = func(nodes []*node, present map[string]bool) {
		brace := int(w.dec.InputOffset()) - 1
		for _, name := range declaredKeys(nodes) {
			if present[name] {
				continue
			}
			described := expand(property(nodes, name), certain)
			i := slices.IndexFunc(described, func(n *node) bool { return n.fallback != nil })
			if i < 0 {
				continue
			}
			filled, copied = append(filled, value[copied:brace]...), brace
			if len(present) > 0 {
				filled = append(filled, ',')
			}
			filled = append(append(filled, jsonvalue.MustMarshal(name)...), ':')
			filled, present[name] = append(filled, described[i].fallback...), true
		}
	}
	if err := w.walk(o.root); err != nil || filled == nil {
		return value
	}
	return append(filled, value[copied:]...)
}

// Secrets returns the JSON Pointers of the parts of value that any subschema
// which might apply marks as writeOnly or as a password.
func (o *Outline) Secrets(value jsontext.Value) []string {
	if !o.hasSecrets {
		return nil
	}
	var pointers []string
	w := walker{dec: jsonvalue.NewDecoder(value), reach: possible}
	w.secret = func() { pointers = append(pointers, string(w.dec.StackPointer())) }
	_ = w.walk(o.root) // broken JSON has no pointers past the break
	slices.Sort(pointers)
	return slices.Compact(pointers)
}

// A walker reads a value alongside the subschemas that describe it.
type walker struct {
	dec         *jsontext.Decoder
	reach       reach
	secret      func()                                       // called just after a secret value
	closeObject func(nodes []*node, present map[string]bool) // called just after a closing brace
}

func (w *walker) walk(nodes []*node) error {
	if len(nodes) == 0 {
		return w.dec.SkipValue()
	}
	nodes = expand(nodes, w.reach)
	if w.secret != nil && slices.ContainsFunc(nodes, func(n *node) bool { return n.secret }) {
		defer w.secret()
		return w.dec.SkipValue()
	}
	token, err := w.dec.ReadToken()
	switch {
	case err != nil:
		return err
	case token.Kind() == '{':
		return w.object(nodes)
	case token.Kind() == '[':
		return w.array(nodes)
	}
	return nil
}

func (w *walker) object(nodes []*node) error {
	present := map[string]bool{}
	for {
		token, err := w.dec.ReadToken()
		if err != nil {
			return err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		present[name] = true
		if err := w.walk(property(nodes, name)); err != nil {
			return err
		}
	}
	if w.closeObject != nil {
		w.closeObject(nodes, present)
	}
	return nil
}

func (w *walker) array(nodes []*node) error {
	for i := 0; w.dec.PeekKind() != ']'; i++ {
		if err := w.walk(item(nodes, i)); err != nil {
			return err
		}
	}
	_, err := w.dec.ReadToken()
	return err
}
