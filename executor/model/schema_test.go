package model

import (
	"fmt"
	"strings"
	"testing"
)

func TestEnforceable(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object","required":["z"],"properties":{"z":{"type":"integer","minimum":1},"a":{"enum":["x"]}}}`: `{"type":"object","required":["z"],"properties":{"z":{"type":"integer"},"a":{"enum":["x"],"type":"string"}},"additionalProperties":false}`,
		`{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`:                                  `{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`,
		`{"type":"number","enum":[0.10]}`: `{"type":"number","enum":[0.10]}`,
		// One provider or the other refuses these.
		`{"enum":["x",null]}`:                          "",
		`{"type":["string","null"],"enum":["x",null]}`: "",
		`{"type":"string","anyOf":[{"enum":["x"]}]}`:   "",
		// Closing any of these would force an empty or a wrong answer.
		`{"type":"object"}`:                                                         "",
		`{"type":"object","properties":{}}`:                                         "",
		`{"type":"object","properties":{"a":{"type":"object"}}}`:                    "",
		`{"type":"object","properties":{"a":{}}}`:                                   "",
		`{"type":"object","required":["b"],"properties":{"a":{"type":"string"}}}`:   "",
		`{"type":"object","additionalProperties":{"type":"string"}}`:                "",
		`{"type":"object","properties":{"a":{"$ref":"#/definitions/a"}}}`:           "",
		`{"type":"object","properties":{"a":{"type":"array"},"b":{"type":"null"}}}`: "",
	} {
		if got, ok := enforceable([]byte(schema)); ok != (want != "") || ok && string(got.text) != want {
			t.Errorf("%s: got %s, %v", schema, got.text, ok)
		}
	}
}

func TestAProvidersLimitsOnASchema(t *testing.T) {
	for property, most := range map[string]int{`{"type":"string"}`: 24, `{"type":["string","null"]}`: 16} {
		var properties []string
		for i := range most + 1 {
			properties = append(properties, fmt.Sprintf(`"p%d":%s`, i, property))
			if _, ok := enforceable([]byte(`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}`)); ok != (i < most) {
				t.Errorf("%d of %s: got %v", i+1, property, ok)
			}
		}
	}
}

func TestParametersArePlainlyAnObject(t *testing.T) {
	for schema, want := range map[string]string{
		`true`: `{"type":"object","properties":{}}`,
		`{"oneOf":[{"required":["a"]}],"properties":{"a":{"default":0.10}}}`: `{"type":"object","properties":{"a":{"default":0.10}}}`,
	} {
		if got := string(parameters([]byte(schema))); got != want {
			t.Errorf("%s: got %s", schema, got)
		}
	}
}

func TestUnfence(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1":                                  "a: 1",
		"Here:\n```yaml\na: 1\n```\nDone.":      "a: 1",
		"a: |\n  ```\n  code\n  ```\n":          "a: |\n  ```\n  code\n  ```\n",
		"```yaml\na: |\n  ```\n  x\n  ```\n```": "a: |\n  ```\n  x\n  ```",
	} {
		if got := Unfence(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
