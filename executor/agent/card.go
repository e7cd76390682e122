package agent

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events/redact"
	"graph/executor/model"
	"graph/projections"
)

// The budgets of a card's parts.
const (
	descriptionBudget = 2 << 10
	inputBudget       = 12 << 10
	shapeBudget       = 4 << 10
	exampleBudget     = 1 << 10
	// cardOverhead is the JSON or the headings around a card.
	cardOverhead = 100
)

// A card is what a model is told about one tool.
type card struct {
	name, description string
	input             jsontext.Value
}

// cardOf shows a recorded example only in the project that it came from, and never one with a stand-in that the model might take for real.
func cardOf(tool projections.Tool, project string, withExample bool) card {
	lines := []string{model.FitText(strings.TrimSpace(tool.Description), descriptionBudget)}
	if tool.ReadOnly {
		lines = append(lines, "Read-only.")
	}
	c := card{name: tool.Name, input: tool.InputSchema}
	if len(c.input) > inputBudget { // a schema with parts left out is no schema, so it goes as text
		c.input, lines = nil, append(lines, "Input schema, in part: "+string(model.FitJSON(c.input, inputBudget)))
	}
	if c.input == nil {
		c.input = jsontext.Value(`{"type":"object"}`)
	}
	example := tool.OutputExample
	switch shape, declared := tool.BestSchema(); {
	case declared:
		lines = append(lines, "Output schema (declared): "+string(model.FitJSON(shape, shapeBudget)))
	case shape != nil && !tool.CallerShaped:
		lines = append(lines, "Output schema (observed in past calls, so perhaps incomplete): "+string(model.FitJSON(shape, shapeBudget)))
		if example == nil && tool.Observed.ExampleFrom == project && !strings.Contains(string(tool.Observed.Example), redact.Placeholder) {
			example = tool.Observed.Example
		}
	}
	if withExample && len(example) > 0 && example.Kind() != 'n' {
		lines = append(lines, "Example output, for its form only: "+string(model.FitJSON(example, exampleBudget)))
	}
	c.description = strings.TrimSpace(strings.Join(lines, "\n"))
	return c
}

func (c card) size() int {
	return len(c.name) + len(c.description) + len(c.input) + cardOverhead
}

func (c card) offer() model.Tool {
	return model.Tool{Name: catalog.PortableName(c.name), Description: c.description, InputSchema: c.input}
}

func (c card) text() string {
	return "## " + c.name + "\n" + c.description + "\nInput schema: " + string(c.input)
}
