package plans

import (
	"regexp"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestPlanFiles(t *testing.T) {
	w := graphtest.New(t)
	says := func(id, text string) string {
		return "identifier: " + id + "\nname: n\ndescription: Says it.\nexemplars: [Say something]\nversion: 2\n" +
			"steps: [{id: A, tool_name: builtin__reshape, input: {shape: " + text + "}, reasoning: Why not}]\nfinish: {output: {said: '{{A}}'}}\n"
	}
	w.Write(".graph/config.toml", "[plans]\npaths = ['./near', './far']\n")
	w.Write("near/a.yaml", says("p", "other"))
	w.Write("near/p.yml", "\ufeff"+strings.ReplaceAll(says("p", "near"), "\n", "\r\n"))
	w.Write("near/broken.yaml", "steps: [")
	w.Write("far/p.yaml", says("p", "far"))
	w.Write("far/x.yaml", says("q", "far"))
	w.Write("outside.yaml", says("outside", "outside"))
	want(t, compact(w.Graph("plan", "run", "p")), `{"said":"near"}`)
	want(t, compact(w.Graph("plan", "run", "q")), `{"said":"far"}`)
	w.Graph("plan", "list", "--json").Prints(`"count": 2`, "is taken by ./near/p.yml", "broken.yaml")
	w.Graph("plan", "show", "q").Is(says("q", "far"))
	w.Graph("tool", "show", "plan__q").Prints("Say something")
	w.Run("plan", "run", "broken").Exits(1).Says("can't be loaded")
	w.Run("plan", "run", "../outside").Exits(1).Says("unknown plan", "run by its identifier")
	w.Write("near/q.yaml", strings.Replace(says("q", "near"), "{output: {said: '{{A}}'}}", "silent", 1))
	w.Graph("plan", "run", "q").Is("")
}

func TestAnAgentsToolsAreChecked(t *testing.T) {
	w := graphtest.New(t)
	agent := func(tools string) string {
		return "steps: [{id: A, tool_name: agent, input: {prompt: x, output_schema: {type: object}, tools: " + tools + "}}]"
	}
	writePlan(w, "p", agent("[builtin__reshap, 'user__*']"))
	w.Graph("plan", "validate", "p").Prints("note: ", "builtin__reshap", "did you mean", "no problems")
	writePlan(w, "p", agent("['user__[a']"))
	w.Run("plan", "validate", "p").Exits(1).Prints("tool names or globs")
	w.Run("ask", "hi", "--tools", "user__[a").Exits(2).Says("not a valid glob")
}

func TestBodies(t *testing.T) {
	w := graphtest.New(t)
	written := writer(w)
	writePlan(w, "p", `steps:
  - {id: none, tool_name: map, input: {over: [], do: `+writeItem+`}}
  - {id: fold, tool_name: reduce, input: {over: [], do: `+writeItem+`}}
  - id: D
    tool_name: decide
    input:
      if: {value: "{{none.results}}", op: not_empty}
      then: {tool_name: user__write, input: {n: "{{none.results.0}}"}}
      else: [{id: one, tool_name: user__write, input: {n: e}}, {id: two, tool_name: builtin__reshape, input: {shape: "{{one.n}}!"}}]
  - id: M
    tool_name: map
    input:
      over: "{{input.items}}"
      on_error: skip
      do:
        - {id: X, tool_name: exit, input: {when: {value: "{{item}}", op: eq, to: stop}, status: error, message: "At {{index}}"}}
        - {id: W, tool_name: user__write, input: {n: "{{item}}"}}
output: {none: "{{none}}", fold: "{{fold}}", D: "{{D}}"}`)
	want(t, compact(w.Graph("plan", "run", "p", `{"items":[]}`)),
		`{"D":{"branch":"else","reason":null,"result":"e!","verdict":false},"fold":{"count":0,"result":null},"none":{"count":0,"results":[]}}`)
	w.Run("plan", "run", "p", `{"items":["a","stop","b"]}`, "--json").Exits(4).Prints(`"message": "At 1"`, `"step": "M/1/X"`, `"status": "error"`)
	want(t, written(), "e e a")
}

func TestTheTreeOfNestedPlans(t *testing.T) {
	w := graphtest.New(t)
	writer(w)
	writePlan(w, "inner", `steps: [{id: M, tool_name: map, input: {over: [a], do: `+writeItem+`}}]`)
	writePlan(w, "outer", `steps: [{id: M, tool_name: map, input: {over: [1, 2], do: {tool_name: plan__inner}}}]`)
	tree := w.Graph("call", "show", runOf(w.Graph("plan", "run", "outer", "--json")), "--tree").Stdout
	rows := regexp.MustCompile(`[│├└─ ]*(plan__\w+|\(map\)|user__write)`).FindAllString(tree, -1)
	want(t, strings.TrimSpace(strings.Join(rows, "\n")), `plan__outer
└─ (map)
   ├─ plan__inner
   │  └─ (map)
   │     └─ user__write
   └─ plan__inner
      └─ (map)
         └─ user__write`)
}

func TestTheOriginalsEditingCommandsAreExplained(t *testing.T) {
	w := graphtest.New(t)
	for _, args := range [][]string{{"plan", "new", "p", "--name", "P"}, {"plans", "set", "p", "name", "P"}, {"plan", "unset", "p"}, {"plan", "step", "add", "p", "--json"}} {
		w.Run(args...).Exits(1).Is("").Says("plan "+args[1]+" is a command of the original graph", "graph plan validate")
	}
}
