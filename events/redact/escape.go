package redact

import (
	"bytes"
	"encoding/hex"
	"unicode/utf16"
	"unicode/utf8"
)

// unescape appends the characters of a JSON string, given without its quotes.
// It is the package's own so that it agrees with toEscaped on every offset.
func unescape(to, raw []byte) []byte {
	for {
		i := bytes.IndexByte(raw, '\\')
		if i < 0 {
			return append(to, raw...)
		}
		r, width := readEscape(raw[i:])
		to = utf8.AppendRune(append(to, raw[:i]...), r)
		raw = raw[i+width:]
	}
}

// toEscaped turns merged edits of the characters of a string into edits of raw, its JSON form.
func toEscaped(edits []edit, raw []byte) {
	plain, escaped := 0, 0
	seek := func(offset int) int {
		for plain < offset {
			n := bytes.IndexByte(raw[escaped:min(len(raw), escaped+offset-plain)], '\\')
			if n < 0 {
				plain, escaped = offset, escaped+offset-plain
				break
			}
			r, width := readEscape(raw[escaped+n:])
			plain, escaped = plain+n+utf8.RuneLen(r), escaped+n+width
		}
		return escaped
	}
	for i := range edits {
		edits[i].start = seek(edits[i].start)
		edits[i].end = seek(edits[i].end)
	}
}

func readEscape(raw []byte) (r rune, width int) {
	switch raw[1] {
	case 'n':
		return '\n', 2
	case 't':
		return '\t', 2
	case 'r':
		return '\r', 2
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	case 'u':
		if r = readUnit(raw[2:]); !utf16.IsSurrogate(r) {
			return r, 6
		}
		if hasAt(raw, 6, `\u`) {
			if pair := utf16.DecodeRune(r, readUnit(raw[8:])); pair != utf8.RuneError {
				return pair, 12
			}
		}
		return utf8.RuneError, 6
	}
	return rune(raw[1]), 2
}

func readUnit(raw []byte) rune {
	var unit [2]byte
	if _, err := hex.Decode(unit[:], raw[:4]); err != nil {
		return utf8.RuneError
	}
	return rune(unit[0])<<8 | rune(unit[1])
}
