package jsonvalue_test

import (
	"errors"
	"strings"
	"testing"

	"graph/shapes/jsonvalue"
)

func TestParseAndPrintKeepValues(t *testing.T) {
	for text, want := range map[string]string{
		`{"b": 0.10, "a": 9223372036854775807123}`: `{"a":9223372036854775807123,"b":0.10}`,
		"\ufeff[1e400,\r\n -0]\r\n":                `[1e400,-0]`,
		`"\u003cb\u003e \u00e9"`:                   `"<b> é"`,
		`{"b":"\ud800","a":1}`:                     `{"a":1,"b":"\ud800"}`,
		`{"\ud800":1,"\\ud800":2}`:                 `{"\\ud800":2,"\ud800":1}`,
		`{"a":2,"a":1}`:                            `{"a":1}`,
		"\"\u009b31m\x7f\\u001b £\"":               `"\u009b31m\u007f\u001b £"`,
		"\"a\xffb\"":                               "\"a\ufffdb\"",
	} {
		value, err := jsonvalue.Parse([]byte(text))
		if err != nil {
			t.Fatalf("Parse(%q): %v", text, err)
		}
		if got, err := jsonvalue.Sorted(value); err != nil || string(got) != want {
			t.Errorf("Sorted(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestPrettyIndents(t *testing.T) {
	got, err := jsonvalue.Pretty([]byte(`{"b":[],"a":[1,{}]}`))
	if want := "{\n  \"a\": [\n    1,\n    {}\n  ],\n  \"b\": []\n}"; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestDecodeAndMarshalKeepDigits(t *testing.T) {
	const text = `{"a":[0.10,9223372036854775807,1E3],"b":"<&>"}`
	tree, err := jsonvalue.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if got := jsonvalue.MustMarshal(tree); string(got) != text {
		t.Errorf("got %s", got)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\n  \"é\": tru }": "line 2, column 11",
		`{"a":1} {"b":2}`:   "line 1, column 9",
		"":                  "unexpected end of text",
	} {
		if _, err := jsonvalue.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v; want %q", text, err, want)
		}
	}
}

func TestParseLimitsDepth(t *testing.T) {
	nested := func(depth int) []byte {
		return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))
	}
	if _, err := jsonvalue.Parse(nested(jsonvalue.MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := jsonvalue.Parse(nested(jsonvalue.MaxDepth + 1)); !errors.Is(err, jsonvalue.ErrTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}
