package builtin

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

func call(ctx context.Context, name, input string) executor.Result {
	return Runner{}.Run(ctx, &catalog.Definition{Name: name}, executor.Call{Input: jsontext.Value(input)}, nil)
}

func jq(ctx context.Context, data, query string) executor.Result {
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
	for _, tool := range Tools() {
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
		expect(t, query, jq(t.Context(), data, query), events.StatusOK, want)
	}
}

func TestJQErrors(t *testing.T) {
	const shared = "reduce range(100) as $i (1; [., .])"
	for query, want := range map[string]string{
		".[":                                "invalid jq query",
		"input":                             "not allowed",
		`import "a" as a; .`:                "cannot load module",
		`error("no")`:                       "no",
		strings.Repeat(".|", 40_000):        "64 KiB",
		`repeat("x" * 1e6)`:                 "64 MiB",
		`"x" * 1e10`:                        "64 MiB",
		`2e9 * "x" | length`:                "64 MiB",
		`["x"] | .[0] *= 2e9`:               "64 MiB",
		`.[5e8] = 1`:                        "64 MiB",
		`setpath([5e8]; 1)`:                 "64 MiB",
		`[range(1e4)] | join("x"*1e6)`:      "64 MiB",
		shared:                              "64 MiB",
		shared + ` | "\(.)" | length`:       "64 MiB",
		"reduce range(2000) as $i (1; [.])": "1000 levels",
		"def f: 1 + f; f":                   "more memory than the limit",
	} {
		expect(t, query, jq(t.Context(), "null", query), events.StatusError, want)
	}
}

func TestEndlessQueryStops(t *testing.T) {
	code, err := compileJQ("def f: f; f")
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan struct{})
	_, err = supervise(t.Context(), 10*time.Millisecond, func(ctx context.Context) (jsontext.Value, error) {
		defer close(stopped)
		return collect(code.RunWithContext(ctx, nil))
	})
	<-stopped
	if err == nil || !strings.Contains(err.Error(), "limit of 10ms") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, "cancelled", jq(ctx, "null", "def f: f; f"), events.StatusCancelled, "canceled")
}

func TestGuardsChangeNoAnswer(t *testing.T) {
	const data = `{"a":[1,2,3,4],"o":{"x":{"y":1}},"s":"ab","n":null}`
	for _, query := range []string{
		"[(1,2) * (3,4)]", "2 * 3 + 4 * 5", `.s * 2`, `.o * {x:{z:2}}`, ".a[] *= (2,3)", "def d: 2; d * d", `.a[0] as $l | .a[1] as $r | $l * $r * $r`,
		".a[1:3] = [9]", ".a[1:][0] = 7", ".a[1:3] |= map(. * 2)", ".a[] |= select(. > 2)", "(.a[] | select(. > 2)) += 1", ".n.p.q //= 5", ".a[-1] = 0", ".a[6] = 0",
		"(.. | numbers) |= . + 1", "(.a, .s) = (1, 2)", ".a[]?.x? = 1", "first(.a[]) = 0", ". = 1", `setpath(["o","k"]; 1, 2)`, ".a |= (.[0] = 5)",
		`.a | add, join("-"), flatten, add(.[] * 2), tojson, @json, @text "\(.)"`, "with_entries(.value |= tostring)", "def add: 7; add", `try (.s * {}) catch "caught"`,
		"to_entries | map(.key) | join(\",\", \";\")", "reduce .a[] as $x ({}; .[$x | tostring] += $x)", "del(.a[0]) | [paths] | length", "pick(.o.x)",
	} {
		parsed, err := gojq.Parse(query)
		if err != nil {
			t.Fatal(err)
		}
		decoded, _ := jsonvalue.Decode([]byte(data))
		want, err := collect(parsed.Run(decoded))
		if err != nil {
			t.Errorf("%s: %v", query, err)
			continue
		}
		expect(t, query, jq(t.Context(), data, query), events.StatusOK, string(want))
	}
}
