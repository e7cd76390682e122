package ui_test

import (
	"strings"
	"testing"

	"graph/cmd/internal/ui"
	"graph/shapes/jsondiff"
)

func TestDiff(t *testing.T) {
	long := strings.Repeat("é", 3000)
	var out strings.Builder
	changes, _ := jsondiff.Compare(
		[]byte(`{"gone":[1, 2],"n":0.10,"text":"`+long+`a"}`), []byte(`{"n":0.1,"new":"\u001b[2J","text":"`+long+`b"}`))
	if err := (ui.Stream{Writer: &out}).Diff(changes, 3); err != nil {
		t.Fatal(err)
	}
	kept := strings.Repeat("é", 40)
	want := "  - gone: [1,2]\n  ~ n: 0.10 → 0.1\n  + new: \"\\u001b[2J\"\n" +
		"  ~ text:\n      - …" + kept + "a\"\n      + …" + kept + "b\"\n  … and 3 more\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
