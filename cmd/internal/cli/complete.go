package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog"
	"graph/cmd/internal/ui"
)

// completableTools are those that can be listed without starting a tool, a server or a host.
func (inv *invocation) completableTools(command *cobra.Command) []*catalog.Definition {
	project, err := inv.project()
	if err != nil {
		return nil
	}
	return project.KnownTools(command.Context())
}

func (inv *invocation) completeToolName(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return inv.completeAnyToolName(command, args, typed)
}

func (inv *invocation) completeAnyToolName(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var names []string
	for _, tool := range inv.completableTools(command) {
		if strings.HasPrefix(tool.Name, typed) {
			summary, _, _ := strings.Cut(tool.Description, "\n")
			names = append(names, cobra.CompletionWithDesc(tool.Name, ui.Safe(summary)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (inv *invocation) completeServerName(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	project, err := inv.project()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return project.Servers.Names(), cobra.ShellCompDirectiveNoFileComp
}

func (inv *invocation) completeInputKey(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var keys []string
	tools := inv.completableTools(command)
	if i := slices.IndexFunc(tools, func(tool *catalog.Definition) bool { return len(args) > 0 && tool.Name == args[0] }); i >= 0 {
		for _, key := range catalog.InputKeys(tools[i].InputSchema) {
			if strings.HasPrefix(key, typed) {
				keys = append(keys, ui.Safe(key)+"=")
			}
		}
	}
	return keys, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
