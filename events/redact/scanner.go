package redact

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

const (
	// maxNesting is how many times JSON is looked for in a string in JSON. Deeper, it is read as text.
	maxNesting = 8
	// maxPooled is the largest buffer worth keeping between scans.
	maxPooled = 1 << 20
)

// A scanner lists the edits that one input needs. Each method adds edits
// relative to the bytes that it was given, and its caller moves them.
type scanner struct {
	names      *names
	formats    *formatIndex
	known      [2]*secretSet
	definition bool // the input contains schemas and templates
	taught     bool // the scope already has all that is in found
	inText     bool // some free text has had a secret in it, by its format or its name

	edits []edit
	found []string

	nesting   int
	unescaped [maxNesting + 1][]byte // a buffer for each level of nesting
	memo      keyMemo
	keys      []key // of the objects that are open
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(s *Scope) *scanner {
	sc := scanners.Get().(*scanner)
	sc.names, sc.formats = &s.redactor.names, indexedFormats()
	sc.known = [2]*secretSet{&s.redactor.known, &s.known}
	return sc
}

func (sc *scanner) release() {
	for _, buffer := range sc.unescaped {
		if cap(buffer) > maxPooled {
			return
		}
	}
	*sc = scanner{unescaped: sc.unescaped, keys: sc.keys[:0]}
	scanners.Put(sc)
}

// content scans the characters of a string, as JSON if that is what they are.
func (sc *scanner) content(text []byte) {
	if sc.nesting < maxNesting && holdsJSON(text) {
		first := len(sc.edits)
		sc.nesting++
		sc.document(text, nil)
		sc.nesting--
		// A secret's own quote or comma may have been read as syntax.
		if sc.knownWithSigns(text) && sc.knownWithSigns(apply(text, merge(slices.Clone(sc.edits[first:])))) {
			sc.knownValues(text)
		}
		return
	}
	sc.text(text)
	sc.knownValues(text)
}

// knownWithSigns reports whether text holds a known value that is more than one word.
func (sc *scanner) knownWithSigns(text []byte) (found bool) {
	for _, set := range sc.known {
		set.find(text, func(start, end int) { found = found || !(urlSafe | dot).all(text[start:end]) })
	}
	return found
}

func (sc *scanner) knownValues(text []byte) {
	if len(text) < minSecret {
		return
	}
	sc.known[0].find(text, sc.replace)
	sc.known[1].find(text, sc.replace)
}

func (sc *scanner) startsKnown(text []byte) bool {
	return sc.known[0].root.longest(text) > 0 || sc.known[1].root.longest(text) > 0
}

func holdsJSON(text []byte) bool {
	i := spaces.skip(text, 0)
	if i == len(text) || text[i] != '{' && text[i] != '[' && text[i] != '"' {
		return false
	}
	last := text[spaces.back(text, len(text))-1]
	return (last == '}' || last == ']' || last == '"') && jsontext.Value(text).IsValid(jsonvalue.Lenient)
}

// text looks for token formats and for values that follow a secret name.
func (sc *scanner) text(text []byte) {
	if sc.taught && !sc.inText {
		return // what the scope has learned changes nothing here
	}
	edits, triggers := len(sc.edits), &sc.formats.triggers
	for i := 0; i < len(text); i++ {
		if !triggers[text[i]] {
			continue
		}
		end := sc.token(text, i)
		if end == 0 {
			switch text[i] {
			case ':', '=':
				end = sc.assignment(text, i)
			case '-':
				end = sc.flag(text, i)
			}
		}
		i = max(i, end-1)
	}
	sc.inText = sc.inText || len(sc.edits) > edits
}

// roomy doubles a full list. append grows a long one by a quarter, and so copies it five times over.
func roomy[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list))
}

func (sc *scanner) replace(start, end int) {
	sc.edits = append(roomy(sc.edits), edit{start, end, Placeholder})
}

// hide replaces text[start:end] and remembers it.
func (sc *scanner) hide(text []byte, start, end int) {
	if secret := text[start:end]; len(secret) > 0 && string(secret) != Placeholder {
		sc.replace(start, end)
		sc.remember(secret)
	}
}

// hideNumber keeps whole numbers whole and fractions fractions.
func (sc *scanner) hideNumber(text []byte, start, end int) {
	number, with := text[start:end], "0"
	if bytes.ContainsAny(number, ".eE") {
		with = "0.5"
	}
	if string(number) != with {
		sc.edits = append(sc.edits, edit{start, end, with})
	}
}

func (sc *scanner) remember(secret []byte) {
	if !sc.taught && len(secret) >= minSecret {
		sc.found = append(roomy(sc.found), string(secret))
	}
}

// hideLiterals hides what a template in text[start:end] spells out, and leaves its references.
func (sc *scanner) hideLiterals(text []byte, start, end int) {
	text = text[:end]
	literal := start
	for i := start; i < end; i++ {
		after := referenceEnd(text, i)
		if after == 0 {
			continue
		}
		sc.hideFragment(text, literal, i)
		if n := bytes.Index(text[i:after], []byte(":-")); n >= 0 && text[i] == '$' {
			sc.hide(text, i+n+len(":-"), after-1)
		}
		literal, i = after, after-1
	}
	if literal == start {
		sc.hide(text, start, end)
	} else {
		sc.hideFragment(text, literal, end)
	}
}

// hideFragment passes over what only joins references, as in "Bearer ${A}:${B}".
func (sc *scanner) hideFragment(text []byte, start, end int) {
	if word := bytes.Trim(text[start:end], " :;,=/.-_@"); len(word) > 0 && !isScheme(word) {
		sc.hide(text, start, end)
	}
}

// referenceEnd returns the end of the ${VAR} or {{tag}} at i, or 0.
func referenceEnd(text []byte, i int) int {
	const longest = 512
	rest := text[i:min(len(text), i+longest)]
	if len(rest) < 2 || rest[1] != '{' || rest[0] != '$' && rest[0] != '{' {
		return 0
	}
	closer := "}"
	if rest[0] == '{' || at(rest, 2) == '{' {
		closer = "}}"
	}
	if n := bytes.Index(rest, []byte(closer)); n >= 0 {
		return i + n + len(closer)
	}
	return 0
}
