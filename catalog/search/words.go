package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

// words yields the runs of letters and digits in text. In scripts that are written without spaces, each character is one.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := -1
		for i, r := range text {
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
			alone := r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
			if start >= 0 && (!inWord || alone) {
				if !yield(text[start:i]) {
					return
				}
				start = -1
			}
			if alone && !yield(string(r)) {
				return
			}
			if start < 0 && inWord && !alone {
				start = i
			}
		}
		if start >= 0 {
			yield(text[start:])
		}
	}
}

// humps splits getHTTPStatus into get, HTTP and Status. It returns nil for a word that is all of one piece.
func humps(word string) []string {
	if len(word) < 2 || !strings.ContainsFunc(word[1:], unicode.IsUpper) {
		return nil
	}
	var parts []string
	letters, start := []rune(word), 0
	for i := 1; i < len(letters); i++ {
		rest := letters[i+1:]
		endsAcronym := len(rest) > 0 && unicode.IsLower(rest[0]) && string(rest) != "s" // URLs is one piece
		if unicode.IsUpper(letters[i]) && (!unicode.IsUpper(letters[i-1]) || endsAcronym) {
			parts, start = append(parts, string(letters[start:i])), i
		}
	}
	if start == 0 {
		return nil
	}
	return append(parts, string(letters[start:]))
}

// stem is the same for an English singular and its plural. It need not be a word: both cache and caches give cach.
func stem(word string) string {
	word = strings.ToLower(word)
	if len(word) > 2 && strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		word = word[:len(word)-1]
	}
	switch {
	case len(word) <= 3:
		return word
	case strings.HasSuffix(word, "ie"):
		return word[:len(word)-2] + "y"
	case slices.ContainsFunc([]string{"che", "she", "sse", "use", "xe"}, func(end string) bool { return strings.HasSuffix(word, end) }):
		return word[:len(word)-1]
	default:
		return word
	}
}

func isFiller(word string) bool {
	switch strings.ToLower(word) {
	case "a", "an", "and", "by", "for", "from", "i", "in", "is", "it", "me", "my", "of", "on", "or", "that", "the", "to", "with":
		return true
	default:
		return false
	}
}

// oneSlip reports whether a and b differ by one letter added, dropped or replaced, or by two that are swapped.
func oneSlip(a, b []rune) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for len(a) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) != len(b) {
		return slices.Equal(a, b[1:])
	}
	return len(a) > 0 && slices.Equal(a[1:], b[1:]) || len(a) > 1 && a[0] == b[1] && a[1] == b[0] && slices.Equal(a[2:], b[2:])
}
