// Package redact takes secrets out of JSON and text before they are recorded.
//
// A scan only lists edits against its input, so every other byte stays as it
// was, and an input without secrets is neither copied nor decoded into values.
package redact

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Placeholder stands where a secret was.
const Placeholder = "[redacted]"

// Options say what is secret besides the built-in names and formats.
type Options struct {
	// Redact adds names and Keep exempts them, in any case or spelling. Keep wins.
	Redact, Keep []string
	// Environ holds KEY=value entries. The values of secret-named variables are secrets.
	Environ []string
	// Credentials are secrets from the configuration.
	Credentials []string
}

// A Redactor holds what is secret for a whole process. It is immutable.
type Redactor struct {
	names names
	known secretSet
}

// New returns a Redactor. It is cheap enough to call at every start.
func New(options Options) *Redactor {
	r := &Redactor{names: newNames(options.Redact, options.Keep)}
	for _, entry := range options.Environ {
		if name, value, _ := strings.Cut(entry, "="); r.SecretName(name) {
			r.known.learn(value)
		}
	}
	for _, credential := range options.Credentials {
		r.known.learn(credential)
	}
	return r
}

// SecretName reports whether values under name are secrets.
func (r *Redactor) SecretName(name string) bool {
	return r.names.secret([]byte(name))
}

// A Scope holds the secrets of one root call. Whatever it redacts that has 8
// characters or more, it also redacts wherever that reappears. It is safe for
// concurrent use.
type Scope struct {
	redactor *Redactor
	mu       sync.RWMutex
	known    secretSet
	learned  []string
}

// NewScope returns a scope that knows only the Redactor's secrets.
func (r *Redactor) NewScope() *Scope {
	return &Scope{redactor: r}
}

// Learn makes secrets of the values that have 8 characters or more.
func (s *Scope) Learn(values ...string) {
	s.learn(values)
}

// Learned returns the scope's own secrets, oldest first, for another process that works under the same root call.
func (s *Scope) Learned() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clip(s.learned)
}

// LearnEnv learns the value of an environment variable if its name is secret.
func (s *Scope) LearnEnv(name, value string) {
	if s.redactor.SecretName(name) {
		s.Learn(value)
	}
}

// JSON redacts value, which must be valid, and is returned itself if it holds no
// secret. marked are JSON Pointers to parts that are secret whatever their name.
// The dotted paths are sorted and cover all that changed; "" is the root.
func (s *Scope) JSON(value jsontext.Value, marked []string) (clean jsontext.Value, paths []string) {
	marks := newMarks(marked)
	return rewrite(value, s.find(func(sc *scanner) { sc.document(value, marks) }))
}

// Definition is JSON for values that contain JSON Schemas and templates. Schemas
// stay readable but for the sample values of secret properties, and ${VAR}
// references and {{tags}} stay.
func (s *Scope) Definition(value jsontext.Value) (clean jsontext.Value, paths []string) {
	return rewrite(value, s.find(func(sc *scanner) {
		sc.definition = true
		sc.document(value, nil)
	}))
}

// Text redacts a label, a name or a message.
func (s *Scope) Text(text string) string {
	data := []byte(text)
	edits := s.find(func(sc *scanner) { sc.content(data) })
	if len(edits) == 0 {
		return text
	}
	return string(apply(data, edits))
}

func rewrite(value jsontext.Value, edits []edit) (jsontext.Value, []string) {
	if len(edits) == 0 {
		return value, nil
	}
	clean := apply(value, edits)
	return clean, changedPaths(clean, edits)
}

// find scans once, and again if that taught the scope something: a secret may
// stand earlier in the input than the name that gives it away.
func (s *Scope) find(scan func(*scanner)) []edit {
	sc := newScanner(s)
	defer sc.release()
	size := s.read(sc, scan)
	if len(sc.found) > 0 && s.learn(sc.found) != size {
		sc.edits, sc.taught, sc.memo = sc.edits[:0], true, keyMemo{}
		s.read(sc, scan)
	}
	return merge(sc.edits)
}

// read scans, and returns the size of the set that the scan saw.
func (s *Scope) read(sc *scanner, scan func(*scanner)) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	scan(sc)
	return s.known.size
}

// learn returns the size of the set afterwards.
func (s *Scope) learn(values []string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.learned, s.known.heads = slices.Grow(s.learned, len(values)), slices.Grow(s.known.heads, len(values))
	for _, value := range values {
		before := s.known.size
		if s.known.learn(value); s.known.size != before {
			s.learned = append(s.learned, value)
		}
	}
	return s.known.size
}
