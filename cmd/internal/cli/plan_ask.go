package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"graph/catalog/schema"
	"graph/cmd/internal/ui"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// A formField is one property of a question's schema.
type formField struct {
	name        string
	required    bool
	Type        string           `json:"type"`
	Description string           `json:"description"`
	Enum        []jsontext.Value `json:"enum"`
	Default     jsontext.Value   `json:"default"`
	Format      string           `json:"format"`
	WriteOnly   bool             `json:"writeOnly"`
}

// formFields keeps the order of the schema.
func formFields(text jsontext.Value) (fields []formField, err error) {
	var form struct {
		Properties jsontext.Value `json:"properties"`
		Required   []string       `json:"required"`
	}
	if err := jsonvalue.Unmarshal(text, &form); err != nil || form.Properties == nil {
		return nil, err
	}
	dec := jsonvalue.NewDecoder(form.Properties)
	for _, err = dec.ReadToken(); err == nil && dec.PeekKind() == '"'; {
		key, _ := dec.ReadToken() // the schema has been parsed
		field := formField{name: key.String()}
		field.required = slices.Contains(form.Required, field.name)
		value, _ := dec.ReadValue()
		err = jsonvalue.Unmarshal(value, &field)
		fields = append(fields, field)
	}
	return fields, err
}

func (f formField) label() string {
	hint := f.Type
	if len(f.Enum) > 0 {
		choices := make([]string, len(f.Enum))
		for i, choice := range f.Enum {
			choices[i] = strings.Trim(string(choice), `"`)
		}
		hint = strings.Join(choices, "/")
	} else if f.Type == "boolean" {
		hint = "y/n"
	}
	if f.Default != nil && !f.secret() {
		hint += ", default " + string(f.Default)
	} else if !f.required {
		hint += ", optional"
	}
	return fmt.Sprintf("  %s (%s): ", cmp.Or(f.Description, f.name), hint)
}

func (f formField) secret() bool { return f.WriteOnly || f.Format == "password" }

// keyboard is stdin if a person is at it and can see a question, or else nil.
func (inv *invocation) keyboard() *os.File {
	if in, ok := inv.console.In.(*os.File); ok && inv.console.Err.IsTerminal() && term.IsTerminal(int(in.Fd())) {
		return in
	}
	return nil
}

// askOnTerminal asks for each field until its value fits. The end of input declines.
func (inv *invocation) askOnTerminal(ctx context.Context, question executor.Question) (jsontext.Value, error) {
	compiled, err := schema.Compile(question.Schema)
	if err != nil {
		return nil, err
	}
	fields, err := formFields(question.Schema)
	if err != nil {
		return nil, err
	}
	inv.console.Notef("%s", strings.TrimSpace(question.Prompt))
	inv.console.Hintf("  Ctrl-D declines.")
	answer := map[string]jsontext.Value{}
	for len(fields) > 0 {
		field := fields[0]
		value, err := inv.askField(ctx, field, compiled.Outline())
		if err != nil {
			return nil, err
		}
		if value != nil {
			if keyword := brokenRule(compiled, field.name, value); keyword != "" {
				inv.console.Warn(fmt.Sprintf("that does not fit the %s of %s", keyword, field.name))
				continue
			}
			answer[field.name] = value
		}
		fields = fields[1:]
	}
	return jsonvalue.Marshal(answer)
}

// brokenRule returns the keyword that one field's value breaks, if any.
func brokenRule(form *schema.Schema, name string, value jsontext.Value) string {
	tree, _ := jsonvalue.Decode(value) // it has just been parsed
	for _, violation := range form.Violations(map[string]any{name: tree}) {
		if violation.Path == name {
			return violation.Keyword
		}
	}
	return ""
}

// askField returns nil for a field that is left out.
func (inv *invocation) askField(ctx context.Context, field formField, outline *schema.Outline) (jsontext.Value, error) {
	for {
		_, _ = fmt.Fprint(inv.console.Err, ui.Safe(field.label())) // there is nowhere to report a failure to
		line, err := readAnswer(ctx, inv.keyboard(), field.secret())
		if field.secret() || err != nil {
			inv.console.Notef("")
		}
		switch word := strings.ToLower(line); {
		case errors.Is(err, io.EOF):
			return nil, executor.ErrDeclined
		case err != nil:
			return nil, err
		case line == "" && (field.Default != nil || !field.required):
			return field.Default, nil
		case field.Type == "boolean" && (word == "y" || word == "yes"):
			return jsontext.Value("true"), nil
		case field.Type == "boolean" && (word == "n" || word == "no"):
			return jsontext.Value("false"), nil
		case line != "":
			return outline.FromText(field.name, line)
		}
	}
}

func readAnswer(ctx context.Context, keyboard *os.File, secret bool) (string, error) {
	fd := int(keyboard.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer term.Restore(fd, state) //nolint:errcheck // Ctrl-C must not leave the echo off
	}
	line, err := interruptibly(ctx, func() ([]byte, error) {
		if secret {
			return term.ReadPassword(fd)
		}
		line := make([]byte, 4096) // a terminal hands over one line at a time
		n, err := keyboard.Read(line)
		return line[:n], err
	})
	return strings.TrimRight(string(line), "\r\n"), err
}
