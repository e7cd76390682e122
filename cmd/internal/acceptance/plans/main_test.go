// Package plans tests plans from outside: their files, their runs, and resume and replay.
package plans

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/executor/mcpclient/mcptest"
	"graph/shapes/jsonvalue"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"mcptest": mcptest.Main})
}

func writePlan(w *graphtest.World, id, rest string) {
	w.Write(".graph/plans/"+id+".yaml", fmt.Sprintf("identifier: %s\nname: A plan\ndescription: A plan.\n%s\n", id, rest))
}

// compact is a command's stdout on one line.
func compact(r graphtest.Result) string {
	text, _ := jsonvalue.Sorted([]byte(r.Stdout))
	return string(text)
}

func want[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

type envelope struct {
	Run           string `json:"run"`
	StepsExecuted int    `json:"steps_executed"`
}

func runOf(r graphtest.Result) string { return graphtest.JSON[envelope](r).Run }

// writer is the tool user__write, which appends its input n to a file, and fails while a file fail.N exists.
func writer(w *graphtest.World) (written func() string) {
	w.ShellTool("write", `if [ -e "fail.$1" ]; then echo refused >&2; exit 1; fi; echo "$1" >>written; echo "{\"n\": \"$1\"}"`, "{{input.n}}")
	return func() string { return strings.Join(strings.Fields(w.Read("written")), " ") }
}

func TestExamplePlans(t *testing.T) {
	w := graphtest.New(t)
	w.Must(os.CopyFS(w.Path(".graph"), os.DirFS("../../../../.graph")))
	w.Shell(`git init -q; echo one >notes.txt; git add .; git commit -qm One`)
	w.Graph("plan", "run", "latest_changes").Prints(`"subject": "One"`, "notes.txt")
	want(t, compact(w.Graph("plan", "run", "no_fixups")), `{"checked":1}`)
	w.Shell(`git commit -q --allow-empty --fixup HEAD`)
	w.Run("plan", "run", "no_fixups").Exits(4).Says("Squash before merging: ")
	for _, name := range []string{"latest_changes", "no_fixups"} {
		w.Graph("plan", "validate", name, "--json").Prints(`"notes": []`)
		w.Graph("tool", "show", "plan__"+name, "--json").Prints(`"readOnly": true`)
	}
}
