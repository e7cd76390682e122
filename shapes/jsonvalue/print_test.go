package jsonvalue_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

func randomJSON(random *rand.Rand, depth int) string {
	texts := []string{`""`, `"a"`, `"\u0061"`, `"b\\"`, `"\"]}"`, `"é\n\/"`, `"<,:>"`}
	kind := random.IntN(4)
	if depth == 0 || kind == 0 {
		scalars := append([]string{"0.10", "-1e9", "true", "null"}, texts...)
		return scalars[random.IntN(len(scalars))]
	}
	items := make([]string, random.IntN(5))
	for i := range items {
		if items[i] = randomJSON(random, depth-1); kind > 1 {
			items[i] = texts[random.IntN(len(texts))] + " :\n" + items[i]
		}
	}
	if kind == 1 {
		return "[ " + strings.Join(items, " , ") + "]"
	}
	return "{" + strings.Join(items, ",\t") + " }"
}

func TestPrettyAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		text := jsontext.Value(randomJSON(random, 4))
		tree, err := jsonvalue.Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		var want strings.Builder
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(tree)
		if sorted, _ := jsonvalue.Sorted(text); string(sorted) != string(jsonvalue.MustMarshal(tree)) {
			t.Fatalf("%s is sorted as %s, and encoded as %s", text, sorted, jsonvalue.MustMarshal(tree))
		}
		if got, err := jsonvalue.Pretty(text); err != nil || string(got)+"\n" != want.String() {
			t.Fatalf("%s: got %s, %v; want %s", text, got, err, &want)
		}
	}
}

func TestPrettyRefusesWhatIsNotJSON(t *testing.T) {
	for _, text := range []string{"", `{"a":`, "1 2"} {
		if got, err := jsonvalue.Pretty([]byte(text)); err == nil {
			t.Errorf("%q printed as %s", text, got)
		}
	}
}

func TestPrintlnWritesALargeValueInPieces(t *testing.T) {
	value := []byte("[" + strings.Repeat(`{"b":"\u009b","a":[0.10]},`, 20_000) + "null]")
	want, _ := jsonvalue.Pretty(value)
	var got bytes.Buffer
	if err := jsonvalue.Println(&got, value, true); err != nil || got.String() != string(want)+"\n" {
		t.Errorf("got %d bytes and %v, want %d", got.Len(), err, len(want)+1)
	}
	reader, closed := io.Pipe()
	reader.Close()
	if err := jsonvalue.Println(closed, value, true); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v from a closed pipe", err)
	}
}
