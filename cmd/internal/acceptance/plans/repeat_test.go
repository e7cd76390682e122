package plans

import (
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
)

const writeItem = `{tool_name: user__write, input: {n: "{{item}}"}}`

func TestResumeAfterCtrlC(t *testing.T) {
	w := graphtest.New(t)
	written, gate := writer(w), w.GateTool("slow")
	writePlan(w, "inner", "steps: [{id: W, tool_name: user__write, input: {n: a}}, {id: G, tool_name: user__slow}]")
	writePlan(w, "p", "steps: [{id: M, tool_name: map, input: {over: [1], on_error: skip, do: {tool_name: plan__inner}}}]\noutput: {n: '{{M.count}}'}")
	process := w.Start("plan", "run", "p")
	gate.WaitRuns(1)
	process.Signal(syscall.SIGINT)
	run := w.Calls("--tool", "plan__p")[0].ID.String()
	process.Wait().Exits(1).Says("graph plan resume " + run)
	gate.Open()
	w.Run("plan", "resume", run).Exits(1).Says("M/0/G may have had its effect")
	want(t, len(gate.Runs()), 1)
	want(t, compact(w.Graph("plan", "resume", run, "--yes")), `{"n":1}`)
	want(t, len(gate.Runs()), 2)
	want(t, written(), "a")
}

func TestResumeAfterATimeout(t *testing.T) {
	w := graphtest.New(t)
	gate := w.GateTool("slow")
	w.Write(".graph/tools/slow.yaml", w.Read(".graph/tools/slow.yaml")+"timeout_secs: 1\n")
	writePlan(w, "p", "steps: [{id: G, tool_name: user__slow}]\noutput: {g: '{{G}}'}")
	run := runOf(w.Run("plan", "run", "p", "--json").Exits(1).Says("timed out"))
	runs := len(gate.Runs())
	gate.Open()
	w.Run("plan", "resume", run).Exits(1).Says("may have had its effect")
	want(t, compact(w.Graph("plan", "resume", run, "--skip")), `{"g":null}`)
	want(t, len(gate.Runs()), runs)
}

func TestASuspendedRunGoesNoFurtherOnceResumed(t *testing.T) {
	w := graphtest.New(t)
	written, gate := writer(w), w.GateTool("slow")
	writePlan(w, "p", "steps: [{id: G, tool_name: user__slow}, {id: W, tool_name: user__write, input: {n: a}}]")
	process := w.Start("plan", "run", "p")
	gate.WaitRuns(1)
	run := w.Calls("--tool", "plan__p")[0].ID.String()
	process.Signal(syscall.SIGSTOP)
	w.Run("plan", "resume", run, "--skip").Exits(1).Says("suspended")
	host := w.HostPID() // the next one knows nothing of the process
	w.Must(syscall.Kill(host, syscall.SIGKILL))
	w.WaitGone(host)
	w.Graph("plan", "resume", run, "--skip")
	gate.Open()
	process.Signal(syscall.SIGCONT)
	process.Wait().Exits(1).Says("already been resumed")
	want(t, written(), "a")
}

func TestARenamedStepDoesNotWriteAgainUnasked(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	write := func(id string) {
		writePlan(w, "p", "steps: [{id: "+id+", tool_name: user__write, input: {n: a}}, {id: B, tool_name: user__write, input: {n: 'b{{"+id+".n}}'}}]")
	}
	write("old")
	w.Write("fail.ba", "")
	run := runOf(w.Run("plan", "run", "p", "--json").Exits(1))
	w.Shell("rm fail.ba")
	write("new")
	w.Run("plan", "resume", run).Exits(1).Says("at step old may have done what this step would do")
	w.Graph("plan", "resume", run, "--skip")
	want(t, written(), "a ba")
}

func TestAMovedItemWithASecretIsNotWrittenAgainUnasked(t *testing.T) {
	w := graphtest.New(t)
	written, password := writer(w), "password=hunter"+"-and-more"
	writePlan(w, "p", `steps: [{id: M, tool_name: map, input: {over: "{{input.items}}",
  do: {tool_name: user__write, input: {n: "{{item}}", password: "{{input.password}}"}}}}]`)
	w.Write("fail.b", "")
	run := runOf(w.Run("plan", "run", "p", `{"items":["a","b"]}`, "-i", password, "--json").Exits(1))
	w.Shell("rm fail.b")
	w.Run("plan", "resume", run, `{"items":["new","a","b"]}`, "-i", password).Exits(1).Says("at step M/0 may have done")
	w.Graph("plan", "resume", run, "-i", password, "--skip")
	want(t, written(), "a new b")
}

func TestAnItemThatMovesTwiceIsWrittenOnce(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	writePlan(w, "p", `steps: [{id: M, tool_name: map, input: {over: "{{input.items}}", do: `+writeItem+`}}]`)
	w.Shell("touch fail.a fail.z")
	run := runOf(w.Run("plan", "run", "p", `{"items":["a","z"]}`, "--json").Exits(1))
	w.Shell("rm fail.a")
	run = runOf(w.Run("plan", "resume", run, `{"items":["x","a","z"]}`, "--json").Exits(1))
	w.Shell("rm fail.z")
	w.Graph("plan", "resume", run, `{"items":["x","y","a","z"]}`)
	want(t, written(), "x a y z")
}

func TestAnItemKeepsItsOwnResultOfACallThatAllItemsMake(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	w.ShellTool("mint", `echo >>minted; echo "{\"id\": $(wc -l <minted)}"`)
	w.ShellTool("turn", `while [ "$1" = a ] && [ ! -e written ]; do sleep 0.05; done; [ ! -e "fail.$1" ]; echo {}`, "{{input.n}}")
	writePlan(w, "p", `steps:
  - id: M
    tool_name: map
    input:
      over: [a, b]
      concurrency: "{{input.at_once}}"
      do:
        - {id: turn, tool_name: user__turn, input: {n: "{{item}}"}}
        - {id: mint, tool_name: user__mint}
        - {id: write, tool_name: user__write, input: {n: "{{item}}{{mint.id}}"}}`)
	w.Write("fail.a", "")
	run := runOf(w.Run("plan", "run", "p", `{"at_once":2}`, "--json").Exits(1))
	w.Shell("rm fail.a")
	run = runOf(w.Run("plan", "resume", run, `{"at_once":1}`, "--json").Exits(1).Says("may have done what this step would do"))
	w.Graph("plan", "resume", run, `{"at_once":1}`, "--yes")
	want(t, written(), "b1 a2")
}

func TestAnItemThatMovesBehindAStepThatReadsIndexIsNotWrittenAgainUnasked(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	w.ShellTool("place", `echo {}`, "{{input.n}}")
	w.ShellTool("check", `[ ! -e "fail.$1" ]; echo {}`, "{{input.n}}")
	writePlan(w, "p", `steps:
  - id: M
    tool_name: map
    input:
      over: "{{input.items}}"
      on_error: "{{input.on_error}}"
      do:
        - {id: place, tool_name: user__place, input: {n: "{{index}}"}}
        - {id: check, tool_name: user__check, input: {n: "{{item}}"}}
        - {id: write, tool_name: user__write, input: {n: "{{item}}"}}
  - {id: last, tool_name: user__check, input: {n: last}}`)
	w.Shell("touch fail.a fail.last")
	run := runOf(w.Run("plan", "run", "p", `{"items":["a","b"],"on_error":"skip"}`, "--json").Exits(1))
	w.Shell("rm fail.a fail.last")
	w.Run("plan", "resume", run, `{"items":["b","a"],"on_error":"fail"}`).Exits(1).Says("may have done what this step would do")
	want(t, written(), "b")
}

func TestAWriteAfterARepeatedCallStillAsksInTheNextResume(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	w.ShellTool("login", `echo >>logins; echo "{\"n\": $(wc -l <logins), \"access_token\": \"long-lived-`+`value\"}"`)
	w.ShellTool("check", `[ ! -e "fail.$1" ]; echo {}`, "{{input.n}}")
	writePlan(w, "p", `steps:
  - {id: L, tool_name: user__login}
  - {id: C, tool_name: user__check, input: {n: "c{{L.n}}"}}
  - {id: W, tool_name: user__write, input: {n: "w{{L.n}}"}}
  - {id: T, tool_name: user__check, input: {n: t, token: "{{L.access_token}}"}}`)
	w.Write(".graph/tools/check.yaml", w.Read(".graph/tools/check.yaml")+"read_only: true\n")
	w.Shell("touch fail.t fail.c2")
	run := runOf(w.Run("plan", "run", "p", "--json").Exits(1))
	run = runOf(w.Run("plan", "resume", run, "--yes", "--json").Exits(1).Says("step C"))
	w.Shell("rm fail.c2")
	w.Run("plan", "resume", run).Exits(1).Says("step W", "with other input")
	want(t, written(), "w1")
}

func TestPlansWithAServersTools(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	w.WriteGlobalConfig("[mcp.s]\ncommand = 'mcptest'\nargs = ['-journal', '" + w.Path("journal") + "']\n")
	calls := func(tool string) int { return strings.Count(w.Read("journal"), "call "+tool) }
	writePlan(w, "p", `requires_servers: [s]
steps:
  - {id: R, tool_name: s__reply, input: {result: {content: [], structuredContent: {open: 0, api_key: long-lived-`+`value}}}}
  - {id: W, tool_name: user__write, input: {n: "{{R.open}}"}}
  - {id: D, tool_name: s__drop}`)
	writePlan(w, "reads", "steps: [{id: E, tool_name: s__echo, input: {id: x}}]\noutput: {id: '{{E.id}}'}")
	writePlan(w, "elsewhere", "steps: [{id: E, tool_name: t__echo}]")
	w.Graph("plan", "validate", "p")
	want(t, w.Read("journal"), "")
	w.Run("plan", "validate", "elsewhere").Exits(1).Prints("[mcp.t]")
	want(t, compact(w.Graph("plan", "run", "reads")), `{"id":"x"}`)
	w.Graph("tool", "show", "plan__reads", "--json").Prints(`"readOnly": true`)

	w.Write("fail.0", "")
	run := runOf(w.Run("plan", "run", "p", "--json").Exits(1))
	w.Shell("rm fail.0")
	// The 0 beside the secret is real, so nothing has to be repeated for it.
	run = runOf(w.Run("plan", "resume", run, "--json").Exits(1).Says("step D (s__drop) failed"))
	w.Run("plan", "resume", run).Exits(1).Says("step D may have had its effect")
	run = runOf(w.Graph("plan", "resume", run, "--skip", "--json"))
	w.Graph("plan", "replay", run).Prints("the same outcome")
	want(t, written(), "0")
	want(t, calls("reply")+calls("drop"), 2)
}

func TestASecretInsideTextIsNotUsed(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	w.Write("login.json", `{"body": "{\"password\": \"hunter`+`-and-more\"}"}`)
	w.ShellTool("login", `cat login.json`)
	writePlan(w, "p", `steps:
  - {id: L, tool_name: user__login}
  - {id: A, tool_name: user__write, input: {n: a}}
  - {id: B, tool_name: user__write, input: {n: "{{L.body}}"}}`)
	w.Write("fail.a", "")
	run := runOf(w.Run("plan", "run", "p", "--json").Exits(1))
	w.Shell("rm fail.a")
	w.Run("plan", "resume", run).Exits(1).Says("step B", "redacted")
	want(t, written(), "a")
}
