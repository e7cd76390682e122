package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"graph/cmd/internal/host"
	"graph/projections/callindex"
)

const (
	pageTargetMS = 200
	largeTool    = "name: large\nkind: exec\ncommand: cat\nargs: [large.json]\n"
	largeRows    = 20_000 // of 1 kB each
)

func workbenchScenario() scenario {
	var f filling
	return scenario{
		name:    "workbench",
		short:   "Each page of the workbench, and each part that a page goes on to load, on a long log",
		flags:   func(flags *pflag.FlagSet) { f.register(flags, 1_000_000) },
		measure: func(ctx context.Context, l *lab) ([]row, error) { return measureWorkbench(ctx, l, f) },
	}
}

func measureWorkbench(ctx context.Context, l *lab, f filling) (rows []row, err error) {
	large := "[" + strings.Repeat(`{"text":"`+strings.Repeat("word ", 198)+`"},`, largeRows) + "null]"
	if err := errors.Join(l.write(".graph/tools/trivial.yaml", trivialTool), l.write(".graph/tools/large.yaml", largeTool),
		l.write("large.json", large), f.fill(ctx, host.Dir(l.dataDir()))); err != nil {
		return nil, err
	}
	pages, err := workbenchPages(ctx, l, f.calls)
	if err != nil {
		return nil, err
	}
	get, stop, err := serveWorkbench(ctx, l)
	if err != nil {
		return nil, err
	}
	defer stop()
	for _, page := range pages {
		took, err := l.medians(trial{run: func() error { return get(page.path) }}, trial{run: func() error { return get("state") }})
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			what: "Workbench, " + page.what, value: milliseconds(took[0]), unit: "ms", target: under(pageTargetMS, "ms"),
			baseline: milliseconds(took[1]), baselineName: "the seal's state alone",
		})
	}
	return rows, nil
}

type benchPage struct{ what, path string }

func workbenchPages(ctx context.Context, l *lab, calls int) ([]benchPage, error) {
	if err := errors.Join(l.graph(ctx, "tool", "test", "user__trivial"), l.graph(ctx, "tool", "test", "user__large")); err != nil {
		return nil, err
	}
	type listing struct{ Calls []callindex.Call }
	latest, err := graphJSON[listing](ctx, l, "call", "list", "--limit=1")
	if err != nil {
		return nil, err
	}
	middle, err := graphJSON[listing](ctx, l, "call", "list", "--limit=1", "--until="+strconv.Itoa(calls))
	if err != nil {
		return nil, err
	}
	old, large := "calls/"+middle.Calls[0].ID.String(), "calls/"+latest.Calls[0].ID.String()
	return []benchPage{
		{"calls", "calls"},
		{"calls, with a filter that matches none", "calls?tool=absent*"},
		{"the chart of all calls", "calls/chart"},
		{"an old call", old},
		{"its result", old + "/result"},
		{"a call with a 20 MB result", large},
		{"the first piece of that result, once read", large + "/result"},
		{"the catalog", "catalog"},
		{"a tool", "tool?name=user__trivial"},
		{"a busy tool's latency and chart", "tool/activity?name=" + newWorkload(1).tools[0].name},
		{"workers", "workers"},
	}, nil
}

func serveWorkbench(ctx context.Context, l *lab) (get func(path string) error, stop func(), err error) {
	token := rand.Text()
	cmd := l.command(ctx, "serve", "--http", "127.0.0.1:0", "--dir", ".")
	cmd.Env = append(cmd.Env, "GRAPH_TOKEN="+token)
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, err
	}
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait() // it was told to go
	}
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); said = append(said, lines.Text()) {
		if root, found := strings.CutPrefix(lines.Text(), "Workbench at "); found {
			return func(path string) error { return getPage(ctx, root+path, token) }, stop, nil
		}
	}
	stop()
	return nil, nil, fmt.Errorf("%s ended:\n%s", cmd, strings.Join(said, "\n"))
}

func getPage(ctx context.Context, url, token string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return err
}
