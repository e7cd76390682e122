package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/suggest"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/executor/mcpclient"
)

func mcpCommand(inv *invocation) *cobra.Command {
	return group(&cobra.Command{Use: "mcp COMMAND", Short: "Serve the catalog over MCP, and list, check and import the servers of the config"},
		mcpListCommand(inv), mcpToolsCommand(inv), mcpTestCommand(inv), mcpImportCommand(inv), mcpServeCommand(inv))
}

// listedServer is one server in the JSON of `mcp list`.
type listedServer struct {
	Name        string `json:"name"`
	Transport   string `json:"transport"`
	Target      string `json:"target"`
	Description string `json:"description"`
}

func listServer(project *app.Project, name string) listedServer {
	settings := project.Config.MCP[name]
	server := listedServer{Name: name, Transport: "http", Target: settings.URL, Description: settings.Description}
	if settings.URL == "" {
		server.Transport, server.Target = "stdio", strings.Join(append([]string{settings.Command}, settings.Args...), " ")
	}
	server.Target = project.Redactor.NewScope().Text(server.Target)
	return server
}

func mcpListCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List the configured servers, without starting any",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			project, err := inv.project()
			if err != nil {
				return err
			}
			var servers []listedServer
			for _, name := range project.Servers.Names() {
				servers = append(servers, listServer(project, name))
			}
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					Servers []listedServer `json:"servers"`
					Count   int            `json:"count"`
				}{servers, len(servers)})
			}
			if len(servers) == 0 {
				inv.console.Hintf("No servers yet. Add an [mcp.NAME] table to the config, or run: graph mcp import FILE")
			}
			table := inv.console.Out.Table("SERVER", "TRANSPORT", "TARGET", "DESCRIPTION")
			for _, s := range servers {
				table.Row(ui.Cell{Text: s.Name, Style: ui.Cyan}, ui.Cell{Text: s.Transport, Style: ui.Faint}, ui.Text(s.Target), ui.Text(s.Description))
			}
			return table.Flush()
		},
	})
}

func findServer(servers mcpclient.Servers, name string) (*mcpclient.Server, error) {
	if server := servers[name]; server != nil {
		return server, nil
	}
	return nil, fmt.Errorf("no [mcp.%s] is configured%s", name, suggest.Hint(name, servers.Names()))
}

// serverTools lists every server that answers, or the one that is named, which must.
func serverTools(ctx context.Context, servers mcpclient.Servers, named []string) (catalog.Listing, error) {
	if len(named) == 0 {
		var sources []catalog.Source
		for _, name := range servers.Names() {
			sources = append(sources, servers[name])
		}
		return catalog.New(sources...).List(ctx), context.Cause(ctx)
	}
	server, err := findServer(servers, named[0])
	if err != nil {
		return catalog.Listing{}, err
	}
	_, listing, err := server.Inspect(ctx)
	slices.SortFunc(listing.Tools, func(a, b *catalog.Definition) int { return cmp.Compare(a.Name, b.Name) })
	return listing, err
}

func mcpToolsCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "tools [SERVER]",
		Short:             "List the tools of every server, or of one",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: inv.completeServerName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			listing, err := serverTools(ctx, runtime.Servers, args)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				args = runtime.Servers.Names()
			}
			tools, skipped, err := runtime.ListServerTools(ctx, args, listing)
			if err != nil {
				return err
			}
			inv.warnOfSkipped(skipped)
			if inv.asJSON {
				return inv.console.Out.JSON(app.NewToolListing(tools, skipped))
			}
			return printTools(inv.console.Out, tools)
		}),
	})
}

// testedServer is the JSON of `mcp test`.
type testedServer struct {
	Server        string               `json:"server"`
	Info          mcpclient.ServerInfo `json:"info"`
	Tools         int                  `json:"tools"`
	OutputSchemas int                  `json:"output_schemas"`
	MS            int64                `json:"ms"`
}

func mcpTestCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "test SERVER",
		Short:             "Connect to a server, and count its tools and their declared output schemas",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: inv.completeServerName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			server, err := findServer(runtime.Servers, args[0])
			if err != nil {
				return err
			}
			started := time.Now()
			info, listing, err := server.Inspect(ctx)
			if err != nil {
				return err
			}
			tested := testedServer{Server: args[0], Info: info, Tools: len(listing.Tools), MS: time.Since(started).Milliseconds()}
			for _, tool := range listing.Tools {
				if tool.OutputSchema != nil {
					tested.OutputSchemas++
				}
			}
			inv.warnOfSkipped(listing.Skipped)
			inv.warnOfAbsentTools(server.Settings, listing)
			if inv.asJSON {
				return inv.console.Out.JSON(tested)
			}
			return printTestedServer(inv.console.Out, tested)
		}),
	})
}

// warnOfAbsentTools names what the config asks for and the catalog lacks, as after a slip of the pen.
func (inv *invocation) warnOfAbsentTools(settings config.MCPServer, listing catalog.Listing) {
	var names []string
	for _, tool := range listing.Tools {
		names = append(names, tool.MCP.Tool)
	}
	for _, name := range slices.Concat(settings.IncludeTools, slices.Sorted(maps.Keys(settings.ToolOverrides))) {
		if !slices.Contains(names, name) && !slices.Contains(settings.ExcludeTools, name) {
			inv.console.Warn(fmt.Sprintf("the config names the tool %s, which is not in the catalog%s", name, suggest.Hint(name, names)))
		}
	}
}

func printTestedServer(out ui.Stream, tested testedServer) error {
	facts := out.Facts()
	facts.AddCell("server", ui.Cell{Text: tested.Server, Style: ui.Cyan})
	facts.AddCell("status", ui.Cell{Text: fmt.Sprintf("answered in %d ms", tested.MS), Style: ui.Green})
	facts.Add("program", strings.TrimSpace(tested.Info.Name+" "+tested.Info.Version))
	facts.Add("protocol", tested.Info.Protocol)
	facts.Add("tools", strconv.Itoa(tested.Tools))
	facts.Add("output schemas", strconv.Itoa(tested.OutputSchemas))
	return facts.Flush()
}
