package template

import (
	"encoding/json"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// maxLazyLevels keeps the work linear: each level that is opened reads all that lies below it.
const maxLazyLevels = 6

// A lazy value is JSON that is decoded one level at a time, at most once, and only where something looks inside it.
type lazy struct {
	text  jsontext.Value
	level int

	once   sync.Once
	opened any
}

// Lazy makes a root of valid, compact JSON, which must not change afterwards. What is passed on whole is never decoded.
func Lazy(text jsontext.Value) any { return &lazy{text: text} }

// Open returns value as jsonvalue.Decode would, except that its items or members may need opening in turn.
func Open(value any) any {
	l, isLazy := value.(*lazy)
	if !isLazy {
		return value
	}
	l.once.Do(func() { l.opened = l.open() })
	return l.opened
}

// MarshalJSON gives the text as it came.
func (l *lazy) MarshalJSON() ([]byte, error) { return l.text, nil }

// open meets no error but a lone surrogate, which is replaced.
func (l *lazy) open() any {
	switch kind := l.text.Kind(); {
	case kind == '"':
		return unquote(l.text)
	case kind != '[' && kind != '{' || l.level == maxLazyLevels:
		tree, _ := jsonvalue.Decode(l.text)
		return tree
	}
	dec := jsonvalue.NewDecoder(l.text)
	if start, _ := dec.ReadToken(); start.Kind() == '[' {
		items := []any{}
		for dec.PeekKind() != ']' && dec.PeekKind() != 0 {
			items = append(items, l.next(dec))
		}
		return items
	}
	members := map[string]any{}
	for dec.PeekKind() == '"' {
		quoted, _ := dec.ReadValue()
		name := unquote(quoted)
		members[name] = l.next(dec)
	}
	return members
}

func (l *lazy) next(dec *jsontext.Decoder) any {
	text, _ := dec.ReadValue()
	switch kind := text.Kind(); kind {
	case 'n':
		return nil
	case 't', 'f':
		return kind == 't'
	case '0':
		return json.Number(text)
	default:
		end := int(dec.InputOffset())
		return &lazy{text: l.text[end-len(text) : end : end], level: l.level + 1}
	}
}

func unquote(quoted jsontext.Value) string {
	text, _ := jsontext.AppendUnquote(nil, quoted) // its only error left is a lone surrogate, which it replaces
	return string(text)
}

// encode is value as compact JSON, which the caller must not change.
func encode(value any) (jsontext.Value, error) {
	if l, isLazy := value.(*lazy); isLazy {
		return l.text, nil
	}
	return jsonvalue.Marshal(value)
}

// measure gives the levels of compact JSON, and the spaces that would lead its lines
// once it is indented, which for deep values can be a thousand times its size.
func measure(text jsontext.Value) (levels, spaces int) {
	for i, level := 0, 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = jsonvalue.StringEnd(text, i) - 1
		case '{', '[':
			level++
			levels, spaces = max(levels, level), spaces+2*level
		case '}', ']':
			level--
		case ',':
			spaces += 2 * level
		}
	}
	return levels, spaces
}
