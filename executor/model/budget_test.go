package model

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"graph/shapes/jsonvalue"
)

func anyJSON(depth int) *rapid.Generator[any] {
	return rapid.Custom(func(t *rapid.T) any {
		switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
		case depth == 0 || kind == 0:
			return strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(0, 60).Draw(t, "times"))
		case kind == 1:
			return rapid.Int64().Draw(t, "number")
		case kind == 2:
			return rapid.SliceOfN(anyJSON(depth-1), 0, 12).Draw(t, "items")
		default:
			return rapid.MapOfN(rapid.String(), anyJSON(depth-1), 0, 12).Draw(t, "members")
		}
	})
}

func TestWhatIsFittedFitsAndSaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value, room := jsonvalue.MustMarshal(anyJSON(3).Draw(t, "value")), rapid.IntRange(minShare, 3000).Draw(t, "room")
		for form, got := range map[string]string{"JSON": string(FitJSON(value, room)), "text": FitText(string(value), room)} {
			if len(got) > room || !utf8.ValidString(got) || got != string(value) && !strings.Contains(got, "left out") {
				t.Fatalf("as %s, %d bytes in a room of %d: %s", form, len(got), room, got)
			}
		}
		if _, err := jsonvalue.Parse(FitJSON(value, room)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSmallMembersSurviveALargeOne(t *testing.T) {
	value := fmt.Sprintf(`{"rows":[%s0],"total":9223372036854775807,"ratio":0.10}`, strings.Repeat("12345,", 100_000))
	got := string(FitJSON([]byte(value), 1000))
	if !strings.HasSuffix(got, `more items left out …]"],"total":9223372036854775807,"ratio":0.10}`) || !strings.HasPrefix(got, `{"rows":[12345,`) {
		t.Error(got)
	}
}

func TestACutSplitsNoWord(t *testing.T) {
	whole := "correct-horse-battery"
	for word := range strings.FieldsSeq(FitText(strings.Repeat(whole+" ", 1000), 500)) {
		if strings.Contains(whole, word) && word != whole {
			t.Errorf("half a word: %q", word)
		}
	}
}
