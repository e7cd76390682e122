package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"graph/catalog/schema"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

func fieldLabel(f app.FormField) string {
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
	if f.Default != nil && !f.Secret {
		hint += ", default " + string(f.Default)
	} else if !f.Required {
		hint += ", optional"
	}
	return fmt.Sprintf("  %s (%s): ", cmp.Or(f.Description, f.Name), hint)
}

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
	fields := app.FormFields(question.Schema)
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
			if keyword := brokenRule(compiled, field.Name, value); keyword != "" {
				inv.console.Warn(fmt.Sprintf("that does not fit the %s of %s", keyword, field.Name))
				continue
			}
			answer[field.Name] = value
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
func (inv *invocation) askField(ctx context.Context, field app.FormField, outline *schema.Outline) (jsontext.Value, error) {
	for {
		_, _ = fmt.Fprint(inv.console.Err, ui.Safe(fieldLabel(field))) // there is nowhere to report a failure to
		line, err := readAnswer(ctx, inv.keyboard(), field.Secret)
		if field.Secret || err != nil {
			inv.console.Notef("")
		}
		switch word := strings.ToLower(line); {
		case errors.Is(err, io.EOF):
			return nil, executor.ErrDeclined
		case err != nil:
			return nil, err
		case line == "" && (field.Default != nil || !field.Required):
			return field.Default, nil
		case field.Type == "boolean" && (word == "y" || word == "yes"):
			return jsontext.Value("true"), nil
		case field.Type == "boolean" && (word == "n" || word == "no"):
			return jsontext.Value("false"), nil
		case line != "":
			return outline.FromText(field.Name, line)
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
