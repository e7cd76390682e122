package model

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/config"
	"graph/catalog/schema"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

var (
	//go:embed prompts/output.md
	outputPrompt string
	//go:embed prompts/repair.md
	repairPrompt string
)

// ErrOffSchema means that a model's output missed its schema, and so did the repair.
var ErrOffSchema = errors.New("the model's output doesn't fit its schema, even after a repair")

// A Form is a schema that a model's output must fit.
type Form struct {
	Schema   jsontext.Value
	compiled *schema.Schema
}

// NewForm compiles a schema.
func NewForm(text jsontext.Value) (*Form, error) {
	if len(text) > SystemBudget {
		return nil, fmt.Errorf("output_schema is larger than the limit of %d KiB", SystemBudget>>10)
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("output_schema: %w", err)
	}
	return &Form{Schema: text, compiled: compiled}, nil
}

// Instruct adds the schema to a system prompt, since no provider's own mechanism carries all of one.
func (f *Form) Instruct(system string) string {
	return strings.TrimSpace(system + "\n\n" + outputPrompt + string(f.Schema))
}

func (f *Form) read(text string) (jsontext.Value, []string) {
	value, err := jsonvalue.Parse([]byte(Unfence(text)))
	if err != nil {
		return nil, []string{"it is not JSON: " + err.Error()}
	}
	tree, _ := jsonvalue.Decode(value) // it has just been parsed
	return value, f.compiled.Problems(tree)
}

// Unfence returns the inside of the code block in a reply that has one, which models add however they are asked.
func Unfence(text string) string {
	_, opened, found := strings.Cut("\n"+strings.TrimSpace(text), "\n```")
	_, inside, _ := strings.Cut(opened, "\n")
	if inside, _, closed := strings.Cut(inside, "\n```"); found && closed {
		return inside
	}
	return text
}

// Output reads a reply as JSON of the form. One that misses it gets one pass of the repair model, under step.
func (c *Client) Output(ctx context.Context, invoker executor.Invoker, step string, form *Form, reply string) (jsontext.Value, error) {
	value, problems := form.read(reply)
	if len(problems) == 0 {
		return value, nil
	}
	repair := Conversation{Client: c, Invoker: invoker, Step: step, Role: config.RoleRepair, System: form.Instruct(repairPrompt)}
	// The provider is not asked to enforce the schema, which would force the model to invent what the reply lacks.
	mended, err := repair.Say(ctx, Turn{Message: Says("The reply:\n" + reply + "\n\nWhat is wrong with it:\n- " + strings.Join(problems, "\n- "))})
	if err != nil {
		return nil, fmt.Errorf("the model's output doesn't fit its schema (%s), and the repair failed: %w", strings.Join(problems, "; "), err)
	}
	if value, problems = form.read(mended.Text()); len(problems) > 0 {
		return nil, fmt.Errorf("%w: %s", ErrOffSchema, strings.Join(problems, "; "))
	}
	return value, nil
}
