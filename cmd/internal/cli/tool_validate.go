package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/toolfile"
	"graph/catalog/yamlfile"
)

func toolValidateCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "validate [FILE...]",
		Short:             "Check tool files, and report each problem with its line",
		Long:              "Check the given tool files or folders, or all that the project can see. Nothing is run.",
		Example:           "  graph tool validate\n  graph tool validate .graph/tools/status.yaml",
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(_ *cobra.Command, paths []string) error {
			files, problems := validateToolFiles(paths)
			if len(paths) == 0 {
				project, err := inv.project()
				if err != nil {
					return err
				}
				files, problems = toolfile.Validate(project.ToolDirs())
			}
			if err := inv.printProblems(files, problems); err != nil || len(problems) == 0 {
				return err
			}
			return fmt.Errorf("%s in %s", count(len(problems), "problem"), count(len(files), "tool file"))
		},
	})
}

func validateToolFiles(paths []string) (files []string, problems []yamlfile.Problem) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			inside, found := toolfile.Validate([]toolfile.Dir{{Path: path, Display: strings.TrimSuffix(path, "/")}})
			files, problems = append(files, inside...), append(problems, found...)
			continue
		}
		_, found := toolfile.Load(path)
		files, problems = append(files, path), append(problems, found...)
	}
	return files, problems
}

func (inv *invocation) printProblems(files []string, problems []yamlfile.Problem) error {
	if inv.asJSON {
		return inv.console.Out.JSON(struct {
			OK       bool               `json:"ok"`
			Files    []string           `json:"files"`
			Problems []yamlfile.Problem `json:"problems"`
			Count    int                `json:"count"`
		}{len(problems) == 0, files, problems, len(problems)})
	}
	for _, problem := range problems {
		if err := inv.console.Out.Linef("%s", problem.Error()); err != nil {
			return err
		}
	}
	if len(problems) == 0 {
		return inv.console.Out.Linef("%s, no problems", count(len(files), "tool file"))
	}
	return nil
}
