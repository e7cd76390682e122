package jsonvalue

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// writeBytes is how much a printer gathers before it writes.
const writeBytes = 64 << 10

// Pretty is the form in which graph prints JSON: sorted keys, two-space
// indents, no HTML escaping and no raw control characters. Of repeated keys it keeps the last.
func Pretty(value jsontext.Value) ([]byte, error) {
	return (&printer{text: value, indented: true}).print()
}

// Sorted is [Pretty] on one line. Values that differ only in spacing, key order
// or escapes give the same bytes.
func Sorted(value jsontext.Value) (jsontext.Value, error) {
	return (&printer{text: value}).print()
}

// Println writes [Pretty] or [Sorted] and a newline, without holding all of a large value's text.
func Println(to io.Writer, value jsontext.Value, pretty bool) error {
	rest, err := (&printer{text: value, indented: pretty, to: to}).print()
	if err == nil {
		_, err = to.Write(append(rest, '\n'))
	}
	return err
}

// print returns what it has not written.
func (p *printer) print() ([]byte, error) {
	if err := validate(p.text); err != nil {
		return nil, err
	}
	room := len(p.text) + len("\n")
	if p.indented {
		room *= 2
	}
	if p.to != nil {
		room = min(room, 2*writeBytes)
	}
	p.containers, p.out = outline(p.text), make([]byte, 0, room)
	p.value(place{at: p.next(0)}, 0)
	return escapeControls(p.out), p.err
}

// A printer sorts without moving text twice. jsontext sorts by formatting an object
// again inside each one around it, which takes seconds on deep or wide results.
type printer struct {
	text     []byte
	indented bool
	// containers holds, for each array and object in the order in which they open, the place just past it.
	containers []place
	members    []member // of the objects being printed
	out        []byte
	// to, if set, takes out whenever that is full, until it has failed with err.
	to  io.Writer
	err error
}

// A place is an offset in the text, and how many containers open before it.
type place struct{ at, opened int }

type member struct {
	name  []byte // unescaped
	key   int
	value place
}

func outline(text []byte) (containers []place) {
	var open []int
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = StringEnd(text, i) - 1
		case '{', '[':
			open, containers = append(open, len(containers)), append(containers, place{})
		case '}', ']':
			containers[open[len(open)-1]], open = place{at: i + 1, opened: len(containers)}, open[:len(open)-1]
		}
	}
	return containers
}

// next passes white space and separators.
func (p *printer) next(i int) int {
	for p.text[i] <= ' ' || p.text[i] == ',' || p.text[i] == ':' {
		i++
	}
	return i
}

// past returns the place just past the value at start.
func (p *printer) past(start place) place {
	switch i := start.at; p.text[i] {
	case '{', '[':
		return p.containers[start.opened]
	case '"':
		return place{StringEnd(p.text, i), start.opened}
	default:
		for i < len(p.text) && p.text[i] > ' ' && p.text[i] != ',' && p.text[i] != '}' && p.text[i] != ']' {
			i++
		}
		return place{i, start.opened}
	}
}

func (p *printer) value(start place, depth int) place {
	end := p.past(start)
	switch raw := p.text[start.at:end.at]; raw[0] {
	case '{':
		p.object(place{start.at + 1, start.opened + 1}, depth)
	case '[':
		p.array(place{start.at + 1, start.opened + 1}, depth)
	case '"':
		p.string(raw)
	default:
		p.out = append(p.out, raw...)
	}
	return end
}

func (p *printer) array(inside place, depth int) {
	p.out = append(p.out, '[')
	count := 0
	for inside.at = p.next(inside.at); p.text[inside.at] != ']'; inside.at = p.next(inside.at) {
		p.startItem(count, depth)
		inside = p.value(inside, depth+1)
		count++
	}
	p.close(']', count, depth)
}

func (p *printer) object(inside place, depth int) {
	first := len(p.members)
	for key := p.next(inside.at); p.text[key] != '}'; key = p.next(inside.at) {
		end := StringEnd(p.text, key)
		m := member{name: p.text[key+1 : end-1], key: key, value: place{p.next(end), inside.opened}}
		if bytes.IndexByte(m.name, '\\') >= 0 {
			name, err := jsontext.AppendUnquote(nil, p.text[key:end])
			if err != nil {
				name = append([]byte{0xff}, m.name...) // a lone surrogate, kept apart from every real name
			}
			m.name = name
		}
		p.members, inside = append(p.members, m), p.past(m.value)
	}
	members := p.members[first:]
	slices.SortFunc(members, func(a, b member) int {
		if order := bytes.Compare(a.name, b.name); order != 0 {
			return order
		}
		return b.key - a.key
	})
	members = slices.CompactFunc(members, func(a, b member) bool { return bytes.Equal(a.name, b.name) })
	p.out = append(p.out, '{')
	for i, m := range members {
		p.startItem(i, depth)
		p.string(p.text[m.key:StringEnd(p.text, m.key)])
		if p.out = append(p.out, ':'); p.indented {
			p.out = append(p.out, ' ')
		}
		p.value(m.value, depth+1)
	}
	p.close('}', len(members), depth)
	p.members = p.members[:first]
}

// string drops needless escapes, unless it has a lone surrogate, which can be written only as the escape that it came as.
func (p *printer) string(quoted []byte) {
	if bytes.IndexByte(quoted, '\\') >= 0 {
		if characters, err := jsontext.AppendUnquote(nil, quoted); err == nil {
			p.out, _ = jsontext.AppendQuote(p.out, characters) // they are valid
			return
		}
	}
	p.out = append(p.out, quoted...)
}

func (p *printer) startItem(index, depth int) {
	if p.to != nil && len(p.out) >= writeBytes {
		if p.err == nil {
			_, p.err = p.to.Write(escapeControls(p.out))
		}
		p.out = p.out[:0]
	}
	if index > 0 {
		p.out = append(p.out, ',')
	}
	p.newline(depth + 1)
}

func (p *printer) close(bracket byte, items, depth int) {
	if items > 0 {
		p.newline(depth)
	}
	p.out = append(p.out, bracket)
}

func (p *printer) newline(depth int) {
	if p.indented {
		p.out = append(p.out, '\n')
		for range depth {
			p.out = append(p.out, ' ', ' ')
		}
	}
}

// escapeControls escapes DEL and the C1 controls, which JSON allows raw and terminals obey.
func escapeControls(text []byte) []byte {
	if bytes.IndexByte(text, 0x7f) < 0 && bytes.IndexByte(text, 0xc2) < 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == 0x7f:
			out = append(out, `\u007f`...)
		case text[i] == 0xc2 && i+1 < len(text) && text[i+1] >= 0x80 && text[i+1] <= 0x9f:
			i++
			out = fmt.Appendf(out, `\u%04x`, text[i])
		default:
			out = append(out, text[i])
		}
	}
	return out
}
