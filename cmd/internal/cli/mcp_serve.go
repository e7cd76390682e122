package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/gateway"
)

func mcpServeCommand(inv *invocation) *cobra.Command {
	var flags gatewayFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the catalog to one MCP client on stdio, recording every call",
		Long: `Serve the catalog to one MCP client on stdio, recording every call.

The client starts this command; put it in the client's list of servers.
A project's .graph/ is loaded only if --dir names it.`,
		Example: `  claude mcp add graph -- graph mcp serve --dir "$PWD"`,
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// Otherwise a client that closes its pipe would end the process before its calls are recorded.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			inv.console.Hintf("Waiting for an MCP client on stdin; see 'graph mcp serve --help'.")
			g := gateway.New(gateway.Options{Lazy: flags.lazy, Open: func(ctx context.Context) (*app.Runtime, error) {
				if inv.connected != nil {
					return inv.connected, nil
				}
				var err error
				if inv.loaded, err = inv.servedProject(flags.dir); err != nil {
					return nil, err
				}
				return inv.runtime(ctx)
			}})
			defer g.Close()
			return g.ServeStdio(command.Context(), inv.console.In, inv.console.Out)
		},
	}
	flags.register(command)
	return command
}
