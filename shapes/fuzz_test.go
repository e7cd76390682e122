package shapes

import (
	"bytes"
	"go/parser"
	"go/token"
	"regexp"
	"testing"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"graph/shapes/jsonvalue"
)

// Two results fit their shape, in either order and through a snapshot, and each export of it can be read.
func FuzzFold(f *testing.F) {
	f.Add(`{"a":1,"b":[{"c":null}, 0.10]}`, `{"a":"x","a":{},"\u0062":[]}`)
	f.Add(" [1e2, \"\\\\\", {\"\":true}]\n", `{"\ud800":1,"a b":{"*/":2,"null":3,"`+"`"+`":4}}`)
	hugeExponent := regexp.MustCompile(`[eE][-+]?\d{4}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		first, errA := jsonvalue.Parse([]byte(a))
		second, errB := jsonvalue.Parse([]byte(b))
		if errA != nil || errB != nil {
			return
		}
		shape, other := shapeOf(string(first), string(second)), &Shape{}
		if err := other.UnmarshalBinary(must(shapeOf(string(second)).MarshalBinary())); err != nil {
			t.Fatal(err)
		}
		if valid([]byte(a)) && utf8.ValidString(a) { // as it was written, unless Parse had to mend it
			other.Add([]byte(a))
		} else {
			other.Add(first)
		}
		schema := shape.JSONSchema()
		if !bytes.Equal(schema, other.JSONSchema()) || shape.Go("T") != other.Go("T") {
			t.Fatalf("%s\nand in the other order\n%s", schema, other.JSONSchema())
		}
		for _, result := range [][]byte{first, second} {
			if changes := other.Add(result); len(changes) > 0 {
				t.Fatalf("%s again: %v", result, changes)
			}
			if hugeExponent.Match(result) {
				continue // the validator would work the number out
			}
			if err := validator(schema).Validate(must(jsonvalue.Decode(result))); err != nil {
				t.Fatalf("%s against %s: %v", result, schema, err)
			}
		}
		if _, err := parser.ParseFile(token.NewFileSet(), "", shape.Go("T"), 0); err != nil {
			t.Fatalf("%v:\n%s", err, shape.Go("T"))
		}
		if err := yaml.Unmarshal([]byte(shape.YAML()), new(any)); err != nil {
			t.Fatalf("%v:\n%s", err, shape.YAML())
		}
		if !valid(shape.Example()) {
			t.Fatalf("the example is %s", shape.Example())
		}
	})
}
