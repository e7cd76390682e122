package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/host"
	"graph/events/broker"
)

// listenFlags admit other machines to the host.
type listenFlags struct {
	address string
	names   []string
}

func (f *listenFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.address, "listen", "", "admit remote workers and clients at `ADDR`, such as 0.0.0.0:4222")
	command.Flags().StringSliceVar(&f.names, "listen-name", nil, "another `NAME` by which they know this machine, for its certificate; may be repeated")
}

// remote is the log that the config names, or nil for the data directory's own.
func (inv *invocation) remote(global *config.Config) *host.Remote {
	return host.RemoteAt(global.Log.URL, config.Env{Environ: inv.environ}.Lookup)
}

func (inv *invocation) hostOptions(global *config.Config, listen listenFlags) (options host.Options, err error) {
	options = host.Options{Dir: host.Dir(global.DataDir), Remote: inv.remote(global)}
	switch {
	case listen.address == "" && len(listen.names) > 0:
		return options, usageErrorf("--listen-name needs --listen")
	case options.Remote == nil && global.Storage == config.StorageMemory:
		return options, errors.New("a log in memory belongs to one command, so nobody could reach this host; unset GRAPH_STORAGE")
	case options.Remote != nil && listen.address != "":
		return options, errors.New("with GRAPH_NATS_URL or [log] url no server is embedded, so --listen has nothing to open; give clients that same URL")
	case global.DataDir == "":
		return options, errors.New("a replica needs a place for its snapshots and key; set GRAPH_DATA_DIR")
	case listen.address != "":
		options.Listener, err = options.Dir.NewListener(listen.address, listen.names)
	}
	options.Ready = func() {
		inv.console.ClearProgress()
		if options.Remote != nil {
			inv.console.Notef("Serving %s as a replica, in %s", options.Remote, global.DataDir)
			return
		}
		if inv.console.Notef("Serving %s", global.DataDir); options.Listener != nil {
			inv.explainListener(options.Listener)
		}
	}
	return options, err
}

func (inv *invocation) explainListener(listener *broker.Listener) {
	files := listener.Credentials
	inv.console.Notef("Listening at %s. On each other machine, with a copy of these files:", listener.URL())
	inv.console.Notef("  export GRAPH_NATS_URL=%s", shellWord(listener.URL()))
	if listener.NeedsTLS() {
		inv.console.Notef("  export GRAPH_NATS_CA=%s", shellWord(files.CAPath()))
	}
	inv.console.Notef("  export GRAPH_NATS_CREDS=%s", shellWord(files.Path(broker.Worker)))
	inv.console.Notef("Beside that file, submitter.creds only makes calls and reads the log, and admin.creds may do anything.")
}

func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n'\"\\$`&|;<>()[]{}*?!#~") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func credentialsCommand(inv *invocation) *cobra.Command {
	return &cobra.Command{
		Use:   "credentials DIR NODE...",
		Short: "Make the keys and the certificate for a NATS cluster",
		Long: `Make in DIR a key for each role, and a certificate for the nodes' names or addresses.
Keys that are there already are kept, so run it again to renew the certificate or to add a name.

'graph serve --listen' makes its own, and doesn't need this.`,
		Example: "  graph credentials deploy/secrets nats1 nats2 nats3 localhost",
		Args:    cobra.MinimumNArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := broker.CreateCredentials(args[0], broker.Roles()...)
			if err != nil {
				return err
			}
			if err := files.WriteNodeFiles(args[1:]); err != nil {
				return err
			}
			table := inv.console.Out.Facts()
			table.Add("each node", "keys.conf, node.pem, ca.pem")
			table.Add("graph serve", "serve.creds, ca.pem")
			table.Add("workers", "worker.creds, ca.pem")
			table.Add("clients", "submitter.creds, ca.pem")
			table.Add("only you", "admin.creds, ca.key")
			inv.console.Notef("Hand out from %s:", args[0])
			return table.Flush()
		},
	}
}
