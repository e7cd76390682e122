package schema

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"graph/catalog/suggest"
	"graph/shapes/jsonvalue"
)

const (
	maxQuoted = 300 // characters of a path, of a list of allowed values or of alternatives
	maxHints  = 50  // looking for a near name is costly
)

type finding struct {
	path    []string
	keyword string
	text    string
}

// An explainer words the validator's errors, whose own messages quote values.
type explainer struct {
	outline *Outline
	tree    any
	found   []finding
}

func (e explainer) findings(err *jsonschema.ValidationError) []finding {
	e.collect(err)
	slices.SortFunc(e.found, func(a, b finding) int {
		return cmp.Or(slices.CompareFunc(a.path, b.path, compareSteps), cmp.Compare(a.text, b.text))
	})
	return e.found
}

// compareSteps puts item 2 before item 10.
func compareSteps(a, b string) int {
	index := func(step string) int {
		if step == "" || step[0] > '9' {
			return -1
		}
		i, err := strconv.Atoi(step)
		if err != nil {
			return -1
		}
		return i
	}
	return cmp.Or(cmp.Compare(index(a), index(b)), cmp.Compare(a, b))
}

func (e *explainer) collect(err *jsonschema.ValidationError) {
	path := err.InstanceLocation
	add := func(keyword, text string) { e.found = append(e.found, finding{path, keyword, text}) }
	switch k := err.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		if len(err.Causes) == 0 {
			add("schema", "doesn't match the schema")
		}
		for _, cause := range err.Causes {
			e.collect(cause)
		}
	case *kind.Required:
		for _, name := range k.Missing {
			add("required", fmt.Sprintf("missing required property %q%s", name, e.misspelt(path, name)))
		}
	case *kind.AdditionalProperties:
		known := e.outline.keysAt(path)
		for _, name := range slices.Sorted(slices.Values(k.Properties)) {
			hint := ""
			if len(e.found) < maxHints {
				hint = suggest.Hint(name, known)
			}
			add("additionalProperties", fmt.Sprintf("unknown property %q%s", clip(name), hint))
		}
	case *kind.AnyOf:
		add("anyOf", e.alternatives(err))
	case *kind.OneOf:
		if len(k.Subschemas) > 0 {
			add("oneOf", "matches more than one alternative of oneOf")
		} else {
			add("oneOf", e.alternatives(err))
		}
	case *kind.Not:
		add("not", `matches what "not" forbids`)
	case *kind.FalseSchema:
		add("false", "is not allowed")
	case *kind.RefCycle:
		add("$ref", "can't be checked: the schema's $ref leads back to itself")
	default:
		keyword := "schema"
		if keywords := k.KeywordPath(); len(keywords) > 0 {
			keyword = keywords[0]
		}
		add(keyword, cmp.Or(rule(k), "breaks the rule "+keyword))
	}
}

func (e *explainer) alternatives(err *jsonschema.ValidationError) string {
	var texts []string
	for _, cause := range err.Causes {
		first := explainer{outline: e.outline, tree: e.tree}.findings(cause)[0]
		texts = append(texts, at(first.path[min(len(err.InstanceLocation), len(first.path)):], first.text))
	}
	return clip(strings.Join(slices.Compact(texts), "; or "))
}

// misspelt points to an undeclared property whose name is close to the missing one.
func (e *explainer) misspelt(path []string, missing string) string {
	value := e.tree
	for _, token := range path {
		value = step(value, token)
	}
	object, _ := value.(map[string]any)
	if len(e.found) >= maxHints || len(object) > maxHints {
		return ""
	}
	known := e.outline.keysAt(path)
	var strays []string
	for name := range object {
		if !slices.Contains(known, name) {
			strays = append(strays, name)
		}
	}
	if near := suggest.Nearest(missing, strays); len(near) > 0 {
		return fmt.Sprintf("; is %q a slip for it?", near[0])
	}
	return ""
}

func rule(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return "must be one of " + clip(string(jsonvalue.MustMarshal(k.Want)))
	case *kind.Const:
		return "must be " + clip(string(jsonvalue.MustMarshal(k.Want)))
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Pattern:
		return "must match the pattern " + clip(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items", k.Want)
	case *kind.MinProperties:
		return fmt.Sprintf("must have %d or more properties", k.Want)
	case *kind.MaxProperties:
		return fmt.Sprintf("must have %d or fewer properties", k.Want)
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be greater than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.UniqueItems:
		return fmt.Sprintf("items %d and %d must differ", k.Duplicates[0], k.Duplicates[1])
	case *kind.PropertyNames:
		return fmt.Sprintf("the property name %q is not allowed", clip(k.Property))
	case *kind.DependentRequired:
		return fmt.Sprintf("property %q also needs %s", k.Prop, strings.Join(k.Missing, ", "))
	case *kind.Dependency:
		return fmt.Sprintf("property %q also needs %s", k.Prop, strings.Join(k.Missing, ", "))
	}
	return ""
}

func decimal(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}

// at writes a path as templates do.
func at(path []string, text string) string {
	if len(path) == 0 {
		return text
	}
	return clip(strings.Join(path, ".")) + ": " + text
}

func clip(text string) string {
	if len(text) <= maxQuoted {
		return text
	}
	return strings.ToValidUTF8(text[:maxQuoted], "") + "…"
}
