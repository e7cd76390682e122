package workbench

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/schema"
	"graph/cmd/internal/app"
	"graph/shapes/jsonvalue"
)

// A field is one control of a form that is made from a schema.
type field struct {
	app.FormField
	// Choices, if any, are all that it can be.
	Choices []option
	// IsJSON is set where what is typed has to be JSON.
	IsJSON bool
	Hint   string
}

type option struct{ Label, JSON string }

// Control is the field's name in the form.
func (f field) Control() string { return "in." + f.Name }

func fieldsOf(inputSchema jsontext.Value) (fields []field) {
	for _, described := range app.FormFields(inputSchema) {
		f := field{FormField: described}
		if f.Type == "boolean" && f.Enum == nil {
			f.Enum = []jsontext.Value{jsontext.Value("true"), jsontext.Value("false")}
		}
		for _, choice := range f.Enum {
			f.Choices = append(f.Choices, option{textOf(choice), string(choice)})
		}
		f.IsJSON = f.Choices != nil || f.Type == "object" || f.Type == "array"
		if f.Default != nil && !f.Secret {
			f.Hint = textOf(f.Default)
		}
		for i, title := range f.Titles {
			choice := &f.Choices[i]
			if choice.Label = cmp.Or(title, choice.Label); f.Hint != "" && choice.JSON == string(f.Default) {
				f.Hint = choice.Label
			}
		}
		fields = append(fields, f)
	}
	return fields
}

type testForm struct {
	Fields []field
	// MakesCalls is set for what can be paused between its calls.
	MakesCalls bool
}

func newTestForm(tool *catalog.Definition) testForm {
	return testForm{Fields: fieldsOf(tool.InputSchema), MakesCalls: tool.Kind == catalog.KindPlan || tool.Kind == catalog.KindPlanner}
}

// readForm sets the fields that were filled in on top of the form's JSON. The schema decides their types, as it does for --input.
func readForm(form url.Values, inputSchema jsontext.Value) (jsontext.Value, error) {
	input := map[string]jsontext.Value{}
	if text := strings.TrimSpace(form.Get("json")); text != "" {
		base, err := jsonvalue.Parse([]byte(text))
		if err != nil {
			return nil, badRequest(fmt.Errorf("the JSON input: %w", err))
		}
		if base.Kind() != '{' || jsonvalue.Unmarshal(base, &input) != nil {
			return nil, badRequest(errors.New("the JSON input must be an object"))
		}
	}
	outline := schema.NewOutline(inputSchema)
	for _, f := range fieldsOf(inputSchema) {
		var err error
		switch text := form.Get(f.Control()); {
		case text == "":
		case f.IsJSON:
			input[f.Name], err = jsonvalue.Parse([]byte(text))
		default:
			input[f.Name], err = outline.FromText(f.Name, text)
		}
		if err != nil {
			return nil, badRequest(fmt.Errorf("%s is not JSON: %w", f.Name, err))
		}
	}
	return jsonvalue.Marshal(input)
}
