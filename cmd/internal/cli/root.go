package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"graph/cmd/internal/build"
)

func rootCommand(inv *invocation) *cobra.Command {
	root := group(&cobra.Command{
		Use:   "graph COMMAND",
		Short: "One catalog of tools, with every call on record",
		Long: `graph is one catalog of tools with a flight recorder under it.

Every call and every result goes into an append-only log before anyone sees it.
From that log, graph knows what each tool really returns and who called what.`,
		Example: `  graph tool list
  graph tool test builtin__jq '{"data": {"a": [1, 2]}, "query": ".a | add"}'
  graph shape show builtin__jq
  graph call list`,
		Version:       build.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	},
		toolCommand(inv), shapeCommand(inv), planCommand(inv), callCommand(inv), logCommand(inv), configCommand(inv),
		askCommand(inv), chatCommand(inv), threadCommand(inv), mcpCommand(inv), tokenCommand(inv), workbenchCommand(inv),
		workerCommand(inv), serveCommand(inv), statusCommand(inv), stopCommand(inv), credentialsCommand(inv), automaticHostCommand(), jqChildCommand(), versionCommand(inv),
	)
	root.PersistentFlags().CountVarP(&inv.verbosity, "verbose", "v", "print diagnostics on stderr; twice for more")
	root.PersistentPreRunE = inv.begin
	root.SetFlagErrorFunc(withNearFlags)
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "\n  {{.CommandPath}} [command]", "", 1)) // a group's own line says that
	root.SetVersionTemplate("graph {{.Version}}\n")
	root.SetIn(inv.console.In)
	root.SetOut(inv.console.Out)
	root.SetErr(inv.console.Err)
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Use += " SHELL"
	group(completion)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, words []string) error {
		if topic, rest, _ := root.Find(words); topic.HasSubCommands() {
			return noSuchCommand(topic, rest)
		}
		return nil
	}
	return root
}

// group makes command hold others. Alone it prints its help; with a word that is none of them, it fails.
func group(command *cobra.Command, members ...*cobra.Command) *cobra.Command {
	command.AddCommand(members...)
	for _, member := range members {
		if member.Args != nil && !member.HasSubCommands() {
			member.Args = inWords(member.Args)
		}
	}
	command.Args = noSuchCommand
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	return command
}

// noun is a group that answers to its plural too.
func noun(singular, short string, members ...*cobra.Command) *cobra.Command {
	return group(&cobra.Command{Use: singular + " COMMAND", Aliases: []string{singular + "s"}, Short: short}, members...)
}

// reporting gives a command the flag --json.
func reporting(inv *invocation, command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&inv.asJSON, "json", false, "print JSON")
	return command
}

func versionCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "version",
		Short: "Print graph's version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					Version string `json:"version"`
				}{build.Version()})
			}
			return inv.console.Out.Linef("graph %s", build.Version())
		},
	})
}
