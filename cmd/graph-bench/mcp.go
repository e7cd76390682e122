package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"graph/executor/mcpclient/mcptest"
	"graph/shapes/jsonvalue"
)

const (
	everythingPackage = "@modelcontextprotocol/server-everything@2026.8.31"
	mcporterPackage   = "mcporter@0.9.0"

	listedTools       = 2000
	testServerCommand = "test-server"
)

func mcpScenario() scenario {
	return scenario{name: "mcp", short: "A call to a warm MCP server beside mcporter, and a long list of tools (needs npm)", measure: measureMCP}
}

// testServer is the server of the long list.
func testServer() *cobra.Command {
	return &cobra.Command{Use: testServerCommand, Hidden: true, DisableFlagParsing: true, Run: func(_ *cobra.Command, args []string) {
		os.Exit(mcptest.Run(args))
	}}
}

func measureMCP(ctx context.Context, l *lab) ([]row, error) {
	call, err := measureWarmCall(ctx, l)
	if err != nil {
		return nil, err
	}
	list, err := measureLongList(ctx, l)
	return []row{call, list}, err
}

func measureWarmCall(ctx context.Context, l *lab) (row, error) {
	prefix := filepath.Join(l.root, "node")
	install := exec.CommandContext(ctx, "npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", everythingPackage, mcporterPackage)
	if output, err := install.CombinedOutput(); err != nil {
		return row{}, fmt.Errorf("npm install: %w\n%s", err, output)
	}
	programs := filepath.Join(prefix, "node_modules", ".bin")
	everything := jsonvalue.MustMarshal(filepath.Join(programs, "mcp-server-everything"))
	err := errors.Join(
		l.write(".graph/config.toml", fmt.Sprintf("[mcp.everything]\ncommand = %s\n", everything)),
		l.write("mcporter.json", fmt.Sprintf(`{"imports": [], "mcpServers": {"everything": {"command": %s, "args": ["stdio"]}}}`, everything)),
	)
	if err != nil {
		return row{}, err
	}
	mcporter := func() error {
		cmd := exec.CommandContext(ctx, filepath.Join(programs, "mcporter"), "--config", "mcporter.json", "call", "everything.echo", "message=hello")
		cmd.Dir, cmd.Env = l.projectDir(), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(l.root, "home")}
		if output, err := cmd.CombinedOutput(); err != nil || string(output) != "Echo: hello\n" {
			return errors.Join(fmt.Errorf("mcporter printed %q", output), err)
		}
		return nil
	}
	took, err := l.medians(trial{run: mcporter}, trial{run: func() error {
		return l.graph(ctx, "tool", "test", "everything__echo", "--input", "message=hello", "--fail")
	}})
	if err != nil {
		return row{}, err
	}
	return row{
		what: "`tool test` on server-everything's `echo`, warm", value: milliseconds(took[1]), unit: "ms",
		baselineName: "`mcporter call`", baseline: milliseconds(took[0]),
		target: target{"≥ 25× faster", func(r row) bool { return r.baseline >= 25*r.value }},
	}, nil
}

func measureLongList(ctx context.Context, l *lab) (row, error) {
	self, err := os.Executable()
	if err != nil {
		return row{}, err
	}
	config := fmt.Sprintf("[mcp.many]\ncommand = %q\nargs = [%q, '-tools', '%d', '-page', '100']\n", self, testServerCommand, listedTools)
	if err := l.write(".graph/config.toml", config); err != nil {
		return row{}, err
	}
	// `tool list` would pass over a server that failed.
	if err := l.graph(ctx, "tool", "show", fmt.Sprintf("many__tool_%04d", listedTools-1)); err != nil {
		return row{}, err
	}
	took, err := l.medians(
		trial{run: func() error { return l.graph(ctx, "version") }},
		trial{run: func() error { return l.graph(ctx, "tool", "list") }},
	)
	if err != nil {
		return row{}, err
	}
	return row{
		what: fmt.Sprintf("`tool list` of %d tools, warm", listedTools), value: milliseconds(took[1]), unit: "ms",
		baselineName: "`graph version`", baseline: milliseconds(took[0]), target: under(150, "ms"),
	}, nil
}
