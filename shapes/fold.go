package shapes

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

const maxSampleBytes = 128

// folder walks one valid JSON text along a tree. Its methods take the offset of
// a value and return the offset past it.
type folder struct {
	*tree
	text []byte
}

// place is where a node stands, and what a node there weighs.
type place struct{ depth, weight int }

func (t *tree) fold(result []byte) {
	if t.weight == 0 {
		t.start(t.limitsOrDefault())
	}
	f := folder{t, result}
	t.root.now.present++
	f.value(&t.root, place{weight: 1}, 0)
}

func (f *folder) value(n *node, at place, start int) (end int) {
	n.touched = true
	switch f.text[start] {
	case '{':
		n.now.kinds |= kindObject
		n.now.objects++
		return f.object(n, at, start)
	case '[':
		n.now.kinds |= kindArray
		return f.array(n, at, start)
	case '"':
		n.now.kinds |= kindString
		end = jsonvalue.StringEnd(f.text, start)
	case 'n':
		n.now.kinds |= kindNull
		return start + len("null")
	case 't':
		n.now.kinds |= kindBoolean
		end = start + len("true")
	case 'f':
		n.now.kinds |= kindBoolean
		end = start + len("false")
	default:
		var kind kinds
		kind, end = scanNumber(f.text, start)
		n.now.kinds |= kind
	}
	if n.sample == nil || isEmpty(n.sample) && !isEmpty(f.text[start:end]) {
		n.sample = sample(f.text[start:end])
	}
	return end
}

func (f *folder) array(n *node, at place, start int) int {
	i := skipSpace(f.text, start+1)
	for f.text[i] != ']' {
		if n.items == nil && at.depth < f.depth {
			n.items = &node{}
			f.grow(at.weight)
		}
		if at.depth >= f.depth { // any growth may have raised the cut
			return skipRest(f.text, i)
		}
		n.items.now.present++
		i = skipSeparator(f.text, f.value(n.items, place{at.depth + 1, at.weight}, i))
	}
	return i + 1
}

func (f *folder) object(n *node, at place, start int) int {
	next := 0 // keys tend to come in the same order every time
	i := skipSpace(f.text, start+1)
	for f.text[i] != '}' {
		keyEnd := jsonvalue.StringEnd(f.text, i)
		if n.values == nil && at.depth < f.depth {
			next = f.findField(n, at, f.text[i:keyEnd], next)
		}
		if at.depth >= f.depth {
			return skipRest(f.text, i)
		}
		member, below := n.values, place{at.depth + 1, at.weight}
		if member != nil {
			member.now.present++
			below.weight *= f.limits.keys
		} else {
			member = n.fields[next]
			next++
			if member.lastOwner != n.now.objects {
				member.lastOwner = n.now.objects
				member.now.present++
			}
		}
		i = skipSeparator(f.text, f.value(member, below, skipSeparator(f.text, keyEnd)))
	}
	return i + 1
}

// findField returns the position of a key's field, which it adds if need be.
// That may instead turn n into a map, or cut off its children.
func (f *folder) findField(n *node, at place, quoted []byte, guess int) int {
	key := quoted[1 : len(quoted)-1]
	escaped := bytes.IndexByte(key, '\\') >= 0
	if !escaped && guess < len(n.fields) && n.fields[guess].key == string(key) {
		return guess
	}
	if escaped || !utf8.Valid(key) {
		key, _ = jsontext.AppendUnquote(nil, quoted) // bad characters become U+FFFD, as for readers
	}
	if position, known := n.index[string(key)]; known {
		return position
	}
	if len(n.fields) == f.limits.keys || len(key) > f.limits.keyBytes {
		f.collapse(n)
		f.fit()
		return 0
	}
	n.addField(&node{key: string(key)})
	f.grow(at.weight)
	return len(n.fields) - 1
}

// sample copies a scalar, cut short.
func sample(scalar []byte) jsontext.Value {
	switch {
	case scalar[0] == '"':
		return appendCutString(nil, scalar, maxSampleBytes)
	case len(scalar) > maxSampleBytes:
		return nil
	}
	return bytes.Clone(scalar)
}

func scanNumber(text []byte, start int) (kind kinds, end int) {
	kind = kindInteger
	exponent := false
	for end = start; end < len(text); end++ {
		if c := text[end]; c == '.' {
			kind = kindNumber
		} else if c == 'e' || c == 'E' {
			kind, exponent = kindNumber, true
		} else if (c < '0' || c > '9') && c != '-' && c != '+' {
			break
		}
	}
	const exactDigits, longestFloat = 15, len("-0.0000012345678901234567")
	switch number := text[start:end]; {
	case len(number) > longestFloat:
		kind |= pastFloat64 | pastInt64
	case exponent:
		if _, err := strconv.ParseFloat(string(number), 64); err != nil {
			kind |= pastFloat64
		}
	case kind == kindInteger && len(number) > exactDigits:
		kind |= pastFloat64
		if _, err := strconv.ParseInt(string(number), 10, 64); err != nil {
			kind |= pastInt64
		}
	}
	return kind, end
}
