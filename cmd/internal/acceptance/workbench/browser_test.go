//go:build node

package workbench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/executor/model/modeltest"
)

// inChromium plays one of the stories of testdata/browser.cjs.
func inChromium(w *graphtest.World, story string, args ...string) {
	playwright, err := exec.LookPath("playwright-core")
	w.Must(err)
	chromium, err := exec.LookPath("chromium")
	w.Must(err)
	script, err := filepath.Abs("testdata/browser.cjs")
	w.Must(err)
	w.WithEnv("NODE_PATH="+filepath.Dir(filepath.Dir(playwright)), "CHROMIUM="+chromium, "TMPDIR="+os.TempDir()). // the path of its socket must be short
															StartProgram("node", append([]string{script, story}, args...)...).Wait().Exits(0).Prints("played " + story)
}

func TestInABrowserCallsAreFoundAndRunNothing(t *testing.T) {
	w := newWorld(t)
	w.Graph("tool", "test", "user__touch", "--input", "path=no/such/folder")
	hostile := callHostile(w)
	var big strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&big, `{"row":%d,"exact":0.10,"text":%q},`, i, strings.Repeat("word ", 200))
	}
	w.Write("big.json", "["+big.String()+"null]")
	w.Write(".graph/tools/big.yaml", "name: big\nkind: exec\ncommand: cat\nargs: [big.json]\n")
	w.Shell("graph tool test user__big >/dev/null")
	inChromium(w, "calls", startServe(w), rootToken, hostile)
}

func TestInABrowserAToolIsDraftedAndAPlanIsRun(t *testing.T) {
	w := newWorld(t)
	const drafted = "name: double\nkind: reshape\nshape: {twice: ['{{input.n}}', '{{input.n}}']}\ninput_schema: {properties: {n: {type: integer}}}\n"
	w.WriteGlobalConfig(modeltest.New(t, modeltest.OpenAI, modeltest.Say(drafted)).Config())
	_, link := startWorkbench(w, "tool")
	inChromium(w, "editor", link)
	if saved := w.Read(".graph/tools/double.yaml"); !strings.HasPrefix(saved, drafted+"output_schema:\n") {
		t.Errorf("saved %q", saved)
	}
	w.Graph("tool", "show", "user__double", "--json").Prints(`"twice"`)
	if call := latestCall(w, "--tool", "user__touch"); call.Status != "ok" || !strings.Contains(string(call.Input), `"marked"`) {
		t.Errorf("the paused call is %+v", call)
	}
}
