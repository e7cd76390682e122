package shapes

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

const (
	previewElements   = 2
	previewCharacters = 120
	previewDepth      = 64
	ellipsis          = "…"
)

// Preview is a compact copy of value with arrays cut to two elements and strings
// to 120 characters and "…". Keys and digits stay exact. Members that don't fit
// in maxBytes, or lie deeper than 64 levels, are left out. It is null if nothing
// fits or value is not JSON.
func Preview(value jsontext.Value, maxBytes int) jsontext.Value {
	if valid(value) {
		p := previewer{text: value}
		if _, fits := p.value(skipSpace(value, 0), maxBytes, 0); fits {
			return p.out
		}
	}
	return jsontext.Value("null")
}

type previewer struct{ text, out []byte }

// value copies the value at start unless that takes out past limit. It returns
// the offset past the value.
func (p *previewer) value(start, limit, depth int) (end int, fits bool) {
	room := limit - len(p.out)
	switch p.text[start] {
	case '[', '{':
		if room < len("[]") {
			return skipRest(p.text, start+1), false
		}
		return p.container(start, limit, depth), true
	case '"':
		end = jsonvalue.StringEnd(p.text, start)
		p.out = appendCutString(p.out, p.text[start:end], room)
		return end, len(p.out) <= limit
	}
	end = len(p.text)
	if length := bytes.IndexAny(p.text[start:], ",]} \t\r\n"); length >= 0 {
		end = start + length
	}
	if end-start > room {
		return end, false
	}
	p.out = append(p.out, p.text[start:end]...)
	return end, true
}

func (p *previewer) container(start, limit, depth int) (end int) {
	isObject := p.text[start] == '{'
	p.out = append(p.out, p.text[start])
	i := skipSpace(p.text, start+1)
	for kept := 0; p.text[i] != ']' && p.text[i] != '}' && depth < previewDepth; kept++ {
		if !isObject && kept == previewElements {
			break
		}
		mark := len(p.out)
		if kept > 0 {
			p.out = append(p.out, ',')
		}
		if isObject {
			keyEnd := jsonvalue.StringEnd(p.text, i)
			if len(p.out)+keyEnd-i > limit {
				p.out = p.out[:mark]
				break
			}
			p.out = append(append(p.out, p.text[i:keyEnd]...), ':')
			i = skipSeparator(p.text, keyEnd)
		}
		next, fits := p.value(i, limit-1, depth+1) // one byte is for the closing bracket
		i = skipSeparator(p.text, next)
		if !fits {
			p.out = p.out[:mark]
			break
		}
	}
	end = skipRest(p.text, i)
	p.out = append(p.out, p.text[end-1])
	return end
}

// appendCutString cuts a JSON string between characters, to the preview's
// length and, as far as it can, to room bytes.
func appendCutString(out, quoted []byte, room int) []byte {
	end, fitting := 1, 1
	for count := 0; end < len(quoted)-1 && count < previewCharacters; count++ {
		if end += characterLength(quoted[end:]); end+len(ellipsis+`"`) <= room {
			fitting = end
		}
	}
	if end == len(quoted)-1 && len(quoted) <= room {
		return append(out, quoted...)
	}
	return append(append(out, quoted[:fitting]...), ellipsis+`"`...)
}

// characterLength measures the first character in the rest of a JSON string.
func characterLength(rest []byte) int {
	const unit = len(`\u0000`)
	switch {
	case rest[0] != '\\':
		_, size := utf8.DecodeRune(rest)
		return size
	case rest[1] != 'u':
		return len(`\n`)
	case startsSurrogate(rest, "89abAB") && startsSurrogate(rest[unit:], "cdefCDEF"):
		return 2 * unit
	}
	return unit
}

// startsSurrogate reports whether text starts with \uD and then one of digits.
func startsSurrogate(text []byte, digits string) bool {
	return (bytes.HasPrefix(text, []byte(`\ud`)) || bytes.HasPrefix(text, []byte(`\uD`))) &&
		bytes.ContainsAny(text[3:4], digits)
}
