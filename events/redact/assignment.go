package redact

import (
	"bytes"

	"graph/shapes/jsonvalue"
)

// maxName bounds how far a name is followed back from its sign.
const maxName = 96

// A label is a secret name in free text, with what surrounds it.
type label struct {
	name       []byte
	start      int
	sign       byte
	quoted     bool
	tight      bool // no space follows the sign
	startsLine bool
}

// assignment hides the value after the : or = at i if a secret name stands before it.
// It returns where the scan may go on, or 0.
func (sc *scanner) assignment(text []byte, i int) int {
	l, ok := sc.labelBefore(text, i)
	if !ok {
		return 0
	}
	next := at(text, i+1)
	value := i + 1
	switch {
	case next == l.sign: // == and ::
		return 0
	case l.sign == ':' && next == '-' && hasAt(text, l.start-2, "${"):
		end := max(referenceEnd(text, l.start-2)-1, i+2)
		sc.hideValue(text, i+2, end)
		return end
	case l.sign == ':' && next == '=', l.sign == '=' && next == '>':
		value, l.sign, l.startsLine = value+1, '=', false
	}
	l.tight = !blanks.has(at(text, value))
	if l.sign == '=' && !l.tight && !blanks.has(at(text, i-1)) && value == i+1 && !quotes.has(at(text, value+1)) {
		return 0 // an empty value
	}
	value = blanks.skip(text, value)
	switch first := at(text, value); {
	case quotes.has(first), first == '\\' && quotes.has(at(text, backslashesAfter(text, value))):
		return sc.quotedValue(text, value, l.quoted)
	case l.quoted && (first == '{' || first == '[') && referenceEnd(text, value) == 0:
		return sc.bracketedValue(text, value)
	case l.quoted && digits.has(first) && !identifier.has(at(text, (digits|dot).skip(text, value))):
		end := (digits | dot).skip(text, value)
		sc.hideNumber(text, value, end)
		sc.remember(text[value:end])
		return end
	}
	return sc.bareValue(text, value, l)
}

func (sc *scanner) labelBefore(text []byte, sign int) (label, bool) {
	end := blanks.back(text, sign)
	quoted := quotes.has(at(text, end-1))
	if quoted {
		end = backslashesBefore(text, end-1)
		if quotes.has(at(text, end-1)) {
			return label{}, false
		}
	}
	start := nameStart(text, end)
	name := text[start:end]
	if len(name) == 0 || !sc.names.secret(name) && (!isValueLabel(name) || !sc.pairedWithSecret(text, start)) {
		return label{}, false
	}
	if at(text, start-1) == '/' && text[sign] == ':' || quoted && !quotes.has(at(text, start-1)) && !blanks.has(at(text, start-1)) {
		return label{}, false // a path, as in "/etc/passwd: no such file"
	}
	indent := (blanks | dash | quotes).back(text, start)
	startsLine := newlines.has(at(text, indent-1)) && (text[sign] == ':' || indent == start)
	return label{name: name, start: start, sign: text[sign], quoted: quoted, startsLine: startsLine}, true
}

func nameStart(text []byte, end int) int {
	floor := max(0, end-maxName)
	start := floor + nameBytes.back(text[floor:], end-floor)
	if start < end && at(text, start-1) == '\\' {
		return start + 1 // the n of \n
	}
	return start
}

// pairedWithSecret reports whether the "value" at i follows `name: DB_PASSWORD` in JSON or YAML.
func (sc *scanner) pairedWithSecret(text []byte, i int) bool {
	const between = spaces | quotes | punctuation | base64Signs
	end := between.back(text, i)
	start := nameStart(text, end)
	labelEnd := between.back(text, start)
	return sc.names.secret(text[start:end]) && isNameLabel(text[nameStart(text, labelEnd):labelEnd])
}

func backslashesBefore(text []byte, i int) int {
	for at(text, i-1) == '\\' {
		i--
	}
	return i
}

func backslashesAfter(text []byte, i int) int {
	for at(text, i) == '\\' {
		i++
	}
	return i
}

// quotedValue hides the string that opens at i, perhaps with an escaped quote.
// One that is never closed ends with its line.
func (sc *scanner) quotedValue(text []byte, i int, sure bool) int {
	quote := backslashesAfter(text, i)
	start, escapes := quote+1, quote-i
	if first := at(text, start); !sure && (spaces.has(first) || bytes.IndexByte([]byte("),;]}+"), first) >= 0) {
		return 0 // the quote closes a string in code, as in input("Password: ")
	}
	end := start
	for ; end < len(text) && inLine.has(text[end]); end++ {
		// Each level of escaping doubles the backslashes that stand for one.
		if text[end] == text[quote] && (end-backslashesBefore(text, end))%(2*escapes+2) == escapes {
			sc.hideValue(text, start, end-escapes)
			return end + 1
		}
	}
	sc.hideValue(text, start, end)
	return end
}

// bracketedValue hides the strings of the object or array at i, which may be cut short.
func (sc *scanner) bracketedValue(text []byte, i int) int {
	for depth := 0; i < len(text); i++ {
		switch b := text[i]; {
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			if depth--; depth == 0 {
				return i
			}
		case quotes.has(b):
			end := jsonvalue.StringEnd(text, i)
			if end-1 > i && text[end-1] == b {
				end--
			}
			if at(text, blanks.skip(text, end+1)) != ':' {
				sc.hideValue(text, i+1, end)
			}
			i = end
		case digits.has(b):
			end := (digits | dot).skip(text, i)
			sc.hideNumber(text, i, end)
			sc.remember(text[i:end])
			i = end - 1
		case letters.has(b):
			end := letters.skip(text, i)
			if !isOneOf(text[i:end], "true", "false", "null", "none") {
				return i
			}
			i = end - 1
		case !spaces.has(b) && b != ',' && b != ':':
			return i
		}
	}
	return i
}

// bareValue hides a value without quotes, unless it reads as prose or code.
func (sc *scanner) bareValue(text []byte, start int, l label) int {
	if word := letters.skip(text, start); isScheme(text[start:word]) && at(text, word) == ' ' {
		start = word + 1
		end := wordEnd(text, start)
		if isCommonWord(text[start:end]) || isStandIn(text[start:end]) {
			return 0
		}
		sc.hideValue(text, start, end)
		return end
	}
	if isCode(text, start, l.name) {
		return 0
	}
	if before := at(text, l.start-1); before == '?' || before == '&' {
		text = text[:parameterEnd(text, start)]
	}
	end := wordEnd(text, start)
	word := text[start:end]
	switch {
	case len(word) == 0:
		return 0
	case isOneOf(word, "true", "false", "null", "nil", "none", "undefined"), isStandIn(word):
		return end
	case l.sign == ':' && isOneOf(l.name[lastWord(l.name):], "cookie") && bytes.IndexByte(word, '=') > 0:
		end = (inLine &^ quotes).skip(text, start)
		sc.rememberParts(text[start:end])
	case l.sign == '=' && l.tight:
		if l.startsLine && (upper | digits | underscore).all(l.name) {
			end = variableEnd(text, start)
		}
	case isWord(word):
		if end = wordsEnd(text, start, end, l); end == 0 {
			return 0
		}
	case isOneOf(l.name, "token") && !alnum.any(word): // unexpected token: <
		return end
	}
	sc.hideValue(text, start, end)
	return end
}

// wordsEnd judges a value that starts with a plain word, and returns its end or 0 for prose.
func wordsEnd(text []byte, start, end int, l label) int {
	if isCommonWord(bytes.TrimRight(text[start:end], ".:")) {
		return 0
	}
	last := newlines.has(at(text, blanks.skip(text, end)))
	everyday := isOneOf(l.name, "token", "auth", "authorization", "secret", "secrets", "cookie", "cookies", "credential", "credentials")
	switch {
	case end-start >= 20:
		return end
	case last && (l.startsLine || !everyday && l.sign == ':'):
		return end
	case l.startsLine && !everyday && blanks.has(text[end]):
		return blanks.back(text, inLine.skip(text, end))
	}
	return 0
}

// variableEnd returns the end of the value of a NAME=value line. Only in a list
// of variables is that the end of the line; alone, a command may follow.
func variableEnd(text []byte, start int) int {
	isVariable := func(line int) bool {
		end := (upper | digits | underscore).skip(text, line)
		return end > line && at(text, end) == '='
	}
	line, end := inLine.back(text, start), inLine.skip(text, start)
	if isVariable(newlines.skip(text, end)) || line > 0 && isVariable(inLine.back(text, newlines.back(text, line))) {
		return blanks.back(text, end)
	}
	return max((^spaces).skip(text, start), wordEnd(text, start))
}

// flag hides the value of `--password value`, whose dashes start at i.
func (sc *scanner) flag(text []byte, i int) int {
	if at(text, i+1) != '-' || urlSafe.has(at(text, i-1)) {
		return 0
	}
	name := urlSafe.skip(text, i)
	if at(text, name) != ' ' || !sc.names.secretFlag(text[i:name]) {
		return 0
	}
	start := name + 1
	if quotes.has(at(text, start)) {
		return sc.quotedValue(text, start, false)
	}
	if at(text, start) == '-' {
		return 0
	}
	end := wordEnd(text, start)
	word := text[start:end]
	if isCommonWord(bytes.TrimRight(word, ".:")) || isStandIn(word) || (upper | underscore).all(word) {
		return 0 // usage text
	}
	sc.hideValue(text, start, end)
	return end
}

// wordEnd returns the end of an unquoted value, without the punctuation around it or the pairs that follow it.
func wordEnd(text []byte, start int) int {
	end := start
	for end < len(text) && inWord.has(text[end]) {
		if after := referenceEnd(text, end); after > 0 {
			start, end = after, after
			continue
		}
		b := text[end]
		if (b == '&' || b == ';' || b == ',') && startsPair(text, end+1) || b == '\\' && (at(text, end+1) == 'n' || quotes.has(at(text, end+1))) {
			break
		}
		end++
	}
	for end > start && bytes.IndexByte([]byte(",;)}]\\"), text[end-1]) >= 0 && !hasAt(text, end-len(Placeholder), Placeholder) {
		end--
	}
	return end
}

// parameterEnd returns the end of a value in a URL's query.
func parameterEnd(text []byte, i int) int {
	for i < len(text) && inWord.has(text[i]) && text[i] != '&' && text[i] != '#' {
		i = max(i+1, referenceEnd(text, i))
	}
	return i
}

func startsPair(text []byte, i int) bool {
	end := urlSafe.skip(text, i)
	return end > i && at(text, end) == '='
}

// hideValue hides a value found in free text, where it may be a mask or a reference instead.
func (sc *scanner) hideValue(text []byte, start, end int) {
	if start >= end || isStandIn(text[start:end]) {
		return
	}
	if sc.definition || referenceEnd(text[:end], start) > 0 {
		sc.hideLiterals(text, start, end)
		return
	}
	sc.hide(text, start, end)
}

// rememberParts learns the long values of "name=value; name=value", which is how cookies travel.
func (sc *scanner) rememberParts(text []byte) {
	const shortestSession = 16
	if bytes.IndexByte(text, '=') < 0 {
		return
	}
	for pair := range bytes.SplitSeq(text, []byte("; ")) {
		if name, value, _ := bytes.Cut(pair, []byte("=")); len(value) >= shortestSession && !isOneOf(name, "domain", "path", "expires") {
			sc.remember(value)
		}
	}
}
