package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/ui"
)

// annotate reports a failed `plan run` as a workflow command of GitHub Actions, if GRAPH_EVENTS asks for that.
func (inv *invocation) annotate(command *cobra.Command, exit exitError) {
	if inv.getenv("GRAPH_EVENTS") != "github" || command.CommandPath() != "graph plan run" {
		return
	}
	message := fmt.Sprintf("%s failed with exit code %d", strings.TrimSpace("plan "+command.Flags().Arg(0)), exit.code)
	if exit.cause != nil {
		message = exit.cause.Error()
	}
	// A raw line break would end the command, and let the rest of the text give another.
	escaped := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(message)
	_ = inv.console.Out.Linef("::error::%s", ui.Safe(escaped)) // the exit code tells of the failure anyway
}
