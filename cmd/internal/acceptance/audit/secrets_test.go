package audit

import (
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestRerunNeverUsesARedactedValue(t *testing.T) {
	w := graphtest.New(t)
	secret := "open-" + "sesame-1234"
	w.ShellTool("login", `echo "$1" >>used; echo "{\"echo\": \"$1\"}"`, "{{input.db.password}}")
	w.Graph("tool", "test", "user__login", "--fail", `{"db": {"password": "`+secret+`"}, "n": 1}`)
	id := w.Calls()[0].ID.String()

	w.Run("call", "rerun", id, "--yes").Exits(1).Says("input.db.password", "--input db=")
	w.Run("call", "rerun", id, "--yes", "--input", "n=2").Exits(1).Says("input.db.password")
	w.Graph("call", "rerun", id, "--yes", "--input", `db={"password": "`+secret+`"}`).Prints("The result is the same.").Says("can't be compared")

	if used := w.Read("used"); used != secret+"\n"+secret+"\n" {
		t.Errorf("the tool was given %q", used)
	}
	if found := w.Recorded(secret); len(found) > 0 {
		t.Errorf("the log holds %q", found)
	}
}
