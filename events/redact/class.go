package redact

// A class is a set of bytes.
type class uint16

const (
	lower class = 1 << iota
	upper
	digits
	underscore
	dash
	dot
	blanks
	newlines
	quotes
	base64Signs // + / =
	nonASCII
	punctuation // the rest

	letters    = lower | upper
	alnum      = letters | digits
	identifier = alnum | underscore
	urlSafe    = identifier | dash
	nameBytes  = urlSafe | dot | nonASCII
	spaces     = blanks | newlines
	inLine     = ^newlines
	inWord     = ^(spaces | quotes)
)

var classes = func() (table [256]class) {
	for i := range table {
		table[i] = classOf(byte(i))
	}
	return table
}()

func classOf(b byte) class {
	switch {
	case 'a' <= b && b <= 'z':
		return lower
	case 'A' <= b && b <= 'Z':
		return upper
	case '0' <= b && b <= '9':
		return digits
	case b >= 0x80:
		return nonASCII
	}
	switch b {
	case '_':
		return underscore
	case '-':
		return dash
	case '.':
		return dot
	case ' ', '\t':
		return blanks
	case '\n', '\r', 0:
		return newlines
	case '"', '\'', '`':
		return quotes
	case '+', '/', '=':
		return base64Signs
	}
	return punctuation
}

func (c class) has(b byte) bool { return classes[b]&c != 0 }

// skip returns the end of the run that starts at i.
func (c class) skip(text []byte, i int) int {
	for i < len(text) && c.has(text[i]) {
		i++
	}
	return i
}

// back returns the start of the run that ends at i.
func (c class) back(text []byte, i int) int {
	for i > 0 && c.has(text[i-1]) {
		i--
	}
	return i
}

func (c class) all(text []byte) bool { return c.skip(text, 0) == len(text) }
func (c class) any(text []byte) bool { return !(^c).all(text) }

// at is text[i], with a newline beyond either end.
func at(text []byte, i int) byte {
	if i < 0 || i >= len(text) {
		return '\n'
	}
	return text[i]
}

func hasAt(text []byte, i int, s string) bool {
	return i >= 0 && i+len(s) <= len(text) && string(text[i:i+len(s)]) == s
}

// isOneOf compares an ASCII word with lower-case words, ignoring its case.
func isOneOf(word []byte, words ...string) bool {
next:
	for _, candidate := range words {
		if len(candidate) != len(word) {
			continue
		}
		for i, b := range word {
			if b|0x20 != candidate[i] {
				continue next
			}
		}
		return true
	}
	return false
}
