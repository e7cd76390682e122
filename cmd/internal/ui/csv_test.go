package ui

import (
	"slices"
	"testing"
)

func TestSpreadsheetText(t *testing.T) {
	for _, text := range []string{
		"=1+1", " =1+1", "\u200b=1", "+49 30", "-x", "@SUM(A1)", "\tx", "'quoted", "#N/A", "007", "9223372036854775807",
		"12345e6789012345", "1.10", "2026-09-24", "3/4", "Mar-1", "SEPT2", "10 AM", "50%", "true",
	} {
		if got := SpreadsheetText(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"", "user__a", "01K5ZC3V8J6QH4T2M7XWBN9RDE", "9f3c5e6789012345", `{"a":1}`, "[1]", "mark2", "may", "a=1+1b"} {
		if got := SpreadsheetText(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestBars(t *testing.T) {
	if got, want := Bars([]int64{0, 1, 500, 1000}, 2), []string{"   █", " ▁██"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
