package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"graph/catalog/suggest"
)

const inputRemedy = "an input is set with --input KEY=VALUE"

func noSuchCommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, member := range command.Commands() {
		if member.IsAvailableCommand() {
			names = append(names, member.Name())
		}
	}
	hint := suggest.Hint(args[0], names)
	if hint == "" {
		hint = "; its commands are " + strings.Join(names, ", ")
	}
	return fmt.Errorf("unknown command %q for %s%s", args[0], command.CommandPath(), hint)
}

// inWords puts a wrong number of arguments in the words of the command's usage line.
// It repeats no argument, since one may be a secret.
func inWords(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		err := check(command, args)
		if err == nil {
			return nil
		}
		always, _, _ := strings.Cut(command.Use, "[")
		required := strings.Fields(always)[1:]
		switch {
		case len(args) < len(required):
			return fmt.Errorf("%s is missing", strings.TrimRight(required[len(args)], ".…"))
		case len(args) <= len(required)+strings.Count(command.Use, "["):
			return err
		case takesInput(command):
			return errors.New("too many arguments; JSON needs quotes around it, and " + inputRemedy)
		default:
			return errors.New("too many arguments")
		}
	}
}

func takesInput(command *cobra.Command) bool { return command.Flags().Lookup("input") != nil }

func withNearFlags(command *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	if near := suggest.Nearest(unknown.GetSpecifiedName(), names); len(near) > 0 {
		return fmt.Errorf("%w; did you mean --%s?", err, near[0])
	}
	if takesInput(command) {
		return fmt.Errorf("%w; %s", err, inputRemedy)
	}
	return err
}
