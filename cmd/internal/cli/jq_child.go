package cli

import (
	"github.com/spf13/cobra"

	"graph/executor/builtin/jq"
)

func jqChildCommand() *cobra.Command {
	return &cobra.Command{
		Use:    jq.ChildCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if code := jq.ServeChild(command.Context(), command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()); code != 0 {
				return exitError{code: code}
			}
			return nil
		},
	}
}
