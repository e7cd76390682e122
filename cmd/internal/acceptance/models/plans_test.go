package models_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/executor/model/modeltest"
	"graph/projections/usage"
)

func plan(identifier, rest string) string {
	return "version: 2\nidentifier: " + identifier + "\nname: A plan\ndescription: For a test.\nsteps:\n" + rest
}

type run struct {
	Run    string      `json:"run"`
	Answer string      `json:"answer"`
	Usage  usage.Total `json:"usage"`
}

const everyModelStep = `  - {id: keep, tool_name: filter, input: {over: [apple, stone], infer: "Is {{item}} food?"}}
  - id: look
    tool_name: agent
    input: {prompt: "Count {{keep.items.0}} tags", tools: ["user__t*"], output_schema: ` + countSchema + `}
  - {id: check, tool_name: user__check}
solver: {query_to_answer: "How many?", data: {look: "{{look}}", dropped: "{{keep.dropped}}"}}
`

func TestPlansResumeAndReplayWithNoModel(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, protocol modeltest.Protocol) {
		w, server := withModel(t, protocol,
			say(`{"reason":"a fruit","verdict":true}`), say(`{"reason":"a rock","verdict":false}`),
			modeltest.Reply{Calls: []modeltest.Call{{Tool: "user__tags", Arguments: "{}"}, {Tool: "user__check", Arguments: "{}"}}}, say("one"), say(`{"n":1}`))
		tagsTool(w)
		w.ShellTool("check", "cat ready")
		w.Write(".graph/plans/p.yaml", plan("p", everyModelStep))
		failed := graphtest.JSON[run](w.Run("plan", "run", "p", "--json").Exits(1))
		if steps := failed.Usage.ByStep; failed.Usage.Calls != 5 || len(steps) != 2 || steps["keep"].Calls != 2 || steps["look"].Calls != 3 {
			t.Errorf("usage: %+v", failed.Usage)
		}
		requests := server.Requests()
		holds(t, requests[1].LastMessage()+requests[1].OutputSchema, "Is stone food?", "verdict")
		holds(t, requests[3].LastMessage(), "not permitted")
		if len(requests[2].Tools) != 1 {
			t.Errorf("the agent was offered %v", requests[2].Tools)
		}

		w.Write("ready", "{}")
		server.Add(say("Just one."))
		resumed := graphtest.JSON[run](w.Graph("plan", "resume", failed.Run, "--json"))
		holds(t, server.Last().LastMessage(), `"output":{"n":1}`, `"final":true`, `"iterations":2`, `{"round":1,"tool":"user__tags"}`, `"dropped":["stone"]`)
		if resumed.Answer != "Just one." || resumed.Usage.Calls != 1 || resumed.Usage.ByStep["solver"].Calls != 1 || runs(w) != 1 {
			t.Errorf("got %+v after %d runs", resumed, runs(w))
		}

		if rejected := w.Calls("--status", "rejected"); len(rejected) != 1 {
			t.Errorf("the agent's failed call was made %d times", len(rejected))
		}

		w.Write(".graph/config.toml", "")
		w.Graph("plan", "replay", resumed.Run).Prints("the same outcome")
		w.Write(".graph/plans/p.yaml", plan("p", strings.Replace(everyModelStep, "food?", "edible?", 1)))
		w.Run("plan", "replay", resumed.Run).Exits(4).Says("keep/0")
		asked(t, server, 6)
	})
}

func TestAnAgentStepThatCannotAnswer(t *testing.T) {
	w, server := withModel(t, modeltest.Anthropic, use("plan_and_execute", `{"query":"x"}`), say("no idea"), say("{}"))
	w.Write(".graph/plans/p.yaml", plan("p", "  - {id: a, tool_name: agent, input: {prompt: count, maxIterations: 2, outputSchema: "+countSchema+"}}\noutput: {a: '{{a}}'}\n"))
	w.Graph("plan", "run", "p").Prints(`"final": false`, `"output": {}`, `"iterations": 2`)
	first, last := server.Requests()[0], server.Requests()[1]
	if first.Tools["plan_and_execute"] != "" || first.Tools["plan__p"] != "" || len(last.Tools) > 0 || last.OutputSchema == "" {
		t.Errorf("first %v, last %s", first.Tools, last.Body)
	}
	holds(t, last.LastMessage(), "not permitted")
}

func TestEachRoleOfAPlanIsCheckedBeforeItsFirstStep(t *testing.T) {
	w, server := withModel(t, modeltest.OpenAI)
	w.Write(".graph/config.toml", strings.Replace(server.Config(), "models.default", "models.quick", 1))
	tagsTool(w)
	const first = "  - {id: tags, tool_name: user__tags}\n"
	w.Write(".graph/plans/inner.yaml", plan("inner", first+"solver: {query_to_answer: which}\n"))
	for step, want := range map[string]string{
		"plan__inner": "the solver of plan__inner needs a model",
		"exit, input: {infer: Done, status: success}":                       "role judge",
		"filter, input: {over: [1], infer: Odd, model: quik}":               `unknown model role "quik"`,
		"agent, input: {prompt: count, output_schema: " + countSchema + "}": "role chat",
		"builtin__infer, input: {instruction: x, model: slow}":              `unknown model role "slow"`,
		"plan_and_execute, input: {query: x}":                               "role planner",
	} {
		w.Write(".graph/plans/p.yaml", plan("p", first+"  - {id: then, tool_name: "+step+"}\n"))
		w.Run("plan", "run", "p").Exits(1).Says("no step has run", want)
	}
	if runs(w) > 0 {
		t.Error("a step ran for a plan that could not finish")
	}

	server.Add(say("one"), say("two"))
	w.Write(".graph/plans/p.yaml", plan("p", `  - {id: a, tool_name: builtin__infer, input: {instruction: x, model: quick}}
  - {id: b, tool_name: builtin__infer, input: {instruction: x, model: "{{input.role}}"}}
  - {id: c, tool_name: decide, input: {if: {value: 1, op: eq, to: 2}, then: {tool_name: builtin__infer, input: {instruction: x}}}}
`))
	w.Graph("plan", "run", "p", "-i", "role=quick")
}

func TestAPlanThatAModelMayCallRunsItsOwnSteps(t *testing.T) {
	wishes := modeltest.Reply{Calls: []modeltest.Call{{Tool: "user__tags", Arguments: "{}"}, {Tool: "plan__other", Arguments: "{}"}, {Tool: "plan__tags", Arguments: "{}"}}}
	w, server := withModel(t, modeltest.Anthropic)
	tagsTool(w)
	for _, name := range []string{"tags", "other"} {
		w.Write(".graph/plans/"+name+".yaml", plan(name, "  - {id: tags, tool_name: user__tags}\noutput: {tags: '{{tags}}'}\n"))
	}
	w.Write(".graph/plans/p.yaml", plan("p", "  - {id: a, tool_name: agent, input: {prompt: count, tools: [plan__tags], output_schema: "+countSchema+"}}\n"))
	for i, args := range [][]string{{"plan", "run", "p"}, {"ask", "count", "--tools", "plan__tags"}} {
		server.Add(wishes, say(`{"n":1}`))
		w.Graph(args...)
		holds(t, server.Last().LastMessage(), "user__tags is not among", "plan__other is not among", "v2.0")
		if runs(w) != i+1 {
			t.Errorf("after %v the tool has run %d times", args, runs(w))
		}
	}
}

func TestThinkingIsLeftOutOnceThePromptBeforeItHasChanged(t *testing.T) {
	thinks := func(thought string, calls int) modeltest.Reply {
		return modeltest.Reply{Thinking: thought, Calls: slices.Repeat([]modeltest.Call{{Tool: "user__long", Arguments: "{}"}}, calls)}
	}
	w, server := withModel(t, modeltest.Anthropic, thinks("t1", 1), modeltest.Fail(http.StatusBadRequest, "not today"))
	w.Write("long.json", `"`+strings.Repeat("word ", 6000)+`"`)
	w.ShellTool("long", "cat long.json")
	w.Write(".graph/plans/p.yaml", plan("p", "  - {id: a, tool_name: agent, input: {prompt: count, max_iterations: 7, output_schema: "+countSchema+"}}\n"))
	failed := graphtest.JSON[run](w.Run("plan", "run", "p", "--json").Exits(1))
	server.Add(thinks("t2", 4), thinks("t3", 4), thinks("t4", 4), thinks("t5", 1), thinks("t6", 1), say(`{"n":1}`))
	w.Graph("plan", "resume", failed.Run)
	var got []string
	for _, request := range server.Requests()[1:] {
		got = append(got, strings.Join(regexp.MustCompile(`"t\d"`).FindAllString(request.Body, -1), ""))
	}
	// The resume has a new briefing, the 14th and 15th results each push out an earlier one, and the last round has no tools.
	if want := []string{`"t1"`, "", `"t2"`, `"t2""t3"`, `"t2""t3""t4"`, "", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func execute(w *graphtest.World) graphtest.Result {
	return w.Run("tool", "test", "plan_and_execute", "-i", "query=what is the {{latest}} tag?", "--fail")
}

func TestThePlannerSeesTheBestShape(t *testing.T) {
	w, server := withModel(t, modeltest.Anthropic)
	tagsTool(w)
	told := func() string {
		server.Add(say("steps: []"), say("No idea."))
		execute(w).Exits(0).Prints("No idea.")
		requests := server.Requests()
		_, card, _ := strings.Cut(requests[len(requests)-2].System, "## user__tags")
		card, _, _ = strings.Cut(card, "##")
		return card
	}
	lacks(t, told(), "Output schema")
	w.Graph("tool", "test", "user__tags")
	holds(t, told(), "observed", `"tagName":{"type":"string"}`, "v2.0")
	w.Write(".graph/tools/tags.yaml", w.Read(".graph/tools/tags.yaml")+"\noutput_schema: {type: array, description: Newest first}\n")
	card := told()
	holds(t, card, "declared", "Newest first")
	lacks(t, card, "observed", "tagName")
}

func TestAWrongPathIsRepaired(t *testing.T) {
	steps := func(id, key string) modeltest.Reply {
		return say("```yaml\nsteps:\n  - {id: " + id + ", tool_name: user__tags}\n  - {id: pick, tool_name: builtin__reshape, input: {shape: {tag: '{{" + id + ".0." + key + "}}'}}}\n```")
	}
	w, server := withModel(t, modeltest.OpenAI, steps("tags", "name"), steps("renamed", "tagName"), say("It is v2.0."))
	tagsTool(w)
	execute(w).Exits(0).Is("{\n  \"answer\": \"It is v2.0.\"\n}\n")
	holds(t, server.Requests()[1].LastMessage(), "tags.0.name", "id, tagName")
	holds(t, server.Last().LastMessage(), `"pick":{"tag":"v2.0"}`, "what is the {{latest}} tag?")
	if runs(w) != 1 {
		t.Errorf("the finished step ran %d times", runs(w))
	}
}

func TestWhatElseGoesBackToThePlanner(t *testing.T) {
	failing := say("steps: [{id: a, tool_name: user__deploy}]")
	w, server := withModel(t, modeltest.OpenAI, say("steps: [{id: a, tool_name: user__deplyo}]"), failing, failing)
	configure(w, "[settings]\nplanning_attempts = 3\n")
	w.ShellTool("deploy", "echo run >> runs; echo no quota >&2; exit 1")
	execute(w).Exits(1).Prints("planning_attempts = 3", "no quota")
	holds(t, server.Requests()[1].LastMessage(), "invalid", "user__deploy")
	holds(t, server.Requests()[2].LastMessage(), "no quota")
	if runs(w) != 1 {
		t.Errorf("a writing tool that failed ran %d times", runs(w))
	}

	w.ShellTool("none", "echo []")
	server.Add(say("steps: [{id: a, tool_name: user__none}, {id: b, tool_name: builtin__reshape, input: {shape: {x: '{{a.0}}'}}}]"), say("There are none."))
	execute(w).Exits(0).Prints("There are none.")
	holds(t, server.Last().LastMessage(), "found nothing", "a.0")
}

func TestARewordedWriteIsNotRunAgain(t *testing.T) {
	steps := func(id, text string) string {
		return "steps:\n  - {id: " + id + ", tool_name: map, input: {over: [a], do: {tool_name: user__post, input: {text: '" + text + "'}}}}\n"
	}
	w, server := withModel(t, modeltest.OpenAI,
		say(steps("posts", "{{item}}")+"  - {id: after, tool_name: user__fail}"), say(steps("posts", "{{item}}!")), say(steps("more", "second")), say("Posted."))
	configure(w, "[settings]\nplanning_attempts = 3\n")
	w.ShellTool("post", `echo "$1" >> runs; echo {}`, "{{input.text}}")
	w.ShellTool("fail", "exit 1")
	execute(w).Exits(0).Prints("Posted.")
	holds(t, server.Requests()[2].LastMessage(), "already finished with other input", "new id")
	if posted := w.Read("runs"); posted != "a\nsecond\n" {
		t.Errorf("posted %q", posted)
	}
}

func TestWhenThePlannerGivesUpTheSolverGetsAllThatHappened(t *testing.T) {
	w, server := withModel(t, modeltest.OpenAI, say("steps: [{id: a, tool_name: user__rows}, {id: b, tool_name: user__fail}]"), say("steps: []"), say("Partly."))
	w.Write("rows.json", "["+strings.Repeat(`"a row of some length",`, 300)+`"the last row"]`)
	w.ShellTool("rows", "cat rows.json")
	w.ShellTool("fail", "echo no quota >&2; exit 1")
	execute(w).Exits(0).Prints("Partly.")
	holds(t, server.Last().LastMessage(), "the last row", "no quota")
}

func TestDrafters(t *testing.T) {
	const tool = "name: touch\ndescription: Marks a file.\nkind: exec\ncommand: touch\nargs: [ran]\n"
	w, server := withModel(t, modeltest.Anthropic, say(strings.Replace(tool, "command", "comand", 1)), say("```yaml\n"+tool+"```"))
	w.Graph("tool", "draft", "mark a file").Is(tool)
	holds(t, server.Last().LastMessage(), "draft.yaml:4", "comand")
	if w.Read(".graph/tools/touch.yaml") != "" {
		t.Error("the draft was saved unasked")
	}

	server.Add(say(tool), say(tool+"read_only: true\n"))
	w.Graph("tool", "draft", "mark a file", "--save").Says("./.graph/tools/touch.yaml")
	w.Run("tool", "draft", "mark a file", "--save").Exits(1).Prints("read_only").Says("already exists")
	if w.Read(".graph/tools/touch.yaml") != tool {
		t.Error("the file was replaced")
	}

	good := plan("mark", "  - {id: a, tool_name: user__touch}\n")
	server.Add(use("user__touch", "{}"), say(strings.Replace(good, "touch", "tuoch", 1)), say(good))
	w.Graph("plan", "draft", "mark it", "--save", "--json").Prints(`"saved": "./.graph/plans/mark.yaml"`, `"calls": 3`)
	w.Graph("plan", "validate", "mark")
	if calls := w.Calls(); len(calls) > 0 {
		t.Errorf("a drafter ran %+v", calls)
	}

	server.Add(say("no"), say("no"), say("no"), say("no"))
	w.Run("plan", "draft", "anything", "--save").Exits(1).Is("").Says("still invalid after 3 corrections")
	asked(t, server, 11)
}
