package schema_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"graph/catalog/schema"
	"graph/shapes/jsonvalue"
)

func problems(t *testing.T, text, value string) []string {
	t.Helper()
	s, err := schema.Compile([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	tree, err := jsonvalue.Decode([]byte(value))
	if err != nil {
		t.Fatal(err)
	}
	return s.Problems(tree)
}

func TestProblemsNameTheRuleAndNoValue(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`
	const huge = "number is past the limit of 1000 digits or an exponent of ±1000"
	for _, c := range [][3]string{
		{`{"properties":{"a":{"items":{"type":"integer"}}}}`, `{"a":[1,"hush"]}`, "a.1: must be of type integer, not string"},
		{`{"required":["base"]}`, `{"bsae":"hush"}`, `missing required property "base"; is "bsae" a slip for it?`},
		{`{"properties":{"base":{}},"additionalProperties":false}`, `{"bas":1}`, `unknown property "bas"; did you mean base?`},
		{`{"enum":["a",0.10],"pattern":"^a"}`, `"hush"`, `must be one of ["a",0.10]`},
		{`{"pattern":"^(?!h)"}`, `"hush"`, "must match the pattern ^(?!h)"},
		{`{"pattern":"^(?!h)"}`, `"fine"`, ""},
		{`{"anyOf":[{"type":"null"},{"maxLength":2}]}`, `"hush"`, "must be of type null, not string; or must have a length of at most 2"},
		{`{"maximum":9007199254740992}`, `9007199254740993`, "must be at most 9007199254740992"},
		{`{"multipleOf":0.1}`, `0.3`, ""},
		{`{"items":{"minimum":0}}`, `[1e999999999]`, "0: " + huge},
		{`{"uniqueItems":true}`, `[1,1e-999999999]`, "1: " + huge},
		{`{"items":{"type":"number"}}`, `[1e999999999]`, ""},
		{`{` + draft7 + `,"definitions":{"m":{"format":"email"}},"items":[{"$ref":"#/definitions/m"}]}`, `["hush"]`, "0: must have the format email"},
		{`{"$ref":"#"}`, `1`, "can't be checked: the schema's $ref leads back to itself"},
	} {
		if got := strings.Join(problems(t, c[0], c[1]), "\n"); got != c[2] {
			t.Errorf("%s on %s gave %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestProblemsAreOrderedAndBounded(t *testing.T) {
	got := problems(t, `{"items":false}`, "["+strings.Repeat("1,", 99)+"1]")
	if len(got) != schema.MaxProblems+1 || got[2] != "2: is not allowed" || got[schema.MaxProblems] != "and 80 more" {
		t.Errorf("got %q", got)
	}
}

func TestCompileExplains(t *testing.T) {
	other := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(other, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{
		fmt.Sprintf(`{"$ref":%q}`, "file://"+other): "can't load a file or a URL",
		`{"$ref":"other.json"}`:                     `refers to "other.json"`,
		`{"$ref":"#/$defs/gone"}`:                   "#/$defs/gone",
		`{"properties":{"a":{"type":"strng"}}}`:     "properties.a.type: must be one of",
		`{"maximum":1e999999999}`:                   "maximum: number is past the limit",
	} {
		if _, err := schema.Compile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestFillDefaults(t *testing.T) {
	outline := schema.NewOutline([]byte(`{"$defs":{"n":{"default":0.10}},"anyOf":[{"properties":{"no":{"default":1}}}],
		"properties":{"a":{"$ref":"#/$defs/n"},"list":{"items":{"properties":{"x":{"default":1},"y":{"default":[]}}}}}}`))
	for value, want := range map[string]string{
		`{}`:                               `{"a":0.10}`,
		`{"z":"\u0041","a":null}`:          `{"z":"\u0041","a":null}`,
		`{"list":[{},{"x":1e2},3],"z":{}}`: `{"list":[{"x":1,"y":[]},{"x":1e2,"y":[]},3],"z":{},"a":0.10}`,
	} {
		if got := outline.FillDefaults([]byte(value)); string(got) != want {
			t.Errorf("%s gave %s, want %s", value, got, want)
		}
	}
}

func TestSecrets(t *testing.T) {
	outline := schema.NewOutline([]byte(`{"$defs":{"s":{"$anchor":"s","writeOnly":true}},"properties":{
		"a/b":{"$ref":"#s"},"absent":{"writeOnly":true},"self":{"$ref":"#"},"open":{},
		"list":{"items":{"anyOf":[{"type":"null"},{"format":"password"}]}},
		"map":{"allOf":[{"additionalProperties":{"$ref":"#/$defs/s"}}]}}}`))
	got := outline.Secrets([]byte(`{"a/b":{"x":1},"open":1,"self":{"list":["x","y"]},"map":{"k":1}}`))
	if want := []string{"/a~1b", "/map/k", "/self/list/0", "/self/list/1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
