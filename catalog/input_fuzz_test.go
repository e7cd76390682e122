package catalog_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"graph/catalog"
	"graph/shapes/jsonvalue"
)

// A pair sets its own key, to the text as typed or to the JSON that it is, and touches no other.
func FuzzBuildInput(f *testing.F) {
	const typed = `{"type":"object","properties":{"id":{"type":"string"},"n":{"type":["integer","null"]}}}`
	f.Add(`{"id":1,"x":[0.10]}`, "id=2003886907", typed)
	f.Add(`{"n":1,"\u006e":2}`, "n=9223372036854775807", typed)
	f.Add(`{}`, `a"b={"c": 1}`, `{"$ref":"#/$defs/a","$defs":{"a":{"anyOf":[{"$ref":"#"},{"additionalProperties":{"enum":["1"]}}]}}}`)
	f.Fuzz(func(t *testing.T, baseText, pair, schemaText string) {
		base, err := jsonvalue.Parse([]byte(baseText))
		if err != nil || base.Kind() != '{' {
			return
		}
		inputSchema, _ := jsonvalue.Parse([]byte(schemaText)) // a tool may have none
		key, text, isPair := strings.Cut(pair, "=")
		built, err := catalog.BuildInput(base, []string{pair}, inputSchema)
		if sound := isPair && key != "" && utf8.ValidString(pair); sound != (err == nil) && len(text) < jsonvalue.MaxDepth {
			t.Fatalf("got %s, %v", built, err)
		} else if err != nil {
			return
		}
		got, want := decoded(t, built).(map[string]any), decoded(t, base).(map[string]any)
		want[key] = text
		if value, err := jsonvalue.Parse([]byte(text)); err == nil && got[key] != text && (schemaText != typed || key != "id") {
			want[key] = decoded(t, value)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, want %s", built, jsonvalue.MustMarshal(want))
		}
	})
}

func decoded(t *testing.T, value []byte) any {
	t.Helper()
	tree, err := jsonvalue.Decode(value)
	if err != nil || !json.Valid(value) {
		t.Fatalf("%s: %v", value, err)
	}
	return tree
}
