package jsonvalue_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode"

	"graph/shapes/jsonvalue"
)

// Parse accepts what encoding/json does and changes only white space, and what is printed reads back the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"b": [0.10, 1E+400, -0], "a": 9223372036854775807}`, "\ufeff[\r\n\"\\u00e9\u009b\x7f\"]", `{"a":1,"\u0061":2}`, `{"\ud800":1,"\udc00":"\ud83d"}`, "\"\xff\"", "[1,",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		value, err := jsonvalue.Parse(text)
		var want bytes.Buffer
		wantErr := json.Compact(&want, bytes.ToValidUTF8(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\ufffd")))
		switch {
		case errors.Is(err, jsonvalue.ErrTooDeep):
			return
		case (err == nil) != (wantErr == nil), err != nil && !strings.HasPrefix(err.Error(), "line "):
			t.Fatalf("got %v, and from encoding/json %v", err, wantErr)
		case err != nil:
			return
		case !bytes.Equal(value, want.Bytes()):
			t.Fatalf("got %s, want %s", value, &want)
		}
		pretty, prettyErr := jsonvalue.Pretty(value)
		sorted, sortedErr := jsonvalue.Sorted(value)
		tree, err := jsonvalue.Decode(value)
		if err := errors.Join(prettyErr, sortedErr, err); err != nil {
			t.Fatal(err)
		}
		for _, printed := range [][]byte{pretty, sorted, jsonvalue.MustMarshal(tree)} {
			if again, err := jsonvalue.Decode(printed); err != nil || !reflect.DeepEqual(again, tree) {
				t.Fatalf("%s is printed as %s: %v", value, printed, err)
			}
		}
		if bytes.ContainsFunc(sorted, unicode.IsControl) {
			t.Fatalf("%q has a control character", sorted)
		}
	})
}
