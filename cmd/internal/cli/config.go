package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/ui"
)

func configCommand(inv *invocation) *cobra.Command {
	return group(&cobra.Command{Use: "config COMMAND", Short: "Create, show and check the config"},
		configInitCommand(inv), configShowCommand(inv), configPathCommand(inv), configCheckCommand(inv))
}

// configFile is the project's file or the global one, whether or not it exists.
func (inv *invocation) configFile(global bool) (string, error) {
	env, err := inv.env()
	if err != nil {
		return "", err
	}
	for _, file := range env.Files() {
		if file.Project != global {
			return file.Path, nil
		}
	}
	return "", errors.New("there is no place for that config file; set HOME or XDG_CONFIG_HOME")
}

func configInitCommand(inv *invocation) *cobra.Command {
	var global bool
	command := reporting(inv, &cobra.Command{
		Use:   "init",
		Short: "Write a commented config file for this project, and print its path",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			path, err := inv.configFile(global)
			if err != nil {
				return err
			}
			if err := config.Init(path); err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(config.File{Path: path, Exists: true, Project: !global})
			}
			return inv.console.Out.Linef("%s", path)
		},
	})
	command.Flags().BoolVar(&global, "global", false, "write the global file instead")
	return command
}

func configShowCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "show",
		Short: "Print the config in effect, with secrets masked",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			project, err := inv.project()
			if err != nil {
				return err
			}
			shown, err := project.Config.Show(project.Redactor.SecretName)
			if err != nil {
				return err
			}
			for _, note := range project.Config.Notes {
				inv.console.Notef("Note: %s", note)
			}
			if inv.asJSON {
				return inv.console.Out.JSON(shown.JSON)
			}
			return inv.console.Out.Linef("%s", strings.TrimSpace(shown.TOML))
		},
	})
}

func configPathCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "path",
		Short: "Print where the config files are looked for",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			env, err := inv.env()
			if err != nil {
				return err
			}
			files := env.Files()
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					Files []config.File `json:"files"`
					Count int           `json:"count"`
				}{files, len(files)})
			}
			table := inv.console.Out.Table()
			for _, file := range files {
				row := []ui.Cell{ui.Text(file.Path)}
				if !file.Exists && inv.console.Out.IsTerminal() {
					row = append(row, ui.Cell{Text: "(not there)", Style: ui.Faint})
				}
				table.Row(row...)
			}
			return table.Flush()
		},
	})
}

func configCheckCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "check",
		Short: "Check the config, and name the keys that have no effect",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			report := struct {
				OK       bool     `json:"ok"`
				Problems []string `json:"problems"`
				Notes    []string `json:"notes"`
			}{}
			project, err := inv.project()
			if report.OK = err == nil; report.OK {
				report.Notes = project.Config.Notes
			} else {
				report.Problems = strings.Split(err.Error(), "\n")
			}
			switch {
			case inv.asJSON:
				return errors.Join(err, inv.console.Out.JSON(report))
			case err != nil:
				return err
			}
			return inv.console.Out.Linef("%s", strings.Join(append(report.Notes, "the config is valid"), "\n"))
		},
	})
}
