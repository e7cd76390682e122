package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/app"
	"graph/cmd/internal/gateway"
	"graph/cmd/internal/host"
	"graph/cmd/internal/web"
	"graph/cmd/internal/workbench"
)

// gatewayFlags are those of both commands that serve the catalog.
type gatewayFlags struct {
	dir  string
	lazy bool
}

func (f *gatewayFlags) register(command *cobra.Command) {
	command.Flags().StringVar(&f.dir, "dir", "", "serve the project in `PATH` too; without it, only the global tools and servers")
	command.Flags().BoolVar(&f.lazy, "lazy", false, "list only three tools, which search, show and call the others")
	_ = command.MarkFlagDirname("dir") // the flag exists
}

// servedProject loads a project only if dir names one: a server's current directory is rarely of its user's choosing.
func (inv *invocation) servedProject(dir string) (*app.Project, error) {
	workDir, _ := inv.workDir() // needed only for relative paths
	env := config.Env{WorkDir: workDir, Environ: inv.environ}
	if dir != "" {
		if env.Dir = filepath.Clean(dir); !filepath.IsAbs(dir) {
			env.Dir = filepath.Join(workDir, dir)
		}
		if info, err := os.Stat(env.Dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--dir: %s is not a directory", env.Dir)
		}
	}
	return app.Load(env)
}

type serveFlags struct {
	gatewayFlags
	web    web.Options
	listen listenFlags
}

func serveCommand(inv *invocation) *cobra.Command {
	var flags serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the host in the foreground, and the gateway over HTTP",
		Long: `Run the host in the foreground: the one process that holds the log and keeps the projections.

Other commands start a host in the background when they find none, so this is needed
only for one that stays. It takes over from an automatic host without losing a call.

With --listen it admits workers and clients from other machines, and makes their credentials.
With GRAPH_NATS_URL it embeds no server, and is one replica of that log's projections.

With --http it also serves the catalog to MCP clients at /mcp, with /workbench, /metrics and /healthz.
Clients need a token from 'graph token create', or the one in GRAPH_TOKEN.`,
		Example: `  graph serve --listen 0.0.0.0:4222
  graph serve --http 127.0.0.1:8080 --dir .
  graph serve --http :8443 --tls-cert cert.pem --tls-key key.pem
  graph serve --http :8080 --behind-proxy --allow-host graph.example.com`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if flags.web.Address != "" {
				return inv.serveHTTP(command.Context(), flags)
			}
			for _, name := range []string{"tls-cert", "behind-proxy", "allow-host", "allow-origin", "lazy"} {
				if command.Flags().Changed(name) {
					return usageErrorf("--%s needs --http", name)
				}
			}
			global, err := inv.globalConfig()
			if err != nil {
				return err
			}
			options, err := inv.hostOptions(global, flags.listen)
			if err != nil {
				return err
			}
			return host.Serve(command.Context(), options)
		},
	}
	flags.register(command)
	flags.listen.register(command)
	set := command.Flags()
	set.StringVar(&flags.web.Address, "http", "", "serve HTTP at `ADDR`, such as 127.0.0.1:8080")
	set.StringVar(&flags.web.TLSCert, "tls-cert", "", "the certificate chain, a PEM `FILE`")
	set.StringVar(&flags.web.TLSKey, "tls-key", "", "its private key, a PEM `FILE`")
	set.BoolVar(&flags.web.BehindProxy, "behind-proxy", false, "allow plain HTTP off loopback, since a proxy in front provides the TLS")
	set.StringSliceVar(&flags.web.Hosts, "allow-host", nil, "also answer to the host `NAME`; may be repeated")
	set.StringSliceVar(&flags.web.Origins, "allow-origin", nil, "take requests from the pages of `ORIGIN`; may be repeated")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}

// serveHTTP takes its port first, so that a mistake there leaves a running host alone.
func (inv *invocation) serveHTTP(ctx context.Context, flags serveFlags) error {
	project, err := inv.servedProject(flags.dir)
	if err != nil {
		return err
	}
	site, err := web.Listen(flags.web)
	if err != nil {
		return err
	}
	defer site.Close()
	if project.Config.Storage == config.StorageMemory && project.Config.Log.URL == "" && flags.listen.address == "" {
		runtime, err := project.Connect(ctx, inv.console.Warn)
		if err != nil {
			return err
		}
		return inv.serveSite(ctx, site, runtime, flags)
	}
	options, err := inv.hostOptions(project.Config, flags.listen)
	if err != nil {
		return err
	}
	options.Beside = func(ctx context.Context, client *host.Client) error {
		return inv.serveSite(ctx, site, project.Attach(client, inv.console.Warn), flags)
	}
	return host.Serve(ctx, options)
}

// serveSite closes runtime.
func (inv *invocation) serveSite(ctx context.Context, site *web.Server, runtime *app.Runtime, flags serveFlags) (err error) {
	defer func() { err = errors.Join(err, runtime.Close()) }()
	defer spaceCollections()()
	g := gateway.New(gateway.Options{Lazy: flags.lazy, Open: func(context.Context) (*app.Runtime, error) { return runtime, nil }})
	defer g.Close()
	if err := g.Ready(ctx); err != nil {
		return err
	}
	g.Mount(ctx, site)
	defer workbench.Mount(ctx, site, runtime).Close()
	live, err := runtime.LiveTokens(ctx)
	if inv.console.ClearProgress(); err != nil {
		return err
	}
	inv.console.Notef("Workbench at %s%s", site.URL(), workbench.Root)
	inv.console.Notef("MCP at %s/mcp", site.URL())
	if len(live) == 0 && inv.getenv(app.TokenVariable) == "" {
		inv.console.Warn("there is no token yet, so every client is refused; run 'graph token create NAME'")
	}
	return site.Serve(ctx, runtime)
}
