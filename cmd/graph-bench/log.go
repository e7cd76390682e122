package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/pflag"

	"graph/cmd/internal/host"
	"graph/events/broker"
	"graph/projections/callindex"
)

func logScenario() scenario {
	var f filling
	return scenario{
		name:    "log",
		short:   "Queries, starts and replays on a long log",
		flags:   func(flags *pflag.FlagSet) { f.register(flags, 1_000_000) },
		measure: func(ctx context.Context, l *lab) ([]row, error) { return measureLog(ctx, l, f) },
	}
}

// A longLog is a lab whose log is filled, beside one whose log is not.
type longLog struct {
	*lab
	empty *lab
	calls int
}

func measureLog(ctx context.Context, l *lab, f filling) (rows []row, err error) {
	if err := errors.Join(l.write(".graph/tools/trivial.yaml", trivialTool), f.fill(ctx, host.Dir(l.dataDir()))); err != nil {
		return nil, err
	}
	long := longLog{lab: l, empty: l.withData("empty"), calls: f.calls}
	defer func() { err = errors.Join(err, long.empty.graph(context.Background(), "stop")) }()
	for _, measure := range []func(context.Context) ([]row, error){long.queries, long.starts, long.replays} {
		measured, err := measure(ctx)
		if err != nil {
			return nil, err
		}
		rows = append(rows, measured...)
	}
	return rows, nil
}

// besideEmpty times one command on both logs.
func (l longLog) besideEmpty(what string, goal target, step func(*lab) trial) (row, error) {
	took, err := l.medians(step(l.lab), step(l.empty))
	if err != nil {
		return row{}, err
	}
	return row{what: what, value: milliseconds(took[0]), baseline: milliseconds(took[1]), baselineName: "empty log", unit: "ms", target: goal}, nil
}

func (l longLog) queries(ctx context.Context) (rows []row, err error) {
	middle, err := graphJSON[struct{ Calls []callindex.Call }](ctx, l.lab, "call", "list", "--limit=1", "--until="+strconv.Itoa(l.calls))
	if err != nil {
		return nil, err
	}
	old := middle.Calls[0]
	rareTool := newWorkload(1).tools[workloadTools-8].name
	for _, c := range []struct {
		what string
		args []string
	}{
		{"no filter", nil},
		{"a rare tool", []string{"--tool", rareTool}},
		{"an old label", []string{"--label", "job=" + old.Labels["job"]}},
		{"an old time", []string{"--until", old.RequestedAt.Format(time.RFC3339)}},
		{"four filters, 50 scattered matches", []string{"--tool=server3__*", "--status=error", "--actor=actor-7", "--label=stage=agent"}},
		{"no match", []string{"--tool=absent*"}},
	} {
		measured, err := l.besideEmpty("`call list`, "+c.what, under(100, "ms"), func(on *lab) trial {
			return trial{run: func() error { return on.graph(ctx, append([]string{"call", "list"}, c.args...)...) }}
		})
		if rows = append(rows, measured); err != nil {
			return nil, err
		}
	}
	call, err := l.besideEmpty("`tool test`", ratioAtMost(1.2), func(on *lab) trial {
		return trial{run: func() error { return on.graph(ctx, "tool", "test", "user__trivial", "--fail") }}
	})
	if err != nil {
		return nil, err
	}
	show, err := l.besideEmpty("`call show`", under(100, "ms"), func(on *lab) trial {
		var id string
		return trial{
			prepare: func() error { // a different part of the log each time, so that the server has none of it cached
				until := strconv.Itoa(2 + int(time.Now().UnixMicro())%(2*l.calls))
				found, err := graphJSON[struct{ Calls []callindex.Call }](ctx, on, "call", "list", "--limit=1", "--until="+until)
				if err == nil {
					id = found.Calls[0].ID.String()
				}
				return err
			},
			run: func() error { return on.graph(ctx, "call", "show", id) },
		}
	})
	if err != nil {
		return nil, err
	}
	memory, err := l.memory(ctx, "Host's memory after those queries")
	return append(rows, show, call, memory), err
}

func (l longLog) starts(ctx context.Context) ([]row, error) {
	call := func(on *lab) error { return on.graph(ctx, "tool", "test", "user__trivial", "--fail") }
	clean, err := l.besideEmpty("`tool test`, starting the host", under(300, "ms"), func(on *lab) trial {
		return trial{prepare: func() error { return on.graph(ctx, "stop") }, run: func() error { return call(on) }}
	})
	if err != nil {
		return nil, err
	}
	crashed, err := l.besideEmpty("`tool test`, after the host was killed", under(3000, "ms"), func(on *lab) trial {
		return trial{prepare: func() error { return on.killHost(ctx) }, run: func() error { return call(on) }}
	})
	return []row{clean, crashed}, err
}

func (l longLog) replays(ctx context.Context) ([]row, error) {
	if err := l.graph(ctx, "stop"); err != nil {
		return nil, err
	}
	bare, err := bareConsumer(ctx, l.dataDir())
	if err != nil {
		return nil, err
	}
	replay, err := timed(func() error { return l.graph(ctx, "log", "replay") })
	if err != nil {
		return nil, err
	}
	memory, err := l.memory(ctx, "Host's memory after a replay")
	if err != nil {
		return nil, err
	}
	// A shape as of the last event is a fold of every tool's shape from nothing.
	shapes, err := timed(func() error { return l.graph(ctx, "shape", "show", "user__trivial", "--at=0s") })
	if err != nil {
		return nil, err
	}
	verify, err := timed(func() error { return l.graph(ctx, "log", "verify") })
	perSecond := func(d time.Duration) float64 { return float64(l.calls) / 1000 / d.Seconds() }
	return []row{
		{what: "`log replay` (one run)", value: replay.Seconds(), baseline: bare.Seconds(), baselineName: "bare consumer", unit: "s", target: under(30, "s")},
		memory,
		{what: "Shapes rebuilt (one run)", value: perSecond(shapes), baseline: perSecond(bare), baselineName: "bare consumer", unit: "k/s", target: atLeast(100, "k/s")},
		{what: "`log verify` (one run)", value: verify.Seconds(), baseline: bare.Seconds(), baselineName: "bare consumer", unit: "s"},
	}, err
}

func (l longLog) memory(ctx context.Context, what string) (row, error) {
	long, longErr := l.hostMegabytes(ctx)
	empty, emptyErr := l.empty.hostMegabytes(ctx)
	return row{what: what, value: long, baseline: empty, baselineName: "empty log", unit: "MB", target: under(200, "MB")}, errors.Join(longErr, emptyErr)
}

func (l *lab) hostPID(ctx context.Context) (int, error) {
	status, err := graphJSON[struct{ PID int }](ctx, l, "status")
	if err == nil && status.PID == 0 {
		err = errors.New("no host is running")
	}
	return status.PID, err
}

func (l *lab) killHost(ctx context.Context) error {
	pid, err := l.hostPID(ctx)
	if err != nil {
		return err
	}
	return errors.Join(syscall.Kill(pid, syscall.SIGKILL), l.graph(ctx, "stop")) // which waits for the lock
}

// hostMegabytes is the host's resident memory.
func (l *lab) hostMegabytes(ctx context.Context) (float64, error) {
	pid, err := l.hostPID(ctx)
	if err != nil {
		return 0, err
	}
	output, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("ps: %w", err)
	}
	kibibytes, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	return kibibytes * 1024 / 1e6, err
}

// bareConsumer times an ordered consumer that takes every message of the stream and looks at none.
func bareConsumer(ctx context.Context, dataDir string) (time.Duration, error) {
	server, err := broker.StartServer(dataDir, slog.Default())
	if err != nil {
		return 0, err
	}
	defer server.Close()
	conn, err := broker.Connect(broker.Options{Dial: server.Dial})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return timed(func() error {
		stream, err := conn.JetStream.Stream(ctx, "GRAPH")
		if err != nil {
			return err
		}
		consumer, err := stream.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})
		if err != nil {
			return err
		}
		messages, err := consumer.Messages(jetstream.PullMaxBytes(4 << 20))
		if err != nil {
			return err
		}
		defer messages.Stop()
		for left := stream.CachedInfo().State.Msgs; left > 0 && err == nil; left-- {
			_, err = messages.Next(jetstream.NextContext(ctx))
		}
		return err
	})
}
