package shapes

import (
	"bytes"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"graph/shapes/jsonvalue"
)

func TestMain(m *testing.M) {
	// Defaults only: the command line is parsed later.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "300")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func shapeWithin(l limits, results ...string) *Shape {
	shape := &Shape{tree: tree{limits: l}}
	for _, result := range results {
		shape.Add(jsontext.Value(result))
	}
	return shape
}

func shapeOf(results ...string) *Shape { return shapeWithin(limits{}, results...) }

func fewKeys() []string {
	return []string{`"a"`, `"b"`, `"c"`, `"d"`, `"\u0061"`, `"\ud800"`, `"a key that is long"`}
}

func drawJSON(t *rapid.T, keys []string, depth int) string {
	kind := rapid.IntRange(0, 5).Draw(t, "kind")
	if depth == 0 || kind == 5 {
		return rapid.SampledFrom([]string{
			`1`, `"x"`, `null`, `true`, `false`, `-0`, `1.0`, `2.5e-3`, `1e400`, `9223372036854775807`, `9223372036854775808`,
			`""`, `"\\"`, `"\"]}"`, `"\udc00"`,
		}).Draw(t, "scalar")
	}
	space := rapid.SampledFrom([]string{"", " \r\n\t"}).Draw(t, "space")
	members := make([]string, rapid.IntRange(0, 3).Draw(t, "length"))
	for i := range members {
		if members[i] = drawJSON(t, keys, depth-1); kind != 4 {
			members[i] = rapid.SampledFrom(keys).Draw(t, "key") + space + ":" + space + members[i]
		}
	}
	inside := space + strings.Join(members, space+","+space) + space
	if kind == 4 {
		return "[" + inside + "]"
	}
	return "{" + inside + "}"
}

func drawResults(t *rapid.T, keys []string) []string {
	results := make([]string, rapid.IntRange(1, 6).Draw(t, "results"))
	for i := range results {
		results[i] = drawJSON(t, keys, rapid.IntRange(0, 4).Draw(t, "depth"))
	}
	return results
}

func drawLimits(t *rapid.T) limits {
	return limits{
		keys:     rapid.IntRange(2, 5).Draw(t, "keys"),
		keyBytes: rapid.SampledFrom([]int{100, 5}).Draw(t, "keyBytes"),
		depth:    rapid.SampledFrom([]int{8, 3}).Draw(t, "depth"),
		weight:   rapid.SampledFrom([]int{20, 40, 12, 6, 80, 1000}).Draw(t, "weight"),
		shown:    rapid.SampledFrom([]int{1000, 10}).Draw(t, "shown"),
	}
}

func validator(schema []byte) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:shape", must(jsonvalue.Decode(schema))); err != nil {
		panic(err)
	}
	return compiler.MustCompile("urn:shape")
}

func TestEveryResultFitsTheSchema(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		results := drawResults(t, fewKeys())
		shape := shapeWithin(drawLimits(t), results...)
		for _, schema := range []jsontext.Value{shape.Schema(), shape.JSONSchema()} {
			compiled := validator(schema)
			for _, result := range results {
				if err := compiled.Validate(must(jsonvalue.Decode([]byte(result)))); err != nil {
					t.Fatalf("%s against %s: %v", result, schema, err)
				}
			}
		}
	})
}

func TestOrderDoesNotMatter(t *testing.T) {
	cutMaps := 0
	rapid.Check(t, func(t *rapid.T) {
		results, l := drawResults(t, fewKeys()), drawLimits(t)
		first := shapeWithin(l, results...)
		slices.Reverse(results)
		for _, order := range [][]string{results, rapid.Permutation(results).Draw(t, "order")} {
			other := shapeWithin(l, order...)
			if a, b := first.JSONSchema(), other.JSONSchema(); !bytes.Equal(a, b) || first.Go("T") != other.Go("T") {
				t.Fatalf("%q gives\n%s\nand in another order\n%s", order, b, a)
			}
		}
		if first.tree.depth < l.depth && bytes.Contains(first.Schema(), []byte(`"additionalProperties":{"`)) {
			cutMaps++
		}
	})
	if cutMaps < 10 {
		t.Errorf("only %d cases had both a map and a cut", cutMaps)
	}
}

func TestCutIsAtTheGreatestDepthThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		results, l := drawResults(t, fewKeys()), drawLimits(t)
		roomy := l
		roomy.weight = 1 << 30
		whole, cut := shapeWithin(roomy, results...), shapeWithin(l, results...)
		whole.tree.limits = l
		whole.tree.fit()
		if whole.tree.weight != cut.tree.weight || !bytes.Equal(whole.JSONSchema(), cut.JSONSchema()) {
			t.Fatalf("cut at the end: %s\ncut on the way: %s", whole.JSONSchema(), cut.JSONSchema())
		}
	})
}

func TestRestoredShapeBehavesAsTheOriginal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLimits(t)
		original, restored := shapeWithin(l), shapeWithin(l)
		for _, result := range drawResults(t, fewKeys()) {
			if err := restored.UnmarshalBinary(must(restored.MarshalBinary())); err != nil {
				t.Fatal(err)
			}
			want, got := original.Add([]byte(result)), restored.Add([]byte(result))
			if !slices.Equal(got, want) || !reflect.DeepEqual(restored.Fields(), original.Fields()) ||
				!bytes.Equal(must(restored.MarshalBinary()), must(original.MarshalBinary())) {
				t.Fatalf("after %s: %v, %v; want %v, %v", result, got, restored.Fields(), want, original.Fields())
			}
		}
	})
}

func TestResultSeenBeforeIsNoChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		results := drawResults(t, fewKeys())
		shape := shapeWithin(drawLimits(t), results...)
		for _, result := range results {
			if changes := shape.Add([]byte(result)); len(changes) > 0 {
				t.Fatalf("%s again: %v", result, changes)
			}
		}
	})
}

func TestPreviewIsValidWithinBudgetAndStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		budget := rapid.IntRange(len("null"), 120).Draw(t, "budget")
		preview := Preview([]byte(drawJSON(t, fewKeys(), 4)), budget)
		if !valid(preview) || len(preview) > budget || !bytes.Equal(Preview(preview, budget), preview) {
			t.Fatalf("%s, then %s", preview, Preview(preview, budget))
		}
	})
}
