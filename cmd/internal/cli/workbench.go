package cli

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/cmd/internal/web"
	"graph/cmd/internal/workbench"
)

func workbenchCommand(inv *invocation) *cobra.Command {
	var port uint16
	var noOpen bool
	command := &cobra.Command{
		Use:   "workbench [plan|tool [NAME]]",
		Short: "See calls and shapes in a browser, and draft, test and save tools and plans",
		Long: `Serve the workbench for this project on loopback, and open it in a browser.

The link that it prints works once. Whoever follows it can run commands as you.
With plan or tool it opens that file, or a new one if no name is given.`,
		Example:   "  graph workbench\n  graph workbench tool recent_commits\n  graph workbench plan\n  graph workbench --port 7777 --no-open",
		ValidArgs: []string{"plan", "tool"},
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && args[0] != "plan" && args[0] != "tool" {
				return fmt.Errorf("%q is neither plan nor tool", args[0])
			}
			return cobra.MaximumNArgs(2)(command, args)
		},
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			runtime.Pool.Host, runtime.Pool.Elicits = nil, true
			page, err := firstPage(ctx, runtime, args)
			if err != nil {
				return err
			}
			site, err := web.Listen(web.Options{Address: fmt.Sprint("127.0.0.1:", port)})
			if err != nil {
				return err
			}
			defer site.Close()
			bench := workbench.MountOwn(ctx, site, runtime, inv.offerNextLink)
			defer bench.Close()
			link := bench.NewLink(page)
			inv.console.Notef("The workbench is at this link, which works once. Ctrl-C stops it.")
			if err := inv.console.Out.Linef("%s", link); err != nil {
				return err
			}
			if !noOpen && inv.hasDesktop() {
				defer inv.openInBrowser(link)()
			}
			return site.Serve(ctx, runtime)
		}),
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen on this `PORT`; by default a free one")
	command.Flags().BoolVar(&noOpen, "no-open", false, "only print the link")
	return command
}

func firstPage(ctx context.Context, runtime *app.Runtime, args []string) (string, error) {
	switch {
	case len(args) == 0:
		return "", nil
	case len(args) == 1:
		return workbench.NewFilePage(args[0]), nil
	}
	name := args[1]
	if prefix := workbench.SourceOf(args[0]) + catalog.Separator; !strings.Contains(name, catalog.Separator) {
		name = prefix + name
	}
	return workbench.PageOf(ctx, runtime, name)
}

// offerNextLink keeps a live link out of any file that stderr goes to.
func (inv *invocation) offerNextLink(bench *workbench.Workbench) {
	if inv.console.Err.IsTerminal() {
		inv.console.Notef("A browser has come in. For another: %s", bench.NewLink(""))
	}
}

func (inv *invocation) hasDesktop() bool {
	return inv.console.Out.IsTerminal() && (runtime.GOOS == "darwin" || cmp.Or(inv.getenv("DISPLAY"), inv.getenv("WAYLAND_DISPLAY")) != "")
}

// openInBrowser passes the link in a private file, since other users can read a command's arguments.
func (inv *invocation) openInBrowser(link string) (cleanUp func()) {
	dir, err := os.MkdirTemp("", "graph-workbench")
	if err == nil {
		path := filepath.Join(dir, "open.html")
		opener := exec.Command("xdg-open", path)
		if runtime.GOOS == "darwin" {
			opener = exec.Command("open", path)
		}
		opener.Env, opener.SysProcAttr = inv.environ, &syscall.SysProcAttr{Setsid: true} // Ctrl-C must not reach the browser
		if err = os.WriteFile(path, []byte(`<meta http-equiv="refresh" content="0;url=`+html.EscapeString(link)+`">`), 0o600); err == nil {
			go func() { slog.Info("asked for a browser", "error", opener.Run()) }()
		}
	}
	if err != nil {
		inv.console.Warn("no browser was opened: " + err.Error())
	}
	return func() { _ = os.RemoveAll(dir) }
}
