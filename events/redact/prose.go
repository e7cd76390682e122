package redact

import "bytes"

// isWord reports whether a value could be a word of a sentence or a name in code.
func isWord(value []byte) bool {
	return (letters | underscore | nonASCII).all(bytes.TrimRight(value, ".:"))
}

// isCommonWord lists what follows a secret name in messages, usage text and type declarations.
func isCommonWord(word []byte) bool {
	return isOneOf(word,
		"string", "str", "text", "bytes", "int", "number", "bool", "boolean", "any", "object", "value", "optional",
		"required", "missing", "invalid", "expired", "empty", "unset", "set", "ok", "error", "failed", "denied",
		"incorrect", "wrong", "unknown", "unexpected", "hidden", "redacted", "enabled", "disabled", "inherit",
		"a", "an", "the", "is", "was", "to", "or", "and", "for", "if", "in", "not", "no", "yes", "must", "can",
		"cannot", "with", "when", "your", "new", "await", "flag", "option", "argument", "instead",
		"token", "tokens", "auth", "authentication", "scheme", "header", "permission")
}

// isStandIn reports whether value only holds the place of a secret: ***, <token>, $TOKEN or %s.
func isStandIn(value []byte) bool {
	if len(value) == 0 {
		return true
	}
	first, rest, last := value[0], value[1:], value[len(value)-1]
	switch first {
	case '*', '.', '|', '>', '?':
		return len(bytes.TrimLeft(value, "*.|>-?")) == 0
	case '<':
		return (letters | underscore | dash | blanks).all(bytes.TrimSuffix(rest, []byte(">")))
	case '$':
		return (upper|digits|underscore).all(rest) && (upper.any(rest) || len(rest) < 2) || at(rest, 0) == '('
	case '%':
		return len(rest) == 1
	case '{', '[':
		return len(rest) == 0 || isOneOf(bytes.TrimRight(rest, "]"), "redacted") ||
			first == '{' && (letters|underscore|dot).all(rest[:len(rest)-1]) && (last == '}' || letters.has(last))
	}
	return false
}

// isCode reports whether the value at start is an expression: getenv("X"), cfg.Token, or name itself handed on.
func isCode(text []byte, start int, name []byte) bool {
	window := text[:min(len(text), start+maxName)]
	if hasAt(text, start, "func(") || isSpacedAssignment(text, start) && isExpression(window, start) {
		return true
	}
	end := (letters | underscore | dot).skip(window, start)
	path, next := window[start:end], at(text, end)
	if len(path) == 0 || digits.has(next) {
		return false
	}
	if next == '(' || next == '[' || next == '<' {
		// A generated password can hold a bracket too, but seldom goes on like arguments.
		after := at(text, (letters|underscore|dot).skip(window, end+1))
		return bytes.IndexByte([]byte(`)]>,("'`+"\n"), after) >= 0
	}
	owner, _, dotted := bytes.Cut(path, []byte("."))
	if dotted && isOneOf(owner, "self", "this", "os", "process", "env", "config", "cfg", "settings", "args", "opts", "options", "req", "request", "input", "var") {
		return true
	}
	member := path[bytes.LastIndexByte(path, '.')+1:]
	return bytes.EqualFold(member, name[bytes.LastIndexByte(name, '.')+1:]) && (dotted || next == ',' || next == ')' || next == ';' || spaces.has(at(text, start-1)))
}

// isSpacedAssignment reports whether "= " stands before start, as it does in code more often than in data.
func isSpacedAssignment(text []byte, start int) bool { return hasAt(text, start-2, "= ") }

// isExpression reports whether a call, an index or a field such as state.secret starts at start.
func isExpression(text []byte, start int) bool {
	end := (identifier | dot).skip(text, start)
	path, next := text[start:end], at(text, end)
	return letters.has(at(text, start)) &&
		(next == '(' || next == '[' || spaces.has(next) && dot.any(path) && !digits.any(path))
}
