package catalog_test

import (
	"slices"
	"strings"
	"testing"

	"graph/catalog"
	"graph/catalog/schema"
	"graph/shapes/jsonvalue"
)

const login = `{"type":"object","required":["user"],"properties":{
	"user":{"type":"string"},"pin":{"type":"string","writeOnly":true},"tries":{"type":"integer","default":3}}}`

func TestPrepare(t *testing.T) {
	tool := &catalog.Definition{InputSchema: []byte(login)}
	for _, c := range [][4]string{
		{`{"user":"a","n":0.10}`, `{"user":"a","n":0.10,"tries":3}`, "", ""},
		{`{"user":"a","pin":1234}`, `{"user":"a","pin":1234,"tries":3}`, "pin: must be of type string, not number", "/pin"},
		{`[]`, `[]`, "input must be a JSON object", ""},
	} {
		p := tool.Prepare([]byte(c[0]))
		if got := [4]string{c[0], string(p.Input), strings.Join(p.Problems, "\n"), strings.Join(p.Secret, " ")}; got != c {
			t.Errorf("got %q, want %q", got, c)
		}
	}
}

func TestABrokenSchemaStillKeepsItsSecrets(t *testing.T) {
	tool := &catalog.Definition{File: "a.yaml", InputSchema: []byte(`{"properties":{"pin":{"type":"txt","writeOnly":true}}}`)}
	p := tool.Prepare([]byte(`{"pin":"1"}`))
	if len(p.Problems) != 1 || !strings.HasPrefix(p.Problems[0], "a.yaml: input_schema: ") || !slices.Equal(p.Secret, []string{"/pin"}) {
		t.Errorf("got %+v", p)
	}
}

func TestCheckOutput(t *testing.T) {
	result := []byte(`{"tries":"x"}`)
	got := (&catalog.Definition{OutputSchema: []byte(login)}).CheckOutput(result)
	if want := []schema.Violation{{Keyword: "required"}, {Path: "tries", Keyword: "type"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := (&catalog.Definition{}).CheckOutput(result); got != nil {
		t.Errorf("got %v without a schema", got)
	}
}

func TestInputStaysText(t *testing.T) {
	const unsafe = `"$1"`
	for _, c := range [][3]string{ // the command line split at |, the value, the problem
		{"sh|-c|echo {{input.v}}", "a;b", unsafe},
		{"sh|-c|echo {{input.v}}", "a b", unsafe},
		{"sh|-c|echo {{input.v}}", "~", unsafe},
		{"sh|-c|echo {{input.v}}", "v1.2/é..HEAD~3", ""},
		{`sh|-c|echo "{{input.v}}"`, "two words?", ""},
		{`sh|-c|echo "{{input.v}}" {{ input.v }}`, "two words", unsafe},
		{`sh|-c|echo "{{input.v}}"`, "$HOME", unsafe},
		{`sh|-c|echo '{{input.v}}'`, "it's", unsafe},
		{"bash|-ceuo|pipefail|echo {{input.v}}", "a\nb", unsafe},
		{"bash|--norc|-o|pipefail|-c|-e|--|echo {{input.v}}", "a&b", unsafe},
		{"/bin/zsh|-lc|{{input.v}}", "-x;b", unsafe},
		{"env|A=1|bash|-c|echo {{input.v}}", "`b`", unsafe},
		{"sh|-c|echo {{#input.list}}{{item}} {{/input.list}}", "a>b", unsafe},
		{`bash|-ceuo|pipefail|echo "$1"|name|{{input.v}}`, "a;b", ""},
		{`sh|-c|echo "$1"|sh|{{input.v}}`, "-c a;b", ""},
		{"bash|script.sh|-c|{{input.v}}", "a;b", ""},
		{"git|-c|{{input.v}}", "a;b", ""},
		{"git|{{input.v}}", "a\x00b", "NUL"},
	} {
		argv := strings.Split(c[0], "|")
		tool := &catalog.Definition{Exec: &catalog.Exec{Command: argv[0], Args: argv[1:]}}
		input := jsonvalue.MustMarshal(map[string]any{"v": c[1], "list": []any{map[string]any{"item": c[1]}}})
		got := strings.Join(tool.Prepare(input).Problems, "\n")
		if (got == "") != (c[2] == "") || !strings.Contains(got, c[2]) {
			t.Errorf("%q with %q gave %q, want %q", argv, c[1], got, c[2])
		}
	}
}

func TestBuildInput(t *testing.T) {
	declared := []byte(`{"$defs":{"id":{"type":"string"}},"properties":{"s":{"type":"string"},"ref":{"$ref":"#/$defs/id"},
		"opt":{"anyOf":[{"$ref":"#/$defs/id"},{"type":"null"}]},"enum":{"enum":["1",2]},"n":{"type":"number"},"either":{"type":["string","integer"]}}}`)
	for pair, want := range map[string]string{
		"s=1.10": `"1.10"`, "s=true": `"true"`, "s=": `""`, `s="a=b"`: `"\"a=b\""`, "ref=123": `"123"`,
		"opt=123": `"123"`, "opt=null": `null`, "enum=1": `"1"`, "enum=2": `2`, "n=0.10": `0.10`, "n=x": `"x"`,
		"either=7": `7`, "either=007": `"007"`, "either=1.10": `"1.10"`, "free=[1, 2]": `[1,2]`, "free=007": `"007"`, `free="a"`: `"a"`,
	} {
		key, _, _ := strings.Cut(pair, "=")
		if got, err := catalog.BuildInput(nil, []string{pair}, declared); err != nil || string(got) != `{"`+key+`":`+want+`}` {
			t.Errorf("%s gave %s, %v; want %s", pair, got, err, want)
		}
	}
	if got, err := catalog.BuildInput([]byte(`{"z":1.0,"a":1}`), []string{"a=2", "b=3", "a=4"}, nil); string(got) != `{"z":1.0,"a":4,"b":3}` {
		t.Errorf("got %s, %v", got, err)
	}
	for _, c := range [][2]string{{"[]", "a=1"}, {"{}", "a"}, {"{}", "=1"}, {"{}", "a=\xff"}} {
		if got, err := catalog.BuildInput([]byte(c[0]), c[1:], nil); err == nil {
			t.Errorf("%q gave %s, want an error", c, got)
		}
	}
	if got := catalog.InputKeys([]byte(login)); !slices.Equal(got, []string{"pin", "tries", "user"}) {
		t.Errorf("got the keys %v", got)
	}
}

func BenchmarkPrepare(b *testing.B) {
	tool := &catalog.Definition{InputSchema: []byte(login)}
	for b.Loop() {
		tool.Prepare([]byte(`{"user":"a","pin":"1234"}`))
	}
}
