package shapes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// object has count members, each written by format from its number.
func object(count int, format string) string {
	out := []byte{'{'}
	for i := range count {
		out = append(fmt.Appendf(out, format, i), ',')
	}
	return string(out[:len(out)-1]) + "}"
}

func TestSchema(t *testing.T) {
	for _, c := range []struct {
		results []string
		want    string
	}{
		{nil, `{}`},
		{
			[]string{`[{"tagName":"v1"},{"at":"today"}]`, `[]`},
			`{"items":{"properties":{"at":{"type":"string"},"tagName":{"type":"string"}},"type":"object"},"type":"array"}`,
		},
		{[]string{`"a"`, ` null `}, `{"type":["null","string"]}`},
		{[]string{`123456789012345678901234567890`}, `{"type":"integer"}`},
		{[]string{`1`, `1.5`}, `{"type":"number"}`},
		{[]string{`{"a":1,"\u0061":"x"}`}, `{"properties":{"a":{"type":["integer","string"]}},"type":"object"}`},
		{[]string{object(256, `"%d":1`), `{"x":2}`}, `{"additionalProperties":{"type":"integer"},"type":"object"}`},
		{[]string{`{"` + strings.Repeat("k", 201) + `":1}`}, `{"additionalProperties":{"type":"integer"},"type":"object"}`},
	} {
		if got := string(shapeOf(c.results...).Schema()); got != c.want {
			t.Errorf("%.60q: got %s, want %s", c.results, got, c.want)
		}
	}
	if got := len(shapeOf(object(256, `"%d":1`)).Fields()); got != 256 {
		t.Errorf("an object with 256 keys has %d fields", got)
	}
}

func TestKnownShapeAllocatesNothingWhileFolding(t *testing.T) {
	result := issues()
	shape := shapeOf(string(result))
	if got := testing.AllocsPerRun(10, func() { shape.tree.fold(result); shape.tree.settle() }); got != 0 {
		t.Errorf("%v allocations", got)
	}
}

func TestChanges(t *testing.T) {
	for _, c := range []struct{ results, want string }{
		{`[{"a":1},{"b":2},3]`, `[]`},
		{`{"a":1} {"a":1,"b":{"c":[{"d":1},{}]}}`, `[{b added}]`},
		{`[{"a":1,"b":1}] [{"a":"x"}]`, `[{0.a retyped} {0.b missing}]`},
		{`{"a":1} {} {"a":1} {}`, `[]`},
		{`{} {"a":1} {}`, `[]`},
		{`[{"a":1}] [{"a":1,"a":2},{}]`, `[{0.a missing}]`},
		{`[] [{"a":1},2]`, `[]`},
		{`[{"a":1}] []`, `[]`},
		{`1 1.5`, `[]`},
		{`1.5 123456789012345678901234567890`, `[]`},
		{`{"a":1} null`, `[{ retyped}]`},
		{`{"a":null} {"a":{"b":1}}`, `[{a retyped}]`},
		{`{} {"a\nb":1,"c\u00a0":2}`, `[{"a\nb" added} {"c\u00a0" added}]`},
		{`{} {"":1,"a.b":2}`, `[{"" added} {"a.b" added}]`},
		{object(300, `"%d":{"a":1}`) + ` {"new":{"a":true}}`, `[{*.a retyped}]`},
	} {
		results := strings.Fields(c.results)
		last := len(results) - 1
		if got := fmt.Sprint(shapeOf(results[:last]...).Add([]byte(results[last]))); got != c.want {
			t.Errorf("%.60s: got %s, want %s", c.results, got, c.want)
		}
	}
}

func TestAdditionsDoNotCrowdOutABreakingChange(t *testing.T) {
	changes := shapeOf(`{"a":{},"z":{"b":1}}`).Add([]byte(`{"a":` + object(200, `"%d":1`) + `,"z":{}}`))
	if len(changes) != maxChanges+1 || slices.IndexFunc(changes, Change.Breaking) != maxChanges {
		t.Errorf("got %v", changes)
	}
}

func TestFields(t *testing.T) {
	got := ""
	for _, f := range shapeOf(`[{"tag":"","n":null},{"tag":"v1","tag":"v2"}]`, `[{"tag":"v3","n":1.50}]`).Fields() {
		got += fmt.Sprintf("%s %v %d/%d %s\n", f.Path, f.Types, f.Present, f.OutOf, f.Sample)
	}
	if want := "0 [object] 3/3 null\n0.n [null number] 2/3 1.50\n0.tag [string] 3/3 \"v1\"\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestExample(t *testing.T) {
	text := func(character string, count int) string { return `"` + strings.Repeat(character, count) }
	for _, c := range []struct {
		results []string
		want    string
	}{
		{nil, `null`},
		{[]string{`{}`, `[ ]`}, `[]`},
		{[]string{`[1]`, `[2]`, `[ ]`, `{}`, `null`, `""`}, `[2]`},
		{[]string{`[1]`, `0`}, `0`},
		{[]string{`{"a": [1.10, [12345678901234567890123, 2, 3], 4]}`}, `{"a":[1.10,[12345678901234567890123,2]]}`},
		{[]string{text("é", 120) + `"`}, text("é", 120) + `"`},
		{[]string{text("é", 121) + `"`}, text("é", 120) + `…"`},
		{[]string{text(`\ud83d\ude00`, 9000) + `"`}, text(`\ud83d\ude00`, 120) + `…"`},
		{[]string{text(`\ud83d`, 121) + `"`}, text(`\ud83d`, 120) + `…"`},
	} {
		if got := string(shapeOf(c.results...).Example()); got != c.want {
			t.Errorf("%.60q: got %s, want %s", c.results, got, c.want)
		}
	}
}

func TestShapeKeepsNoneOfTheCallersBytes(t *testing.T) {
	var shape Shape
	result := []byte(`{"a":"b"}`)
	shape.Add(result)
	clear(result)
	if field := shape.Fields()[0]; string(shape.Example()) != `{"a":"b"}` || field.Path+string(field.Sample) != `a"b"` {
		t.Errorf("got %s, %v", shape.Example(), field)
	}
}

func TestSizeIsBoundedWhateverIsFed(t *testing.T) {
	long := strings.Repeat("1", 1<<20)
	for name, result := range map[string]string{
		"a million keys": object(1_000_000, `"%d":1`),
		"1,000 levels":   strings.Repeat(`{"a":[`, 500) + strings.Repeat(`]}`, 500),
		"wide and deep":  object(60, `"%d":`+object(60, `"%d":`+object(60, `"%d":1`))),
		"maps of maps":   strings.Repeat(`{"`+long[:300]+`":`, 50) + "1" + strings.Repeat("}", 50),
		"long key":       `{"` + long + `":1}`,
		"long scalars":   `["` + long + `",` + long + `]`,
	} {
		shape := shapeOf(result)
		schema, saved := shape.JSONSchema(), must(shape.MarshalBinary())
		if len(schema) > 300<<10 || len(saved) > 300<<10 || len(shape.Example()) > maxExampleBytes || !valid(shape.Example()) {
			t.Errorf("%s: schema of %d bytes, snapshot of %d, example of %d", name, len(schema), len(saved), len(shape.Example()))
		}
	}
}

func TestSnapshotFormat(t *testing.T) {
	const frozen = `{"version":1,"seen":1,"depth":64,"example":"eyJhIjoxfQ==","root":{"kinds":32,"present":1,"objects":1,` +
		`"fields":[{"key":"a","kinds":4,"present":1,"sample":"MQ=="}]}}`
	shape := shapeOf(`{"a":1}`)
	for _, damaged := range []string{
		``, frozen[:50], `{"version":2}`, `{"version":1,"seen":1}`,
		strings.Replace(frozen, `64`, `0`, 1), strings.Replace(frozen, `eyJhIjoxfQ==`, `ew==`, 1),
	} {
		if shape.UnmarshalBinary([]byte(damaged)) == nil {
			t.Errorf("accepted %s", damaged)
		}
	}
	if got := string(must(shape.MarshalBinary())); got != frozen || shape.Seen() != 1 {
		t.Errorf("got %s", got)
	}
}
