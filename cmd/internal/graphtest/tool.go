package graphtest

import (
	"fmt"
	"strconv"
	"strings"

	"graph/shapes/jsonvalue"
)

// ShellTool writes the tool user__NAME, which runs script with sh. args are templates, and become $1, $2 and so on.
func (w *World) ShellTool(name, script string, args ...string) {
	w.t.Helper()
	argv := jsonvalue.MustMarshal(append([]string{"-ec", script, name}, args...))
	w.Write(".graph/tools/"+name+".yaml", fmt.Sprintf("name: %s\ndescription: A script.\nkind: exec\ncommand: sh\nargs: %s\n", name, argv))
}

// A Gate is a tool that doesn't return until the test lets it.
type Gate struct {
	world *World
	runs  string
	open  string
}

// GateResult is what `tool test` prints for a [Gate].
const GateResult = "{\n  \"passed\": true\n}\n"

// GateTool writes the tool user__NAME as a shut gate.
func (w *World) GateTool(name string) *Gate {
	w.t.Helper()
	g := &Gate{world: w, runs: w.Path(name + ".runs"), open: w.Path(name + ".open")}
	w.ShellTool(name, `echo $$ >>"$1"; while [ -e "$1" ] && [ ! -e "$2" ]; do sleep 0.1; done; echo '{"passed": true}'`, g.runs, g.open)
	return g
}

// Runs returns the process id of each run so far.
func (g *Gate) Runs() (pids []int) {
	g.world.t.Helper()
	for field := range strings.FieldsSeq(g.world.Read(g.runs)) {
		pid, err := strconv.Atoi(field)
		g.world.Must(err)
		pids = append(pids, pid)
	}
	return pids
}

// WaitRuns returns once the tool has started n times.
func (g *Gate) WaitRuns(n int) {
	g.world.t.Helper()
	g.world.WaitFor("the tool to start", func() bool { return len(g.Runs()) >= n })
}

// Open lets every run return, now and later.
func (g *Gate) Open() {
	g.world.t.Helper()
	g.world.Write(g.open, "")
}
