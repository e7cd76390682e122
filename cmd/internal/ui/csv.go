package ui

import (
	"slices"
	"strings"
	"unicode"
)

// SpreadsheetText puts an apostrophe before text that a spreadsheet would run as a formula, or
// turn into a number, a date or a truth value. Text that starts with one gets another, so it can always be taken off.
func SpreadsheetText(text string) string {
	trimmed := strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	if strings.IndexAny(text, "'\t\r\n") == 0 || strings.IndexAny(trimmed, "=+-@#＝＋－＠") == 0 || readsAsValue(trimmed) {
		return "'" + text
	}
	return text
}

// readsAsValue holds for a truth value, and for digits with no words but those of numbers, dates and times.
func readsAsValue(text string) bool {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		return true
	}
	if strings.IndexAny(text, `{["`) == 0 || !strings.ContainsFunc(text, unicode.IsDigit) {
		return false
	}
	const months = " january february march april may june july august september october november december"
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) }) {
		word = strings.ToLower(word)
		if !slices.Contains([]string{"e", "t", "a", "p", "am", "pm"}, word) && (len(word) < len("jan") || !strings.Contains(months, " "+word)) {
			return false
		}
	}
	return true
}
