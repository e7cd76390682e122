package shapes

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"graph/shapes/jsonvalue"
)

func awkwardKeys() []string {
	return []string{
		`"a_b"`, `"aB"`, `"AB"`, `"a"`, `"A"`, `"a_2"`, `"item"`, `"content-type"`, `"1st"`, `"type"`, `""`, `"-"`, `"_"`, `"名前"`, `"é"`, `"ß"`,
		`"😀"`, `"a\"b"`, "\"a`b\"", `"a,b"`, `"a\\b"`, `"a\nb"`, `"\u0000\u2028\ufeff\udb40\udc01"`, `"*/"`, `"a b"`, `"a: #b"`,
		`"null"`, `"010"`, `"y"`, `"No"`, `"~"`, `"<<"`, `"1e3"`, `"2001-01-01"`, `"new"`,
	}
}

// awkwardResults holds every awkward key, both required and optional.
func awkwardResults() []string {
	all := "{" + strings.Join(awkwardKeys(), `:{"n":1},`) + ":[]}"
	return []string{`{"always":` + all + `,"sometimes":` + all + `}`, `{"always":` + all + `,"sometimes":{}}`}
}

func TestExports(t *testing.T) {
	shape := shapeOf(`[{"id":1,"tag_name":"v1","by":null,"y":[1,"a"]},{"id":2,"tag_name":null,"by":{"url":"u"}}]`)
	for got, want := range map[string]string{
		shape.TypeScript("user__releases"): `export type UserReleases = {
  by: {
    url: string;
  } | null;
  id: number;
  tag_name: string | null;
  y?: (string | number)[];
}[];
`,
		shape.Go("Releases"): strings.ReplaceAll(`package result

import "encoding/json"

type Releases []ReleasesItem

type ReleasesItem struct {
	By      *ReleasesItemBy   'json:"by"'
	ID      int64             'json:"id"'
	TagName *string           'json:"tag_name"'
	Y       []json.RawMessage 'json:"y,omitzero"'
}

type ReleasesItemBy struct {
	URL string 'json:"url"'
}
`, "'", "`"),
		shapeOf(`{"y":null,"010":1,"a":[]}`, `{"y":"s"}`).YAML(): `output_schema:
  type: object
  required: ["y"]
  properties:
    "010":
      type: integer
    a:
      type: array
    "y":
      type: ["null", string]
`,
	} {
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestYAMLReadsBackAsTheJSONSchema(t *testing.T) {
	check := func(t rapid.TB, shape *Shape) {
		var file map[string]map[string]any
		if err := yaml.Unmarshal([]byte(shape.YAML()), &file); err != nil {
			t.Fatalf("%v in\n%s", err, shape.YAML())
		}
		want := must(jsonvalue.Decode(shape.JSONSchema())).(map[string]any)
		delete(want, "$schema")
		if !reflect.DeepEqual(file["output_schema"], want) {
			t.Fatalf("got\n%s\nwant %s", shape.YAML(), shape.JSONSchema())
		}
	}
	check(t, shapeOf())
	check(t, shapeOf(awkwardResults()...))
	check(t, shapeOf(object(300, `"%d":1`)))
	rapid.Check(t, func(t *rapid.T) { check(t, shapeOf(drawResults(t, awkwardKeys())...)) })
}

func TestGoCompilesAndDecodesEveryResult(t *testing.T) {
	check := func(t rapid.TB, l limits, results ...string) {
		source := shapeWithin(l, results...).Go("1 result")
		if formatted, err := format.Source([]byte(source)); err != nil || !bytes.Equal(formatted, []byte(source)) {
			t.Fatalf("not formatted (%v):\n%s", err, source)
		}
		files := token.NewFileSet()
		file := must(parser.ParseFile(files, "result.go", source, 0))
		compiled, err := (&types.Config{Importer: jsonNames{}}).Check("result", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatalf("%v in\n%s", err, source)
		}
		root := runtimeType(compiled.Scope().Lookup("Result1Result").Type())
		for _, result := range results {
			decoder := json.NewDecoder(strings.NewReader(result))
			if !strings.Contains(source, "leaves out") {
				decoder.DisallowUnknownFields()
			}
			if err := decoder.Decode(reflect.New(root).Interface()); err != nil {
				t.Fatalf("%s: %v in\n%s", result, err, source)
			}
		}
	}
	check(t, limits{})
	check(t, limits{}, awkwardResults()...)
	check(t, limits{}, `{"a":9223372036854775808,"b":1e400,"c":9223372036854775807,"d":1.0,"-":1}`)
	rapid.Check(t, func(t *rapid.T) { check(t, limits{}, drawJSON(t, awkwardKeys(), 4)) })
	rapid.Check(t, func(t *rapid.T) { check(t, drawLimits(t), drawResults(t, awkwardKeys())...) })
}

// jsonNames declares the two names that exports take from encoding/json, which
// spares the test from compiling that package.
type jsonNames struct{}

func (jsonNames) Import(path string) (*types.Package, error) {
	files := token.NewFileSet()
	file := must(parser.ParseFile(files, "", "package json; type Number string; type RawMessage []byte", 0))
	return new(types.Config).Check(path, files, []*ast.File{file}, nil)
}

func runtimeType(declared types.Type) reflect.Type {
	if basic, ok := map[string]any{
		"encoding/json.Number": json.Number(""), "encoding/json.RawMessage": json.RawMessage{},
		"string": "", "bool": false, "int64": int64(0), "float64": 0.0,
	}[types.Unalias(declared).String()]; ok {
		return reflect.TypeOf(basic)
	}
	switch underlying := declared.Underlying().(type) {
	case *types.Pointer:
		return reflect.PointerTo(runtimeType(underlying.Elem()))
	case *types.Slice:
		return reflect.SliceOf(runtimeType(underlying.Elem()))
	case *types.Map:
		return reflect.MapOf(runtimeType(underlying.Key()), runtimeType(underlying.Elem()))
	case *types.Struct:
		fields := make([]reflect.StructField, underlying.NumFields())
		for i := range fields {
			field := underlying.Field(i)
			fields[i] = reflect.StructField{Name: field.Name(), Type: runtimeType(field.Type()), Tag: reflect.StructTag(underlying.Tag(i))}
		}
		return reflect.StructOf(fields)
	default:
		return runtimeType(underlying)
	}
}
