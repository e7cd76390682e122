package redact_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// trees generates JSON with strings from leaf, some of it held in strings.
func trees(leaf *rapid.Generator[string], depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{leaf.AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny()}
	if depth > 0 {
		below := trees(leaf, depth-1)
		choices = append(choices, rapid.SliceOfN(below, 1, 3).AsAny(), rapid.MapOfN(leaf, below, 1, 3).AsAny(),
			rapid.Map(below, func(v any) any { return string(jsonvalue.MustMarshal([]any{v})) }))
	}
	return rapid.OneOf(choices...)
}

func kinds(t *testing.T, value jsontext.Value) (list []jsontext.Kind) {
	t.Helper()
	if !value.IsValid(jsonvalue.Lenient) {
		t.Fatalf("not JSON: %s", value)
	}
	for decoder := jsonvalue.NewDecoder(value); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return list
		}
		list = append(list, token.Kind())
	}
}

func TestPlantedSecretNeverSurvives(t *testing.T) {
	leaf := rapid.Custom(func(t *rapid.T) string {
		return rapid.String().Draw(t, "before") + "PLANTED\"é\\\n😀" + rapid.String().Draw(t, "after")
	})
	values := trees(leaf, 3)
	for seed := range 300 {
		in := jsonvalue.MustMarshal([]any{values.Example(seed), map[string]string{"password": "PLANTED\"é\\\n😀"}})
		s := newScope()
		got, _ := s.JSON(in, nil)
		if bytes.Contains(got, []byte("PLANTED")) || !slices.Equal(kinds(t, in), kinds(t, got)) || !got.IsValid() {
			t.Fatalf("%s gave %s", in, got)
		}
		if again, paths := s.JSON(got, nil); paths != nil {
			t.Fatalf("%s gave %s the second time", got, again)
		}
	}
}

func TestCleanInputComesBackItself(t *testing.T) {
	values := trees(rapid.StringMatching(`[g-m "\\:=\n{}é-]{0,30}`), 3)
	for seed := range 300 {
		in := jsonvalue.MustMarshal(values.Example(seed))
		if got, paths := newScope().JSON(in, nil); &got[0] != &in[0] || paths != nil {
			t.Fatalf("%s gave %s", in, got)
		}
	}
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"token":"abcdefgh","abcdefgh":"\ud800 password=1"}`, `x "secret": {"a":[1]} --token 'b' a://b:c@d`,
		`{"properties":{"auth":{"default":"${A:-b}"}}}`, "A_TOKEN=a b\nB=c\nCookie: a=b\npassword: a b ${TOKEN:-x} \\\"auth\\\":\\\"x\\\"",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		in, err := jsonvalue.Parse([]byte(text))
		if err != nil {
			in, _ = jsontext.AppendQuote(nil, text)
		}
		value, _ := newScope().JSON(in, nil)
		definition, _ := newScope().Definition(in)
		if want := kinds(t, in); !slices.Equal(kinds(t, value), want) || !slices.Equal(kinds(t, definition), want) {
			t.Fatalf("%s gave %s and %s", in, value, definition)
		}
	})
}

func TestTheShortestSecretIsFoundAtEveryPlace(t *testing.T) {
	const secret = "k3y-z9q7"
	s := newScope()
	s.Learn(secret)
	for n := range 100 {
		before, after := strings.Repeat("x", n/10), strings.Repeat("x", n%10)
		if got := s.Text(before + secret + after); got != before+redact.Placeholder+after {
			t.Errorf("between %q and %q, got %q", before, after, got)
		}
	}
}

func TestARepeatedKeyIsHiddenOnceItTurnsOutToBeASecret(t *testing.T) {
	got, _ := newScope().JSON([]byte(`[{"k3y-z9q7":1},{"k3y-z9q7":2},{"password":"k3y-z9q7"}]`), nil)
	if want := `[{"[redacted]":1},{"[redacted]":2},{"password":"[redacted]"}]`; string(got) != want {
		t.Errorf("got %s", got)
	}
}
