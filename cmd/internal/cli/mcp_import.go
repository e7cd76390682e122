package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/ui"
)

func mcpImportCommand(inv *invocation) *cobra.Command {
	var global bool
	command := reporting(inv, &cobra.Command{
		Use:   "import FILE",
		Short: "Add the servers of a Claude, Cursor or VS Code file to the config",
		Long: `Add the servers of a JSON file with "mcpServers" or "servers" to the project's config. FILE may be - for stdin.

Servers that are configured already are left as they are. A project's config gets ${NAME} in place
of each secret, and you are told what to export. Nothing is started.`,
		Example: "  graph mcp import .vscode/mcp.json\n  graph mcp import ~/.cursor/mcp.json --global",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			servers, err := inv.readClientFile(command.Context(), args[0])
			if err != nil {
				return err
			}
			env, err := inv.env()
			if err != nil {
				return err
			}
			path, err := inv.configFile(global)
			if err != nil {
				return err
			}
			report, err := config.Import(env, config.File{Path: path, Project: !global}, servers)
			if err != nil {
				return err
			}
			return inv.printImport(report)
		},
	})
	command.Flags().BoolVar(&global, "global", false, "add them to the global config instead")
	return command
}

func (inv *invocation) readClientFile(ctx context.Context, path string) (config.ClientServers, error) {
	if path != "-" {
		path = "@" + path
	}
	name, text, err := readDocument(ctx, path, inv.console.In)
	if err != nil {
		return nil, err
	}
	servers, err := config.ParseClientFile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return servers, nil
}

func (inv *invocation) printImport(report config.ImportReport) error {
	for _, server := range report.Skipped {
		inv.console.Warn(fmt.Sprintf("skipped %s: %s", server.Name, server.Reason))
	}
	for _, server := range report.Servers {
		for _, note := range server.Notes {
			inv.console.Notef("Note: %s: %s", server.Name, note)
		}
		for _, export := range server.Exports {
			inv.console.Notef("Note: %s needs you to export %s: %s", server.Name, export.Variable, export.Value)
		}
	}
	if inv.asJSON {
		return inv.console.Out.JSON(report)
	}
	table := inv.console.Out.Table()
	for _, server := range report.Servers {
		row := []ui.Cell{{Text: server.Name, Style: ui.Cyan}}
		if server.From != server.Name {
			row = append(row, ui.Cell{Text: "renamed from " + server.From, Style: ui.Faint})
		}
		table.Row(row...)
	}
	err := table.Flush()
	inv.console.Notef("Added %s to %s.", count(report.Count, "server"), report.Path)
	return err
}
