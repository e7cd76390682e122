// Package schema checks JSON values against JSON Schemas, and reads what a
// schema says about a value's types, defaults and secrets.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"graph/shapes/jsonvalue"
)

const (
	// MaxProblems bounds what is reported about one value.
	MaxProblems = 20
	// maxDigits bounds the length and the exponent of a number that is compared:
	// exact arithmetic would write 1e999999999 out in full.
	maxDigits    = 1000
	matchTimeout = time.Second
	location     = "graph:///schema"
)

// A Schema is compiled, and safe for concurrent use.
type Schema struct {
	compiled        *jsonschema.Schema
	outline         *Outline
	comparesNumbers bool
}

// An Error says why a schema doesn't compile.
type Error struct {
	Path    []string // where in the schema, if that is known
	Message string
}

func (e *Error) Error() string { return at(e.Path, e.Message) }

// A Violation is a broken rule. It never holds the value that broke it.
type Violation struct {
	Path    string `json:"path"` // dotted, as in a template
	Keyword string `json:"keyword"`
}

// Compile reads text as draft 2020-12, or as the draft that it declares. It
// follows no reference that leaves the schema. Its error is an [*Error].
func Compile(text jsontext.Value) (*Schema, error) {
	tree, err := jsonvalue.Decode(text)
	if err != nil {
		return nil, &Error{Message: err.Error()}
	}
	if path, found := findHugeNumber(tree); found {
		return nil, &Error{Path: path, Message: hugeNumber(path).text}
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(nil)
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(location, tree); err != nil {
		return nil, explainCompile(err)
	}
	compiled, err := compiler.Compile(location)
	if err != nil {
		return nil, explainCompile(err)
	}
	return &Schema{compiled: compiled, outline: outlineOf(tree), comparesNumbers: comparesNumbers(tree)}, nil
}

func explainCompile(err error) *Error {
	if load, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		target := strings.TrimPrefix(load.URL, "graph:///")
		return &Error{Message: fmt.Sprintf("refers to %q, but a schema can't load a file or a URL; copy that part under $defs", target)}
	}
	if meta, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](meta.Err); ok {
			first := explainer{outline: &Outline{}}.findings(invalid)[0]
			return &Error{Path: first.path, Message: first.text}
		}
	}
	return &Error{Message: strings.ReplaceAll(err.Error(), location, "")}
}

// Outline is the outline of the schema.
func (s *Schema) Outline() *Outline { return s.outline }

// Problems explains, in order of path, how a tree from [jsonvalue.Decode]
// breaks the schema. It never quotes a value, which may be a secret.
func (s *Schema) Problems(tree any) []string {
	var problems []string
	for _, f := range s.check(tree) {
		problems = append(problems, at(f.path, f.text))
	}
	problems = slices.Compact(problems)
	if more := len(problems) - MaxProblems; more > 0 {
		return append(problems[:MaxProblems:MaxProblems], fmt.Sprintf("and %d more", more))
	}
	return problems
}

// Violations is [Schema.Problems] as data.
func (s *Schema) Violations(tree any) []Violation {
	var violations []Violation
	for _, f := range s.check(tree) {
		if v := (Violation{strings.Join(f.path, "."), f.keyword}); !slices.Contains(violations, v) {
			violations = append(violations, v)
		}
		if len(violations) == MaxProblems {
			break
		}
	}
	return violations
}

func (s *Schema) check(tree any) []finding {
	if s.comparesNumbers {
		if path, found := findHugeNumber(tree); found {
			return []finding{hugeNumber(path)}
		}
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(tree))
	if !ok {
		return nil
	}
	return explainer{outline: s.outline, tree: tree}.findings(invalid)
}

// comparesNumbers errs towards true.
func comparesNumbers(tree any) bool {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if key == "uniqueItems" || comparesNumbers(value) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(tree, comparesNumbers)
	case string:
		return tree == "integer" || strings.Contains(tree, "json-schema.org")
	case json.Number:
		return true
	}
	return false
}

func hugeNumber(path []string) finding {
	return finding{path, "type", fmt.Sprintf("number is past the limit of %d digits or an exponent of ±%[1]d", maxDigits)}
}

// findHugeNumber returns the first such path in order, so that its answer is stable.
func findHugeNumber(tree any) (path []string, found bool) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if rest, ok := findHugeNumber(value); ok && (!found || key < path[0]) {
				path, found = append([]string{key}, rest...), true
			}
		}
	case []any:
		for i, value := range tree {
			if rest, ok := findHugeNumber(value); ok {
				return append([]string{strconv.Itoa(i)}, rest...), true
			}
		}
	case json.Number:
		return nil, isHuge(string(tree))
	}
	return path, found
}

func isHuge(number string) bool {
	e := strings.IndexAny(number, "eE")
	if e < 0 {
		return len(number) > maxDigits
	}
	exponent, err := strconv.Atoi(number[e+1:])
	return err != nil || e > maxDigits || exponent > maxDigits || exponent < -maxDigits
}

// compilePattern prefers Go's linear-time engine. Schemas are written for
// ECMAScript's, so lookarounds and backreferences go to one that backtracks.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = matchTimeout
	return backtracking{re}, nil
}

type backtracking struct{ *regexp2.Regexp }

func (b backtracking) MatchString(s string) bool {
	matched, err := b.Regexp.MatchString(s)
	return err == nil && matched
}
