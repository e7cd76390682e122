package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

const (
	proxyPackage = "mcp-proxy@6.11.8"
	manyCallers  = 64
	// warmUp lets Node compile its hot code before anything is timed.
	warmUp       = 3 * time.Second
	gatewayStart = 30 * time.Second
)

type gatewayBench struct {
	proxy string
	turn  time.Duration
}

func gatewayScenario() scenario {
	var b gatewayBench
	return scenario{
		name: "gateway", short: "Calls through the HTTP gateway beside npm's mcp-proxy, which records nothing (needs npm)", measure: b.measure,
		flags: func(flags *pflag.FlagSet) {
			flags.StringVar(&b.proxy, "proxy", "", "compare with the mcp-proxy at `PATH`, instead of installing "+proxyPackage)
			flags.DurationVar(&b.turn, "turn", 300*time.Millisecond, "how long each gateway is called in each round")
		},
	}
}

func (b *gatewayBench) measure(ctx context.Context, l *lab) ([]row, error) {
	echo, err := os.Executable()
	if err != nil {
		return nil, err
	}
	ours, stop, err := startGateway(ctx, l, echo)
	if err != nil {
		return nil, err
	}
	defer stop()
	theirs, stop, err := b.startProxy(ctx, l, echo)
	if err != nil {
		return nil, err
	}
	defer stop()
	floor, stop, err := startListening(ctx, "", "echo", func(host, port string) *exec.Cmd {
		return exec.CommandContext(ctx, echo, floorCommand, net.JoinHostPort(host, port), filepath.Join(l.root, "floor"))
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	many, err := b.compare(ctx, l, manyCallers, ours, theirs)
	if err != nil {
		return nil, err
	}
	one, err := b.compare(ctx, l, 1, ours, theirs, floor)
	if err != nil {
		return nil, err
	}
	return []row{{
		what: fmt.Sprintf("Gateway, %d callers", manyCallers), unit: "calls/s", value: many[0].perSecond,
		baselineName: "mcp-proxy", baseline: many[1].perSecond, target: target{"≥ 2×", func(r row) bool { return r.ratio() >= 2 }},
	}, {
		what: "Gateway, one caller, median", unit: "µs", value: float64(one[0].median.Microseconds()),
		baselineName: "mcp-proxy", baseline: float64(one[1].median.Microseconds()), target: ratioAtMost(1.4),
	}, {
		what: "Two synced appends and no other work, one caller, median", unit: "µs", value: float64(one[2].median.Microseconds()),
		baselineName: "mcp-proxy", baseline: float64(one[1].median.Microseconds()),
	}}, checkRecorded(ctx, l, ours.answered.Load())
}

// compare calls the gateways in turns, and returns the median turn of each.
func (b *gatewayBench) compare(ctx context.Context, l *lab, callers int, crowds ...*crowd) ([]burst, error) {
	turns := make([][]burst, len(crowds))
	for round := range 1 + l.rounds {
		length := b.turn
		if round == 0 {
			length = min(warmUp, 10*b.turn)
		}
		for i, c := range crowds {
			turn, err := c.press(ctx, callers, length)
			// A query waits for the projections, so none of graph's work falls into the other's turn.
			if err = cmp.Or(err, l.graph(ctx, "status")); err != nil {
				return nil, err
			}
			turns[i] = append(turns[i], turn)
		}
	}
	medians := make([]burst, len(crowds))
	for i, taken := range turns {
		slices.SortFunc(taken[1:], func(a, b burst) int { return cmp.Compare(a.perSecond, b.perSecond) })
		medians[i] = taken[1+l.rounds/2]
	}
	return medians, nil
}

func checkRecorded(ctx context.Context, l *lab, answered int64) error {
	stats, err := graphJSON[struct {
		Tools []struct{ Calls, Errors int64 }
	}](ctx, l, "tool", "stats", "echo__echo")
	if err == nil && (len(stats.Tools) != 1 || stats.Tools[0].Calls != answered || stats.Tools[0].Errors != 0) {
		err = fmt.Errorf("%d calls were answered, and the log has %+v", answered, stats.Tools)
	}
	return err
}

func startGateway(ctx context.Context, l *lab, echo string) (_ *crowd, stop func(), err error) {
	if err := l.write(".graph/config.toml", fmt.Sprintf("[mcp.echo]\ncommand = %q\nargs = [%q]\n", echo, echoCommand)); err != nil {
		return nil, nil, err
	}
	return serveHTTP(ctx, l, "echo__echo")
}

// serveHTTP starts graph's gateway on the lab's project.
func serveHTTP(ctx context.Context, l *lab, tool string) (_ *crowd, stop func(), err error) {
	token := rand.Text()
	return startListening(ctx, token, tool, func(host, port string) *exec.Cmd {
		cmd := l.command(ctx, "serve", "--http", net.JoinHostPort(host, port), "--dir", ".")
		cmd.Env = append(cmd.Env, "GRAPH_TOKEN="+token)
		return cmd
	})
}

func (b *gatewayBench) startProxy(ctx context.Context, l *lab, echo string) (_ *crowd, stop func(), err error) {
	if b.proxy == "" {
		prefix := filepath.Join(l.root, "node")
		if err := succeed(exec.CommandContext(ctx, "npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", proxyPackage)); err != nil {
			return nil, nil, err
		}
		b.proxy = filepath.Join(prefix, "node_modules", ".bin", "mcp-proxy")
	}
	return startListening(ctx, "", "echo", func(host, port string) *exec.Cmd {
		return exec.CommandContext(ctx, b.proxy, "--host", host, "--port", port, "--", echo, echoCommand)
	})
}

// startListening starts a gateway on a free port, and returns once it has all its callers.
func startListening(ctx context.Context, token, tool string, command func(host, port string) *exec.Cmd) (_ *crowd, stop func(), err error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	free.Close()
	host, port, _ := net.SplitHostPort(free.Addr().String())
	var stderr bytes.Buffer
	cmd := command(host, port)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	c := newCrowd("http://"+free.Addr().String()+"/mcp", token, tool)
	stop = func() {
		c.client.CloseIdleConnections()
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // it was told to go
	}
	for began := time.Now(); len(c.sessions) < manyCallers; {
		if err := c.join(ctx); err != nil && (ctx.Err() != nil || time.Since(began) > gatewayStart) {
			stop()
			return nil, nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
		} else if err != nil {
			time.Sleep(50 * time.Millisecond)
		}
	}
	return c, stop, nil
}
