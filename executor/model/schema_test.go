package model

import "testing"

func TestEnforceable(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"object","required":["z"],"properties":{"z":{"type":"integer","minimum":1},"a":{"enum":[0.10]}}}`: `{"type":"object","required":["z"],"properties":{"z":{"type":"integer"},"a":{"enum":[0.10]}},"additionalProperties":false}`,
		`{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`:                                   `{"type":"array","items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`,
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
