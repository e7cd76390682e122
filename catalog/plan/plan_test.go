package plan_test

import (
	"strings"
	"testing"

	"graph/catalog/plan"
	"graph/shapes/jsonvalue"
)

func TestProblems(t *testing.T) {
	const call = "tool_name: a__b"
	for rest, want := range map[string]string{
		"steps: []":                          "one or more steps",
		"version: 3":                         "version 3 is newer",
		"steps: [{id: item, " + call + "}]":  "reserved",
		"steps: [{id: 1a, " + call + "}]":    "can't start with a digit",
		"steps: [{id: A, tool_nam: a__b}]":   "did you mean tool_name?",
		"steps: [{id: A, tool_name: exit}]":  `missing key "status"`,
		"steps: [{id: A, tool_name: route}]": "missing a gate",
		"steps: [{id: A, " + call + "}]\noutput: {}\nsolver: {query_to_answer: q}":                                        "at most one finish",
		"steps: [{id: A, " + call + ", input: {x: '{{B}}'}}, {id: B, " + call + "}]":                                      "step B has not run yet",
		"steps: [{id: A, " + call + ", input: {x: '{{item}}'}}]":                                                          "only in the body",
		"steps: [{id: A, tool_name: map, input: {over: [], do: [{id: A, " + call + "}]}}]":                                "is taken",
		"steps: [{id: A, tool_name: map, input: {over: 1, do: {" + call + "}}}]":                                          "over must be an array",
		"steps: [{id: A, tool_name: map, input: {over: [], do: [{id: B, " + call + "}]}}]\noutput: {b: '{{B}}'}":          "its own body",
		"steps: [{id: A, tool_name: route, input: {decide: {}, cases: {}}}]":                                              "decision model",
		"steps: [{id: A, tool_name: filter, input: {over: [], where: {value: 1, op: is}}}]":                               "op must be eq, ne",
		"steps: [{id: A, tool_name: ask, input: {prompt: p, outputSchema: {properties: {list: {type: array}}}}}]":         "must be flat",
		"steps: [{id: A, tool_name: agent, input: {prompt: p, outputSchema: {type: object}, maxIterations: 0}}]":          "max_iterations must be",
		"steps: [{id: A, tool_name: ask, input: {prompt: p, output_schema: {type: object, required: [x]}, default: {}}}]": "does not fit",
	} {
		p, problems := plan.Parse("p.yaml", []byte("identifier: p\nname: p\ndescription: p\n"+rest))
		if p != nil || !strings.Contains(plan.Summary(problems).Error(), want) {
			t.Errorf("%s\ngave %v, want %q", rest, problems, want)
		}
	}
}

func TestOperators(t *testing.T) {
	for comparison, want := range map[string]string{
		`{"a":[1]} eq {"a":[1.0]}`: "true", `"1" eq 1`: "false", `null ne null`: "false", `-0 eq 0.0`: "true",
		`9007199254740993 gt 9007199254740992`: "true", `1e999999999 gt 2`: "true", `-10 lt -9.5`: "true",
		`0.010 gte 1e-2`: "true", `0.11 lte 0.1`: "false", `"2" gt 1`: "error",
		`{} empty null`: "true", `null empty null`: "true", `"a" not_empty null`: "true", `0 empty null`: "error",
		`"abc" contains "bc"`: "true", `[1,2] contains 2.0`: "true", `["abc"] contains "a"`: "false", `5 contains 5`: "error",
	} {
		parts := strings.Fields(comparison)
		value, _ := jsonvalue.Decode([]byte(parts[0]))
		to, _ := jsonvalue.Decode([]byte(parts[2]))
		holds, err := plan.Op(parts[1]).Holds(value, to)
		if (err != nil) != (want == "error") || holds != (want == "true") {
			t.Errorf("%s = %v, %v; want %s", comparison, holds, err, want)
		}
	}
}
