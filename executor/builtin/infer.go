package builtin

import (
	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/executor/builtin/pack"
)

// llmPack holds a prompt tool, so the runner of those runs it.
func llmPack() []tool {
	input := pack.Object(
		pack.Required("instruction", pack.NonEmpty, "What to do, with the data to do it on"),
		pack.Optional("output_schema", pack.Schema(`"type":"object"`), "The JSON Schema of the result"),
		pack.Optional("model", pack.String, "A role under [models]; by default chat"),
		pack.Optional("system", pack.String, "A system prompt"),
	)
	return []tool{{definition: &catalog.Definition{
		Name: prefix + "infer", Source: catalog.SourceBuiltin, Kind: catalog.KindPrompt,
		Description: "Have a model follow one instruction. Returns JSON that fits output_schema, or {text} without one.",
		InputSchema: jsontext.Value(input.JSON()), ReadOnly: true, CallerShaped: true,
		Prompt: &catalog.Prompt{Prompt: "{{input.instruction}}", CallerOutputSchema: true, CallerModel: true, CallerSystem: true},
	}}}
}
