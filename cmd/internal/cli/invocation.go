package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events/broker"
)

// An invocation is one run of the command line. It loads only what its command asks for.
type invocation struct {
	console *ui.Console
	environ []string
	workDir func() (string, error)
	now     func() time.Time

	verbosity int
	asJSON    bool
	// parsed is set once the command line has been accepted; an error before that is one of usage.
	parsed bool

	loaded    *app.Project
	connected *app.Runtime
}

func (inv *invocation) getenv(name string) string {
	value, _ := config.Env{Environ: inv.environ}.Lookup(name)
	return value
}

func (inv *invocation) begin(command *cobra.Command, _ []string) error {
	if err := command.ValidateRequiredFlags(); err != nil {
		return err
	}
	if err := command.ValidateFlagGroups(); err != nil {
		return err
	}
	inv.parsed = true
	level := slog.LevelWarn
	if name := inv.getenv("GRAPH_LOG"); strings.EqualFold(name, "trace") {
		level = slog.LevelDebug
	} else if name != "" && level.UnmarshalText([]byte(name)) != nil {
		inv.console.Warn(fmt.Sprintf("GRAPH_LOG=%s is none of error, warn, info and debug", name))
	}
	if inv.verbosity > 0 {
		level = min(level, slog.LevelWarn-slog.Level(inv.verbosity)*(slog.LevelWarn-slog.LevelInfo))
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(inv.console.Err, &slog.HandlerOptions{Level: level})))
	command.SetContext(broker.WithProgress(command.Context(), func(p broker.Progress) {
		inv.console.Progress("Reading the log", p.Done, p.Total)
	}))
	return nil
}

func (inv *invocation) env() (config.Env, error) {
	dir, err := inv.workDir()
	if err != nil {
		return config.Env{}, fmt.Errorf("find the current directory: %w", err)
	}
	return config.Env{Dir: dir, Environ: inv.environ}, nil
}

// project is the one in the current directory.
func (inv *invocation) project() (*app.Project, error) {
	if inv.loaded != nil {
		return inv.loaded, nil
	}
	env, err := inv.env()
	if err != nil {
		return nil, err
	}
	inv.loaded, err = app.Load(env)
	return inv.loaded, err
}

// mentionProjectAbove is for those who expect graph to look upward, as git does.
func (inv *invocation) mentionProjectAbove() {
	here, err := inv.workDir()
	for dir := here; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, absent := os.Stat(filepath.Join(dir, ".graph")); absent == nil && info.IsDir() {
			if dir != here {
				inv.console.Notef("graph reads only the current directory's .graph/; there is one in %s.", dir)
			}
			return
		}
	}
}

// globalConfig is for commands that concern only the host, and so work beside a broken project.
func (inv *invocation) globalConfig() (*config.Config, error) {
	dir, _ := inv.workDir() // needed only for a relative GRAPH_DATA_DIR
	return config.Load(config.Env{WorkDir: dir, Environ: inv.environ})
}

// runtime connects to the host, starting one if need be.
func (inv *invocation) runtime(ctx context.Context) (*app.Runtime, error) {
	if inv.connected != nil {
		return inv.connected, nil
	}
	project, err := inv.project()
	if err != nil {
		return nil, err
	}
	inv.connected, err = project.Connect(ctx, inv.console.Warn)
	inv.console.ClearProgress()
	return inv.connected, err
}

// withRuntime is the RunE of a command that needs the log.
func (inv *invocation) withRuntime(run func(context.Context, *app.Runtime, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		runtime, err := inv.runtime(command.Context())
		if err != nil {
			return err
		}
		return run(command.Context(), runtime, args)
	}
}

func (inv *invocation) close() {
	inv.console.ClearProgress()
	if inv.connected != nil {
		if err := inv.connected.Close(); err != nil {
			slog.Warn("closing failed", "error", err)
		}
	}
}
