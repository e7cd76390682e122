package template_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"graph/catalog/template"
	"graph/shapes/jsonvalue"
)

const sample = `{"name":"héllo <b>","big":9223372036854775807,"price":0.10,"zero":0,"none":null,"no":false,"yes":true,
	"blank":"","empty":[],"tags":["a","b","c"],"trap":"{{input.name}}","deep":[[[[[[[{"k\"\u00e9":"low"}]]]]]]],"box":{"length":7,"0":"key"},
	"repos":[{"name":"x","input":"item","prs":[{"n":1},{"n":2,"name":null}]},{"name":"y","prs":[]}]}`

func rootsOf(tb testing.TB, input string) template.Roots {
	tb.Helper()
	text, err := jsonvalue.Parse([]byte(input))
	if err != nil {
		tb.Fatal(err)
	}
	return template.Roots{"input": template.Lazy(text)}
}

func render(text string, roots template.Roots) (string, error) {
	parsed, err := template.Parse(text)
	if err != nil {
		return "", err
	}
	return parsed.Render(roots)
}

func TestRender(t *testing.T) {
	roots := rootsOf(t, sample)
	for _, c := range [][2]string{
		{"{{ input.name }}", "héllo <b>"},
		{"{{input.big}} {{input.price}} {{input.no}} [{{input.none}}]", "9223372036854775807 0.10 false []"},
		{"{{input.tags.1}} {{input.tags.length}} {{input.name.length}}", "b 3 9"},
		{"{{input.box.length}} {{input.box.0}}", "7 key"},
		{"{{input.repos.0.prs.0}}", "{\n  \"n\": 1\n}"},
		{"{{input.deep.0.0.0.0.0.0.0.k\"é}} {{input.deep.0.0.0.0.0.0.length}}", "low 1"},
		{"{{input.trap}}", "{{input.name}}"},
		{`{"a":{"b":{{input.zero}}}}`, `{"a":{"b":0}}`},
		{"{{#input.tags}}{{@index}}={{.}}{{^@last}},{{/@last}}{{/input.tags}}", "0=a,1=b,2=c"},
		{"{{#input.tags}}{{#@first}}{{.}}{{/@first}}{{/input.tags}}", "a"},
		{"{{#input.repos}}{{#prs}}{{name}}{{n}}{{absent.key}} {{/prs}}{{^prs}}{{name}}@{{@index}}{{/prs}}{{/input.repos}}", "x1 2 y@1"},
		{"{{#input.repos.0}}{{input.zero}}{{/input.repos.0}}", "0"},
		{"{{#input.zero}}z{{/input.zero}}{{#input.name}}{{.}}{{/input.name}}", "zhéllo <b>"},
		{"{{^input.gone.far}}1{{/input.gone.far}}{{^input.none}}2{{/input.none}}{{^input.no}}3{{/input.no}}", "123"},
		{"{{^input.blank}}4{{/input.blank}}{{^input.empty}}5{{/input.empty}}{{^input.zero}}6{{/input.zero}}", "45"},
		{"a\n{{# input.yes }}\nb\n{{/ input.yes }}\nc", "a\n\nb\n\nc"},
	} {
		if got, err := render(c[0], roots); err != nil || got != c[1] {
			t.Errorf("%q gave %q, %v; want %q", c[0], got, err, c[1])
		}
	}
}

func TestErrors(t *testing.T) {
	roots := rootsOf(t, sample)
	for _, c := range []struct {
		text string
		kind error // nil for an error at load
		says string
	}{
		{"{{inptu.name}}", template.ErrUnknownRoot, "did you mean input?"},
		{"{{#E1}}{{/E1}}", template.ErrUnknownRoot, "roots: input"},
		{"{{input.repos.1.nme}}", template.ErrBadPath, "(keys: name, prs); did you mean name?"},
		{"{{#input.tags}}{{input.gone}}{{/input.tags}}", template.ErrBadPath, `no key "gone"`},
		{"{{input.tags.-1}}", template.ErrBadPath, "is an array"},
		{"{{input.tags.length.x}}", template.ErrBadPath, "is an array"},
		{"{{input.zero.length}}", template.ErrBadPath, "is a number"},
		{"{{input.tags.3}}", template.ErrEmptyData, "input.tags has length 3"},
		{"{{input.tags.99999999999999999999}}", template.ErrEmptyData, "length 3"},
		{"{{input.none.x}}", template.ErrEmptyData, "input.none is null"},
		{"{{! note }}", nil, "comments"},
		{"{{> part}}", nil, "partials"},
		{"{{{input.name}}}", nil, "triple"},
		{"a\n{{#input.tags}}\n{{.}}", nil, "line 2 of the template: the section input.tags is never closed"},
		{"{{#input.a}}{{/input.b}}", nil, "{{/input.a}} was expected"},
		{"{{/input.a}}", nil, "closes no section"},
		{"{{input.name", nil, "never closed"},
		{"{{input..name}}", nil, "not a path"},
		{"{{ }}", nil, "empty"},
		{"{{@index}}", nil, "only inside a section"},
		{strings.Repeat("{{#input}}", 101), nil, "limit of 100"},
	} {
		_, err := render(c.text, roots)
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.says)
		}
		for _, kind := range []error{template.ErrUnknownRoot, template.ErrBadPath, template.ErrEmptyData} {
			if errors.Is(err, kind) != errors.Is(c.kind, kind) {
				t.Errorf("%q: got %v, want the kind %v", c.text, err, c.kind)
			}
		}
	}
}

func TestRootsAndSplicedValues(t *testing.T) {
	parsed, err := template.Parse("{{input.zero}}{{#input.tags}}{{.}}{{/input.tags}}{{^E1.x}}{{key}}{{/E1.x}}")
	if err != nil {
		t.Fatal(err)
	}
	if got := parsed.Roots(); !slices.Equal(got, []string{"E1", "input"}) {
		t.Errorf("roots are %q", got)
	}
	roots := rootsOf(t, sample)
	roots["E1"] = nil
	var got []string
	_, err = parsed.RenderEach(roots, func(path, text string) { got = append(got, path+"="+text) })
	if want := []string{"input.zero=0", ".=a", ".=b", ".=c", "key="}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestTree(t *testing.T) {
	roots := rootsOf(t, sample)
	for _, c := range [][2]string{
		{`"{{input.big}}"`, `9223372036854775807`},
		{`{"z": "{{ input.price }}", "a": [1.50, " {{input.price}}", "{{input.none}}"]}`, `{"z":0.10,"a":[1.50," 0.10",null]}`},
		{`{"{{input.name}}":"{{input.tags}}","t":"{{input.trap}}"}`, `{"{{input.name}}":["a","b","c"],"t":"{{input.name}}"}`},
		{`["\"\u007b{input.name}}\"","{{input.tags.length}}","\ud800"]`, `["\"héllo <b>\"",3,"\ud800"]`},
		{`null`, `null`},
	} {
		tree, err := template.ParseTree([]byte(c[0]))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := tree.Render(roots); err != nil || string(got) != c[1] {
			t.Errorf("%s gave %s, %v; want %s", c[0], got, err, c[1])
		}
	}
	if _, err := template.ParseTree([]byte(`{"a":[0,"{{!}}"]}`)); err == nil || !strings.HasPrefix(err.Error(), "at a.1: ") {
		t.Errorf("got %v, want the string's place", err)
	}
}

func TestAWholeValueIsPassedOnAsItCame(t *testing.T) {
	const value = `{"z":"\ud800","a":[0.10,{"b":1,"b":2}]}`
	roots := rootsOf(t, `{"v":`+value+`,"many":[`+strings.Repeat(`{"n":"1"},`, 10_000)+`{}]}`)
	tree, err := template.ParseTree([]byte(`["{{input.v}}","{{input.v.z}}","{{input.v.a.1.b}}","{{input.many}}"]`))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := tree.Render(roots); err != nil || !strings.HasPrefix(string(got), `[`+value+`,"\ud800",2,[{"n":"1"},`) {
		t.Errorf("got %.100s, %v", got, err)
	}
	if allocations := testing.AllocsPerRun(1, func() { _, _ = tree.Render(roots) }); allocations > 100 {
		t.Errorf("it took %v allocations", allocations)
	}
}

func TestLimits(t *testing.T) {
	nest := func(levels int, inner string) string {
		return strings.Repeat("[", levels) + inner + strings.Repeat("]", levels)
	}
	many := strings.Repeat("0,", 50_000) + "0"
	roots := rootsOf(t, `{"many":[`+many+`],"long":"`+strings.Repeat("x", 1<<20)+`","deep":`+nest(990, many)+`}`)
	for _, c := range [][2]string{
		{`"{{#input.many}}{{input.long}}{{/input.many}}"`, "64 MiB"},
		{`"{{#input.many}}{{#input.many}}{{/input.many}}{{/input.many}}"`, "steps"},
		{`" {{input.deep}}"`, "64 MiB"},
		{nest(11, `"{{input.deep}}"`), "1000 levels"},
	} {
		tree, err := template.ParseTree([]byte(c[0]))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := tree.Render(roots); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want the limit %q", c[0], err, c[1])
		}
	}
}

// A tree of one string always renders to valid JSON, and fails just when its text does.
func FuzzTreeAgreesWithText(f *testing.F) {
	for _, seed := range []string{"plain", "{{input.tags}}", "{{#input.repos}}{{name}}\"{{@last}}{{/input.repos}}", "{{^", "}}{{.}}"} {
		f.Add(seed)
	}
	roots := rootsOf(f, sample)
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		_, textErr := render(text, roots)
		var value []byte
		tree, err := template.ParseTree(jsonvalue.MustMarshal(text))
		if err == nil {
			value, err = tree.Render(roots)
		}
		if err == nil {
			_, err = jsonvalue.Parse(value)
		}
		if (err == nil) != (textErr == nil) {
			t.Errorf("as text: %v; as a tree: %v", textErr, err)
		}
	})
}
