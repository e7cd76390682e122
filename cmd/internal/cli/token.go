package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events"
	"graph/projections/tokens"
)

func tokenCommand(inv *invocation) *cobra.Command {
	return noun("token", "Create, list and revoke the tokens that HTTP clients need",
		tokenCreateCommand(inv), tokenListCommand(inv), tokenRevokeCommand(inv))
}

// withTokens is withRuntime with no project, so that a token can be revoked beside a broken one.
func (inv *invocation) withTokens(run func(context.Context, *app.Runtime, events.Origin, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		if inv.loaded, err = inv.servedProject(""); err != nil {
			return err
		}
		if inv.loaded.Config.Storage == config.StorageMemory {
			return errors.New("tokens are kept in the log, and one in memory ends with this command; use GRAPH_TOKEN, or unset GRAPH_STORAGE")
		}
		by, err := inv.loaded.Origin(events.SurfaceCLI)
		if err != nil {
			return err
		}
		runtime, err := inv.runtime(command.Context())
		if err != nil {
			return err
		}
		return run(command.Context(), runtime, by, args)
	}
}

func tokenCreateCommand(inv *invocation) *cobra.Command {
	var token events.Token
	command := reporting(inv, &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token and print it, this once",
		Long: `Make a token and print it, this once: the log keeps only its hash.

Calls made with it have NAME as their actor. Its limits hold for the calls inside a call too.`,
		Example: "  graph token create laptop\n  graph token create ci --tools 'github__*' --tools user__status --read-only",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(command *cobra.Command, args []string) error {
			if token.Name = args[0]; command.Flags().Changed("tools") && len(token.Tools) == 0 {
				token.Tools = []string{""} // as from an unset variable, which must not lift the limit
			}
			for i, glob := range token.Tools {
				token.Tools[i] = strings.TrimSpace(glob)
			}
			return app.CheckToken(token)
		}),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: inv.withTokens(func(ctx context.Context, runtime *app.Runtime, by events.Origin, _ []string) error {
			secret, err := runtime.CreateToken(ctx, token, by)
			if err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					Name  string `json:"name"`
					Token string `json:"token"`
				}{token.Name, secret})
			}
			defer inv.console.Hintf("Copy it now; it can't be shown again.")
			return inv.console.Out.Linef("%s", secret)
		}),
	})
	command.Flags().StringSliceVar(&token.Tools, "tools", nil, "allow only the tools that match `GLOB`; may be repeated")
	command.Flags().BoolVar(&token.ReadOnly, "read-only", false, "allow only read-only tools")
	_ = command.RegisterFlagCompletionFunc("tools", inv.completeAnyToolName) // the flag exists
	return command
}

// listedToken is one token in the JSON of `token list`.
type listedToken struct {
	Name      string     `json:"name"`
	Tools     []string   `json:"tools"`
	ReadOnly  bool       `json:"read_only"`
	CreatedAt time.Time  `json:"created_at"`
	CreatedBy string     `json:"created_by"`
	RevokedAt *time.Time `json:"revoked_at,omitzero"`
	RevokedBy string     `json:"revoked_by,omitzero"`
}

func tokenListCommand(inv *invocation) *cobra.Command {
	var all bool
	command := reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List the tokens and their limits",
		Args:  cobra.NoArgs,
		RunE: inv.withTokens(func(ctx context.Context, runtime *app.Runtime, _ events.Origin, _ []string) error {
			found, err := runtime.Queries.Tokens(ctx)
			if err != nil {
				return err
			}
			var listed []listedToken
			for _, t := range slices.DeleteFunc(found, func(t tokens.Token) bool { return t.Revoked != nil && !all }) {
				token := listedToken{Name: t.Name, Tools: t.Tools, ReadOnly: t.ReadOnly, CreatedAt: t.Created.At, CreatedBy: t.Created.By}
				if t.Revoked != nil {
					token.RevokedAt, token.RevokedBy = &t.Revoked.At, t.Revoked.By
				}
				listed = append(listed, token)
			}
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					Tokens []listedToken `json:"tokens"`
					Count  int           `json:"count"`
				}{listed, len(listed)})
			}
			if len(listed) == 0 {
				inv.console.Hintf("There is no token; 'graph token create NAME' makes one.")
			}
			return printTokens(inv.console.Out, listed)
		}),
	})
	command.Flags().BoolVar(&all, "all", false, "list revoked tokens too")
	return command
}

func printTokens(out ui.Stream, listed []listedToken) error {
	table := out.Table("NAME", "ACCESS", "CREATED", "BY", "TOOLS")
	for _, token := range listed {
		access := ui.Text("read-write")
		if token.RevokedAt != nil {
			access = ui.Cell{Text: "revoked", Style: ui.Red}
		} else if token.ReadOnly {
			access = ui.Text("read-only")
		}
		table.Row(ui.Text(token.Name), access, ui.Text(showTime(out, token.CreatedAt)), ui.Text(token.CreatedBy),
			ui.Text(cmp.Or(strings.Join(token.Tools, " "), "*")))
	}
	return table.Flush()
}

func tokenRevokeCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:               "revoke NAME",
		Short:             "End a token at once, with its running calls",
		Long:              "End a token at once, with its running calls. A token that has leaked may be given in place of its name.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: inv.withTokens(func(ctx context.Context, runtime *app.Runtime, by events.Origin, args []string) error {
			name, err := runtime.RevokeToken(ctx, args[0], by)
			if err != nil {
				return err
			}
			if inv.asJSON {
				return inv.console.Out.JSON(struct {
					Revoked string `json:"revoked"`
				}{name})
			}
			inv.console.Hintf("Revoked %s.", name)
			return nil
		}),
	})
}
