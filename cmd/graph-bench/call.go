package main

import (
	"context"
	"errors"
	"os"
)

const trivialTool = `
name: trivial
description: Prints a small object.
kind: exec
command: echo
args: ['{"ok": true}']
`

func callScenario() scenario {
	return scenario{name: "call", short: "One call from the command line, with and without a host, and redaction", measure: measureCall}
}

func measureCall(ctx context.Context, l *lab) ([]row, error) {
	if err := l.write(".graph/tools/trivial.yaml", trivialTool); err != nil {
		return nil, err
	}
	version := trial{run: func() error { return l.graph(ctx, "version") }}
	call := func() error { return l.graph(ctx, "tool", "test", "user__trivial", "--fail") }
	stop := func() error { return l.graph(ctx, "stop") }
	erase := func() error { return errors.Join(stop(), os.RemoveAll(l.dataDir())) }

	var rows []row
	for _, c := range []struct {
		what    string
		prepare func() error
		target  target
	}{
		{"`tool test`, host up", nil, ratioAtMost(2)},
		{"`tool test`, no host, existing log", stop, under(150, "ms")},
		{"`tool test`, no host, new log", erase, under(150, "ms")},
	} {
		took, err := l.medians(version, trial{prepare: c.prepare, run: call})
		if err != nil {
			return nil, err
		}
		rows = append(rows, row{
			what: c.what, value: milliseconds(took[1]), unit: "ms", target: c.target,
			baselineName: "`graph version`", baseline: milliseconds(took[0]),
		})
	}
	redaction, err := measureRedaction(ctx, l)
	return append(rows, redaction...), err
}
