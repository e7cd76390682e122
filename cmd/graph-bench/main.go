// Command graph-bench measures the real graph binary, and prints each figure beside its baseline and its target.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A scenario is one sub-command.
type scenario struct {
	name, short string
	flags       func(*pflag.FlagSet) // optional
	measure     func(context.Context, *lab) ([]row, error)
}

func scenarios() []scenario {
	return []scenario{callScenario(), planScenario(), mcpScenario(), gatewayScenario(), workersScenario(), logScenario(), workbenchScenario(), packsScenario(), sizesScenario()}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	var binary string
	var rounds int
	root := &cobra.Command{
		Use:               "graph-bench",
		Short:             "Measure graph against its speed targets",
		Example:           "  go run ./cmd/graph-bench call",
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.PersistentFlags().StringVar(&binary, "graph", "", "measure the binary at `PATH`, instead of building this checkout")
	root.PersistentFlags().IntVar(&rounds, "rounds", 51, "how many samples each median is taken from")
	root.AddCommand(fillCommand())
	root.AddCommand(testServer(), echoServer(), bareRecorder())
	for _, s := range scenarios() {
		command := &cobra.Command{
			Use:   s.name,
			Short: s.short,
			Args:  cobra.NoArgs,
			RunE: func(command *cobra.Command, _ []string) error {
				if rounds < 1 {
					return fmt.Errorf("--rounds is %d, and must be 1 or more", rounds)
				}
				rows, err := s.run(command.Context(), binary, rounds)
				if err != nil {
					return err
				}
				return printTable(command.OutOrStdout(), rounds, rows)
			},
		}
		if s.flags != nil {
			s.flags(command.Flags())
		}
		root.AddCommand(command)
	}
	return root
}

func (s scenario) run(ctx context.Context, binary string, rounds int) (rows []row, err error) {
	l, err := newLab(rounds)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.install(ctx, binary); err != nil {
		return nil, err
	}
	return s.measure(ctx, l)
}
