package catalog

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/schema"
	"graph/shapes/jsonvalue"
)

// Prepared is a call's input, checked against its tool.
type Prepared struct {
	Input    jsontext.Value // with defaults filled in, and all other bytes kept
	Problems []string       // empty if the tool may run; they never quote a value
	Secret   []string       // JSON Pointers of the values that the schema marks secret, valid input or not
}

// Prepare fills in the defaults and checks the input. No input counts as {}.
func (d *Definition) Prepare(input jsontext.Value) Prepared {
	if len(input) == 0 {
		input = jsontext.Value("{}")
	}
	outline := d.input().outline
	if d.Kind != KindMCP { // a server fills in its own
		input = outline.FillDefaults(input)
	}
	return Prepared{Input: input, Problems: d.problems(input), Secret: outline.Secrets(input)}
}

func (d *Definition) problems(input jsontext.Value) []string {
	declared := d.input()
	if declared.err != nil && d.Kind != KindMCP { // the user can't mend a server's schema, so the server is left to judge
		return []string{fmt.Sprintf("%s: input_schema: %v", cmp.Or(d.File, d.Name), declared.err)}
	}
	tree, err := jsonvalue.Decode(input)
	if err != nil || input.Kind() != '{' {
		return []string{errNotObject.Error()}
	}
	if declared.schema != nil {
		if problems := declared.schema.Problems(tree); len(problems) > 0 {
			return problems
		}
	}
	if d.Exec != nil {
		return d.argumentProblems(tree)
	}
	return nil
}

// CheckOutput says where a result breaks the declared output schema, if there
// is one. A schema that doesn't compile is one violation, of "$schema".
func (d *Definition) CheckOutput(result jsontext.Value) []schema.Violation {
	if d.Kind == KindBuiltin {
		return nil // its result is a Go type that the tests hold to the schema
	}
	declared := d.output()
	if declared.err != nil {
		return []schema.Violation{{Keyword: "$schema"}}
	}
	if declared.schema == nil {
		return nil
	}
	tree, err := jsonvalue.Decode(result)
	if err != nil {
		return []schema.Violation{{Keyword: "type"}}
	}
	return declared.schema.Violations(tree)
}
