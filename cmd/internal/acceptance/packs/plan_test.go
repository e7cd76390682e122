package packs

import (
	"os"
	"strings"
	"testing"
)

func TestReleaseNotesPlan(t *testing.T) {
	w := withHistory(t)
	w.Must(os.CopyFS(w.Path(".graph"), os.DirFS("../../../../.graph")))
	w.Graph("plan", "validate", "release_notes")
	w.Graph("plan", "run", "release_notes", "--input", "base=v1").Prints(`"commits": 2`, `"files": 6`, `\n- Move \"things\" (#12) (`)
	w.Graph("plan", "run", "release_notes", "--input", "base=HEAD").Prints("Nothing has changed")
}

func TestFailedPlanIsOneAnnotation(t *testing.T) {
	w := newWorld(t)
	w.Write(".graph/plans/gate.yaml", `{identifier: gate, name: Gate, description: Fails., steps: [
  {id: stop, tool_name: exit, input: {status: error, message: "50% done\n::warning::more"}}]}`)
	holds(t, w.Run("plan", "run", "gate").Exits(4).Stdout, "!::error::")
	out := w.WithEnv("GRAPH_EVENTS=github").Run("plan", "run", "gate").Exits(4).Stdout
	holds(t, out, "50%25 done%0A::warning::more")
	if strings.Count("\n"+out, "\n::") != 1 {
		t.Errorf("want one workflow command in %q", out)
	}
}
