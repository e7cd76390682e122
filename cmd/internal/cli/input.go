package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"graph/catalog"
	"graph/shapes/jsonvalue"
)

// inputFlags is the INPUT of a command: ['{json}' | @file | -] [--input k=v]…
type inputFlags struct {
	document *string
	pairs    []string
}

func (f *inputFlags) register(inv *invocation, command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.pairs, "input", "i", nil, "set one input, as `key=value`; the tool's schema decides its type")
	_ = command.RegisterFlagCompletionFunc("input", inv.completeInputKey) // fails only for a flag that isn't there
}

// with adds the optional positional argument.
func (f *inputFlags) with(args []string) inputFlags {
	input := *f
	if len(args) > 0 {
		input.document = &args[0]
	}
	return input
}

func (f *inputFlags) read(ctx context.Context, stdin io.Reader, schema jsontext.Value) (jsontext.Value, error) {
	for _, pair := range f.pairs {
		if name, _, ok := strings.Cut(pair, "="); !ok || name == "" {
			return nil, usageErrorf("--input takes key=value")
		}
	}
	var base jsontext.Value
	if f.document != nil {
		name, text, err := readDocument(ctx, *f.document, stdin)
		if err == nil {
			base, err = jsonvalue.Parse(text)
		}
		if err == nil && base.Kind() != '{' {
			err = fmt.Errorf("it must be one JSON object, such as %s", `{"name": "value"}`)
		}
		if err != nil {
			return nil, fmt.Errorf("read the input from %s: %w", name, err)
		}
	}
	return catalog.BuildInput(base, f.pairs, schema)
}

func readDocument(ctx context.Context, argument string, stdin io.Reader) (name string, text []byte, err error) {
	path, isFile := strings.CutPrefix(argument, "@")
	switch {
	case argument == "-":
		text, err = interruptibly(ctx, func() ([]byte, error) { return readText(stdin) })
		return "stdin", text, err
	case isFile:
		text, err = interruptibly(ctx, func() ([]byte, error) {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			return readText(file)
		})
		return path, text, err
	case argument != "" && !strings.ContainsAny(argument, "{["):
		return "the command line", nil, errors.New("it is no JSON object; " + inputRemedy + ", and a file is given as @FILE")
	default:
		return "the command line", []byte(argument), nil
	}
}

// readText stops just past the limit, where parsing fails. Windows shells write UTF-16.
func readText(from io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), jsonvalue.MaxBytes+1))
}

// interruptibly lets Ctrl-C end a wait for a terminal or a pipe.
func interruptibly(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
