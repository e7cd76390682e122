package plan

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
)

// The properties that several control steps have.
const (
	comparisonSchema = `{"type":"object","description":"A comparison","required":["value","op"],"properties":{"value":{},` +
		`"op":{"enum":["eq","ne","gt","lt","gte","lte","empty","not_empty","contains"]},"to":{}}}`
	inferProperties = `"infer":{"type":"string","description":"A yes/no question for a model, in place of the comparison"},` +
		`"model":{"type":"string","default":"judge"}`
	bodySchema          = `{"type":["object","array"],"description":"One {tool_name, input}, or a list of steps whose last result counts"}`
	overProperty        = `"over":{"type":["array","string"],"description":"An array, or a template that gives one"}`
	concurrencyProperty = `"concurrency":{"type":"integer","minimum":1,"default":1}`
)

// Controls returns the source that lists the control steps.
func Controls() catalog.Source {
	return catalog.Static(catalog.SourceControl,
		control("exit", "End the plan with a success or an error, if a gate holds or always. Otherwise returns {passed, verdict, reason}.",
			true, `"status"`, `"when":`+comparisonSchema, inferProperties, `"status":{"enum":["success","error"]}`,
			`"message":{"type":"string"}`, `"output":{"type":"object"}`),
		control("ask", "Put a question to a person. Returns {answer, answered, reason}.",
			true, `"prompt","output_schema"`, `"prompt":{"type":"string"}`,
			`"output_schema":{"type":"object","description":"The JSON Schema of a flat object of primitives and enums"}`,
			`"when_unanswered":{"enum":["fail","default"],"default":"fail"}`, `"default":{"type":"object"}`),
		control("agent", "Have a model call tools until it can answer. Returns {output, iterations, tools_called, final}.",
			false, `"prompt","output_schema"`, `"prompt":{"type":"string"}`,
			`"output_schema":{"type":"object","description":"The JSON Schema of the output"}`,
			`"tools":{"type":"array","items":{"type":"string"},"description":"Globs; by default all but plan_and_execute"}`,
			`"max_iterations":{"type":"integer","minimum":1,"default":8}`, `"model":{"type":"string"}`, `"system_prompt":{"type":"string"}`),
		control("decide", "Run one of two bodies, as a gate decides. Returns {branch, verdict, reason, result}.",
			false, `"then"`, `"if":`+comparisonSchema, inferProperties, `"then":`+bodySchema, `"else":`+bodySchema),
		control("filter", "Keep the items for which a gate holds; it sees item and index. Returns {count, items, dropped, dropped_count}.",
			true, `"over"`, overProperty, `"where":`+comparisonSchema, inferProperties, concurrencyProperty),
		control("map", "Run a body for each item; it sees item and index. Returns {count, results}, and {failed_count, failed} with on_error: skip.",
			false, `"over","do"`, overProperty, `"do":`+bodySchema, concurrencyProperty, `"on_error":{"enum":["fail","skip"],"default":"fail"}`),
		control("reduce", "Fold an array with a body, which sees accumulator, item and index. Returns {count, result}.",
			false, `"over","do"`, overProperty, `"do":`+bodySchema, `"initial":{"default":null}`),
	)
}

func control(name, description string, readOnly bool, required string, properties ...string) *catalog.Definition {
	schema := `{"type":"object","required":[` + required + `],"additionalProperties":false,"properties":{` + strings.Join(properties, ",") + `}}`
	return &catalog.Definition{
		Name: name, Source: catalog.SourceControl, Kind: catalog.KindControl,
		Description: description, InputSchema: jsontext.Value(schema), ReadOnly: readOnly,
	}
}
