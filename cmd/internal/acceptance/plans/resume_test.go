package plans

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestKilledMapResumesOnce(t *testing.T) {
	w := graphtest.New(t)
	w.ShellTool("write", `echo "$1" >>written; while [ "$1" = 40 ] && [ -e hold ]; do sleep 0.05; done; echo {}`, "{{input.n}}")
	w.Write("hold", "")
	writePlan(w, "inner", `steps:
  - {id: N, tool_name: builtin__jq, input: {data: 100, query: "[range(.)]"}}
  - {id: M, tool_name: map, input: {over: "{{N}}", do: [{id: write, tool_name: user__write, input: {n: "{{item}}"}}]}}
output: {count: "{{M.count}}"}`)
	writePlan(w, "outer", "steps: [{id: I, tool_name: plan__inner}]\noutput: {count: '{{I.count}}'}")
	process := w.Start("plan", "run", "outer")
	w.WaitFor("item 40", func() bool { return strings.HasSuffix(w.Read("written"), "\n40\n") })
	run := w.Calls("--tool", "plan__outer")[0].ID.String()
	w.Run("plan", "resume", run, "--skip").Exits(1).Says("still running")
	process.Signal(syscall.SIGKILL)
	w.Must(os.Remove(w.Path("hold")))
	process.Wait()

	w.Graph("plan", "replay", run).Prints("interrupted, at step I/M/40/write")
	w.Run("plan", "resume", run).Exits(1).Says("I/M/40/write may have had its effect", "--yes", "--skip")
	first, second := w.Start("plan", "resume", run, "--skip"), w.Start("plan", "resume", run, "--skip")
	won, lost := first.Wait(), second.Wait()
	if won.Code != 0 {
		won, lost = lost, won
	}
	want(t, compact(won.Exits(0)), `{"count":100}`)
	lost.Exits(1).Says("already been resumed")
	var all strings.Builder
	for n := range 100 {
		fmt.Fprintln(&all, n)
	}
	want(t, w.Read("written"), all.String())
}

func TestChainOfResumesAndReplay(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	write := func(first, items, output string) {
		writePlan(w, "p", `steps:
  - {id: W, tool_name: user__write, input: {n: `+first+`}}
  - {id: S, tool_name: map, input: {over: [s], on_error: skip, do: {tool_name: user__write, input: {n: "{{item}}"}}}}
  - {id: M, tool_name: map, input: {over: [`+items+`], do: {tool_name: user__write, input: {n: "{{item}}"}}}}
output: {n: "{{`+output+`}}"}`)
	}
	write("w", "a, b, c", "M.count")
	w.Shell("touch fail.s fail.b fail.c")
	first := runOf(w.Run("plan", "run", "p", "--json").Exits(1).Says("step M/1 (user__write) failed on item 1", "refused"))
	w.Graph("plan", "replay", first)
	w.Shell("rm fail.s fail.b")
	second := runOf(w.Run("plan", "resume", first, "--json").Exits(1))
	w.Shell("rm fail.c")
	w.Run("plan", "resume", first).Exits(1).Says("already been resumed, as run " + second)
	write("v", "new, a, b, c", "M.count")
	third := runOf(w.Graph("plan", "resume", second, "--json").Prints(`"n": 4`))
	w.Run("plan", "resume", third).Exits(1).Says("nothing to resume")
	want(t, written(), "w a b v new c")

	w.Graph("plan", "replay", third)
	write("v", "new, a, x, c", "M.count")
	w.Run("plan", "replay", third).Exits(4).Says("step M/2", "other input")
	write("v", "new, a, b, c", "S.count")
	w.Run("plan", "replay", third).Exits(4).Says("step output")
	want(t, written(), "w a b v new c")
}

func TestRedactedValuesAreNeverUsed(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	secret, password := "long-lived-"+"value", "hunter"+"-and-more"
	w.Write("login.json", `{"user": "u", "access_token": "`+secret+`"}`)
	w.ShellTool("login", `echo login >>written; cat login.json`)
	writePlan(w, "p", `steps:
  - {id: L, tool_name: user__login}
  - {id: A, tool_name: user__write, input: {n: "a-{{L.access_token}}"}}
  - {id: B, tool_name: user__write, input: {n: "{{L.user}}"}}
  - {id: C, tool_name: user__write, input: {n: "c-{{L.access_token}}"}}
  - {id: D, tool_name: user__write, input: {n: "d-{{input.password}}"}}`)
	w.Write("fail.u", "")
	run := runOf(w.Run("plan", "run", "p", "--json", "--input", "password="+password).Exits(1))
	w.Shell("rm fail.u")
	w.Run("plan", "resume", run).Exits(1).Says("step C", "redacted", "--yes")
	want(t, written(), "login a-"+secret+" u")
	w.Run("plan", "resume", run, "--yes").Exits(1).Says("step D", "INPUT", "password")
	w.Graph("plan", "resume", run, "--input", "password="+password)
	want(t, written(), "login a-"+secret+" u login c-"+secret+" d-"+password)
	want(t, len(w.Recorded(secret, password)), 0)
}
