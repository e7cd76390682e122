package plans

import (
	"fmt"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestControlSteps(t *testing.T) {
	w := graphtest.New(t)
	writePlan(w, "all", `
input_schema: {type: object, properties: {limit: {type: integer, default: 2}}}
steps:
  - {id: F, tool_name: filter, input: {over: [1, 2.50, 9223372036854775807], where: {value: "{{item}}", op: gt, to: "{{input.limit}}"}}}
  - id: M
    toolName: map
    input:
      over: [[a, b], [c], 7]
      concurrency: "{{input.limit}}"
      onError: skip
      do: {tool_name: reduce, input: {over: "{{item}}", initial: "", do: {tool_name: builtin__reshape, input: {shape: "{{accumulator}}{{index}}{{item}}"}}}}
  - {id: D, tool_name: route, input: {if: {value: 1, op: ne, to: 1.0}, then: {tool_name: builtin__reshape, input: {shape: "{{F.items.9}}"}}}}
  - {id: X, tool_name: exit, input: {when: {value: "{{F.items}}", op: empty}, status: error}}
  - {id: A, tool_name: ask, input: {prompt: Go on, output_schema: {type: object, properties: {go: {type: boolean}}}, when_unanswered: default, default: {go: true}}}
output: {F: "{{F}}", M: "{{M}}", D: "{{D}}", X: "{{X}}", A: "{{A}}"}`)
	want(t, compact(w.Graph("plan", "run", "all")), `{"A":{"answer":{"go":true},"answered":false,"reason":"unavailable"},`+
		`"D":{"branch":null,"reason":null,"result":null,"verdict":false},`+
		`"F":{"count":2,"dropped":[1],"dropped_count":1,"items":[2.50,9223372036854775807]},`+
		`"M":{"count":2,"failed":[{"error":"step M/2 (reduce) failed on item 2: over must be an array, not a number","index":2,"item":7}],`+
		`"failed_count":1,"results":[{"count":2,"result":"0a1b"},{"count":1,"result":"0c"}]},`+
		`"X":{"passed":true,"reason":null,"verdict":false}}`)
	want(t, len(w.Calls()), 4) // the question is left out
	want(t, len(w.Calls("--all")), 5)
	want(t, w.Graph("call", "export", "--tool", "ask").Stdout, "")
	w.Graph("call", "export", "--all", "--tool", "ask").Prints("Go on", "unavailable")

	result := w.WithEnv("GRAPH_EVENTS=jsonl").Graph("plan", "run", "all", "--json").Says(`"event":"step_finished"`, `"step":"M/0/1"`)
	run := graphtest.JSON[envelope](result.Prints(`"by_step": {}`, `"exit": null`))
	want(t, run.StepsExecuted, 11)
	w.Graph("call", "show", run.Run, "--tree").Prints("(filter)", "(reduce)", "M/0/1", `{"verdict":false}`, "─ ask")
	w.Run("shape", "show", "ask").Exits(1)
	w.Graph("plan", "replay", run.Run).Prints("the same outcome")
	w.Run("plan", "run", "all", "--input", "limit=x").Exits(3).Says("limit", `"default": 2`)
	w.Run("plan", "run", "all", "--input", "limit=0").Exits(1).Says("step M (map)", "concurrency must be a whole number")
	w.Run("tool", "test", "map").Exits(1).Says("control step")
	w.Graph("tool", "show", "map", "--json").Prints(`"source": "(control)"`, "on_error")
}

func TestEndings(t *testing.T) {
	w := graphtest.New(t)
	exit := `steps: [{id: X, tool_name: exit, input: {status: "{{input.status}}", message: "50%\nof it", output: {n: 1}}}]`
	writePlan(w, "one", exit)
	writePlan(w, "two", "version: 2\n"+exit)
	writePlan(w, "silent", `steps: [{id: A, tool_name: builtin__reshape, input: {shape: []}}]`)
	writePlan(w, "empty", "steps: [{id: A, tool_name: builtin__reshape, input: {shape: []}}, {id: B, tool_name: builtin__reshape, input: {shape: '{{A.0}}'}}]")
	writePlan(w, "asks", `steps: [{id: A, tool_name: ask, input: {prompt: Sure, output_schema: {type: object}}}]`)
	for call, result := range map[string]string{
		"one success": `{"exited":true,"message":"50%\nof it","output":{"n":1},"status":"success"}`,
		"two success": `{"n":1}`,
		"two error":   `{"error":"50%\nof it","kind":"assertion","step":"X"}`,
		"silent -":    `{"ok":true,"steps_executed":1}`,
		"empty -":     `{"error":"step B (builtin__reshape) failed: empty data at {{A.0}}: A has length 0","kind":"empty_data","step":"B"}`,
	} {
		name, status, _ := strings.Cut(call, " ")
		want(t, compact(w.Graph("tool", "test", "plan__"+name, "--input", "status="+status)), result)
	}
	want(t, compact(w.Graph("plan", "run", "one", "--input", "status=success")), `{"n":1}`)
	w.WithEnv("GRAPH_EVENTS=github").Run("plan", "run", "one", "--input", "status=error").Exits(4).Prints("::error::50%25%0Aof it\n")
	w.Graph("plan", "run", "silent").Is("")
	w.Run("plan", "run", "asks").Exits(1).Says("nobody is there")
}

func TestNesting(t *testing.T) {
	w := graphtest.New(t)
	writePlan(w, "a", `steps: [{id: S, tool_name: plan__b}]`)
	writePlan(w, "b", `steps: [{id: S, tool_name: plan__a}]`)
	w.Run("plan", "run", "a").Exits(1).Says("a → b → a")
	writePlan(w, "p1", `steps: [{id: S, tool_name: builtin__reshape, input: {shape: 1}}]`)
	for level := 2; level <= 9; level++ {
		writePlan(w, fmt.Sprint("p", level), fmt.Sprintf(`steps: [{id: S, tool_name: plan__p%d}]`, level-1))
	}
	w.Graph("plan", "run", "p8")
	w.Run("plan", "run", "p9").Exits(1).Says("limit of 8 levels", "p9 → p8")
}

func TestNothingRunsBeforeTheChecks(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	first := "steps:\n  - {id: W, tool_name: user__write, input: {n: 1}}\n"
	writePlan(w, "solved", first+`solver: {queryToAnswer: Why, data: {w: "{{W}}"}}`)
	writePlan(w, "outer", first+"  - {id: S, tool_name: plan__solved}")
	writePlan(w, "typo", first+"  - {id: S, tool_name: user__wrote}")
	writePlan(w, "hidden", "requires_servers: [tracker]\n"+first)
	w.Graph("plan", "validate", "outer")
	w.Graph("tool", "show", "plan__outer", "--json").Prints(`"readOnly": false`)
	w.Run("plan", "run", "outer").Exits(1).Says("model")
	w.Run("plan", "run", "typo").Exits(1).Says("did you mean user__write?")
	w.Run("plan", "run", "hidden").Exits(1).Says("tracker")
	w.Graph("plan", "list", "--json").Prints(`"count": 3`, `"missing_servers"`)
	want(t, written(), "")
}

func TestPathsAreHeldAgainstShapes(t *testing.T) {
	w := graphtest.New(t)
	w.ShellTool("tags", `echo '[{"tagName": "v1"}]'`)
	writePlan(w, "tag", `steps:
  - {id: E0, tool_name: user__tags}
  - {id: M, tool_name: map, input: {over: "{{E0}}", do: {tool_name: builtin__reshape, input: {shape: "{{item.tagname}}"}}}}
output: {tag: "{{E0.0.tagNam}}", all: "{{#E0}}{{tagName}}{{tgName}}{{/E0}}"}`)
	w.Graph("plan", "validate", "tag", "--json").Prints(`"notes": []`)
	w.Graph("tool", "test", "user__tags")
	notes := w.Graph("plan", "validate", "tag").Prints("tag.yaml:7: output: {{E0.0.tagNam}}", "{{item.tagname}}", "{{tgName}}")
	want(t, strings.Count(notes.Stdout, "did you mean tagName?"), 3)
	w.Write(".graph/tools/tags.yaml", w.Read(".graph/tools/tags.yaml")+
		"output_schema: {type: array, items: {type: object, properties: {tagName: {}}, additionalProperties: false}}\n")
	w.Run("plan", "validate", "tag").Exits(1).Says("2 problems")
}
