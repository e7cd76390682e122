package suggest_test

import (
	"testing"

	"graph/catalog/suggest"
)

func TestHint(t *testing.T) {
	known := []string{"timeout_secs", "tagName", "user__git_log", "name", "a"}
	for typed, want := range map[string]string{
		"timeout":       "; did you mean timeout_secs?",
		"tagNam":        "; did you mean tagName?",
		"git_lgo":       "; did you mean user__git_log?",
		"user__gti_log": "; did you mean user__git_log?",
		"naem":          "; did you mean name?",
		"colour":        "",
		"b":             "",
	} {
		if got := suggest.Hint(typed, known); got != want {
			t.Errorf("Hint(%q) = %q, want %q", typed, got, want)
		}
	}
}
