// Package redact takes secrets out of JSON and text before they are recorded.
package redact

import "github.com/go-json-experiment/json/jsontext"

// Placeholder stands where a secret was.
const Placeholder = "[redacted]"

type Options struct{ Redact, Keep, Environ, Credentials []string }
type Redactor struct{}
type Scope struct{}

func New(Options) *Redactor                     { return &Redactor{} }
func (r *Redactor) NewScope() *Scope            { return &Scope{} }
func (r *Redactor) SecretName(name string) bool { panic("unwritten") }
func (s *Scope) Learn(values ...string)         {}
func (s *Scope) LearnEnv(name, value string)    {}
func (s *Scope) JSON(value jsontext.Value, marked []string) (clean jsontext.Value, paths []string) {
	return value, nil
}
func (s *Scope) Definition(value jsontext.Value) (clean jsontext.Value, paths []string) {
	return value, nil
}
func (s *Scope) Text(text string) string { return text }
