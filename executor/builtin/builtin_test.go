package builtin

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/executor/builtin/jq"
	"graph/executor/command"
	"graph/shapes/jsonvalue"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == jq.ChildCommand {
		os.Exit(jq.ServeChild(context.Background(), os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

func allPacks() *Packs {
	packs, _ := New([]string{"github", "slack"}, command.Runner{})
	return packs
}

func call(ctx context.Context, name, input string) executor.Result {
	return allPacks().Run(ctx, &catalog.Definition{Name: name}, executor.Call{Input: jsontext.Value(input)}, nil)
}

func runJQ(ctx context.Context, data, query string) executor.Result {
	return call(ctx, "builtin__jq", `{"data":`+data+`,"query":`+string(jsonvalue.MustMarshal(query))+`}`)
}

func expect(t *testing.T, what string, got executor.Result, status events.Status, want string) {
	t.Helper()
	matches := string(got.Value) == want || status != events.StatusOK && strings.Contains(string(got.Value), want)
	if got.Status != status || !matches {
		t.Errorf("%.80s: got %s %.300s, want %s %s", what, got.Status, got.Value, status, want)
	}
}

func TestSchemasAreCompactJSON(t *testing.T) {
	listing, _ := allPacks().List(t.Context())
	for _, tool := range listing.Tools {
		if compact, err := jsonvalue.Parse(tool.InputSchema); err != nil || string(compact) != string(tool.InputSchema) {
			t.Errorf("%s: %s, %v", tool.Name, tool.InputSchema, err)
		}
	}
}

func TestReshape(t *testing.T) {
	for _, shape := range []string{`{"z":0.10,"a":"{{input.x}}"}`, `null`} {
		expect(t, shape, call(t.Context(), "builtin__reshape", `{"shape":`+shape+`}`), events.StatusOK, shape)
	}
	file := func(spec catalog.Reshape, input string) executor.Result {
		return ReshapeRunner{}.Run(t.Context(), &catalog.Definition{Reshape: &spec}, executor.Call{Input: jsontext.Value(input)}, nil)
	}
	fixed := catalog.Reshape{Shape: jsontext.Value(`{"n":"{{input.n}}","label":"#{{input.n}}"}`)}
	expect(t, "shape", file(fixed, `{"n":1.50}`), events.StatusOK, `{"n":1.50,"label":"#1.50"}`)
	expect(t, "bad path", file(fixed, `{"m":1}`), events.StatusError, "keys: m")
	expect(t, "caller_shape", file(catalog.Reshape{CallerShape: true}, `{"shape":["{{x}}"]}`), events.StatusOK, `["{{x}}"]`)
	expect(t, "no shape", file(catalog.Reshape{CallerShape: true}, `{}`), events.StatusError, "shape")
}

func TestJQ(t *testing.T) {
	const data = `[9223372036854775807,0.10,1e400]`
	for query, want := range map[string]string{
		".": data, ".[]": data, ".[1]": "0.10", "empty": "null", "[empty]": "[]", ".[0] + 1": "9223372036854775808",
		"sort | .[0] | tostring": `"0.10"`, "[env, $ENV]": "[{},{}]", "1, halt, 2": "1", "nan": "null", `"<é>"`: `"<é>"`, "[.5, 1., 007]": "[0.5,1,7]",
	} {
		expect(t, query, runJQ(t.Context(), data, query), events.StatusOK, want)
	}
}

func TestJQErrors(t *testing.T) {
	for query, want := range map[string]string{
		".[":                                "invalid jq query",
		"input":                             "not allowed",
		`import "a" as a; .`:                "cannot load module",
		`error("no")`:                       "no",
		strings.Repeat(".|", 40_000):        "64 KiB",
		"reduce range(2000) as $i (1; [.])": "1000 levels",
	} {
		expect(t, query, runJQ(t.Context(), "null", query), events.StatusError, want)
	}
}

func TestJQStopsAtTooManyMegabytes(t *testing.T) {
	for query, want := range map[string]string{
		`repeat("x" * 1e6)`:                    "64 MiB",
		`"x" * 2e9 | length`:                   "more memory than the limit",
		"reduce range(100) as $i (1; [., .])":  "64 MiB",
		`def f: ("x" * 1e4) as $s | f + $s; f`: "more memory than the limit",
		"def f: 1 + f; f":                      "more memory than the limit",
	} {
		expect(t, query, runJQ(t.Context(), "null", query), events.StatusError, want)
	}
}
