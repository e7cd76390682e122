package ui_test

import (
	"strings"
	"testing"

	"graph/cmd/internal/ui"
)

func TestTable(t *testing.T) {
	for name, c := range map[string]struct {
		stream ui.Stream
		want   string
	}{
		"pipe":     {ui.Stream{}, "日本\tone two\nb\\u001b[2J\ta description that is too long\n"},
		"narrow":   {ui.Stream{Width: 17}, "NAME        ABOUT\n日本\nb\\u001b[2J\n"},
		"terminal": {ui.Stream{Width: 30}, "NAME        ABOUT\n日本        one two\nb\\u001b[2J  a description tha…\n"},
	} {
		var got strings.Builder
		c.stream.Writer = &got
		table := c.stream.Table("NAME", "ABOUT")
		table.Row(ui.Cell{Text: "日本", Style: ui.Red}, ui.Text("one\n\ttwo"))
		table.Row(ui.Text("b\x1b[2J"), ui.Text("a description that is too long"))
		if err := table.Flush(); err != nil || got.String() != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, &got, c.want)
		}
	}
}

func TestOnlyOurOwnEscapesReachATerminal(t *testing.T) {
	if got := (ui.Stream{Color: true}).Paint(ui.Red, "a\x1b]0;x\a\u009b\u202e\r"); got != "\x1b[31m"+`a\u001b]0;x\u0007\u009b\u202e\u000d`+"\x1b[0m" {
		t.Errorf("got %q", got)
	}
}

func TestAStreamedListingIsThePrettyForm(t *testing.T) {
	for _, items := range [][]map[string]int{{}, {{"b": 1, "a": 2}, {}}} {
		var streamed, whole strings.Builder
		err := ui.StreamListing(ui.Stream{Writer: &streamed}, "calls", func(yield func(map[string]int, error) bool) {
			for _, item := range items {
				yield(item, nil)
			}
		})
		_ = ui.Stream{Writer: &whole}.JSON(map[string]any{"calls": items, "count": len(items)})
		if err != nil || streamed.String() != whole.String() {
			t.Errorf("got\n%s\nwant\n%s", &streamed, &whole)
		}
	}
}
