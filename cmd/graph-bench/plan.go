package main

import (
	"context"
	"fmt"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

// mapPlan has each item read from an earlier result, which is as large as its input says.
const mapPlan = `
identifier: wide
name: Wide
description: Maps over many items.
steps:
  - id: source
    tool_name: builtin__jq
    input:
      data: {items: "{{input.items}}", padding: "{{input.padding}}"}
      query: '{items: [range(.items)], title: "t", padding: [range(.padding) | {n: ., text: "some words of an earlier result"}]}'
  - id: each
    tool_name: map
    input:
      over: "{{source.items}}"
      concurrency: "{{input.concurrency}}"
      do:
        tool_name: builtin__reshape
        input:
          shape: {n: "{{item}}", title: "{{source.title}}", of: "{{source.padding.length}}"}
output:
  count: "{{each.count}}"
`

func planScenario() scenario {
	var most int
	return scenario{
		name: "plan", short: "A map of recorded calls, and how it grows; each figure is from one run",
		flags:   func(flags *pflag.FlagSet) { flags.IntVar(&most, "items", 100_000, "the size of the largest map") },
		measure: func(ctx context.Context, l *lab) ([]row, error) { return measurePlan(ctx, l, most) },
	}
}

// A mapRun is one run, and what it cost.
type mapRun struct {
	items, concurrency, padding int

	took             time.Duration
	memory, logBytes float64
}

func (m *mapRun) measure(ctx context.Context, l *lab) error {
	type status struct{ Bytes, Events int }
	before, err := graphJSON[status](ctx, l, "status")
	if err != nil {
		return err
	}
	cmd := l.command(ctx, "plan", "run", "wide", fmt.Sprintf(`{"items":%d,"concurrency":%d,"padding":%d}`, m.items, m.concurrency, m.padding))
	if m.took, err = timed(func() error { return succeed(cmd) }); err != nil {
		return err
	}
	if m.memory = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss); runtime.GOOS == "linux" {
		m.memory *= 1024
	}
	if err := l.graph(ctx, "call", "list", "--limit", "1"); err != nil { // lets the fold catch up before the next run
		return err
	}
	after, err := graphJSON[status](ctx, l, "status")
	if recorded := after.Events - before.Events; err == nil && recorded < 2*m.items {
		return fmt.Errorf("a map of %d items left only %d events", m.items, recorded)
	}
	m.logBytes = float64(after.Bytes - before.Bytes)
	return err
}

func measurePlan(ctx context.Context, l *lab, most int) ([]row, error) {
	if err := l.write(".graph/plans/wide.yaml", mapPlan); err != nil {
		return nil, err
	}
	tenth := max(most/10, 1)
	warmUp, serial := &mapRun{items: 1, concurrency: 1}, &mapRun{items: tenth, concurrency: 1}
	small, medium, large := &mapRun{items: max(most/100, 1), concurrency: 32}, &mapRun{items: tenth, concurrency: 32}, &mapRun{items: most, concurrency: 32}
	padded, padding := &mapRun{items: tenth, concurrency: 32, padding: most}, &mapRun{items: 1, concurrency: 32, padding: most}
	for _, run := range []*mapRun{warmUp, small, medium, serial, padding, padded, large} {
		if err := run.measure(ctx, l); err != nil {
			return nil, err
		}
	}
	rows := []row{{
		what: fmt.Sprintf("`map` of %d calls at concurrency 32", tenth), value: milliseconds(medium.took), unit: "ms",
		baselineName: "concurrency 1", baseline: milliseconds(serial.took), target: under(4000, "ms"),
	}, {
		what: fmt.Sprintf("the same, reading an earlier result of %d objects", most), value: milliseconds(padded.took), unit: "ms",
		baselineName: "that result and the map, apart", baseline: milliseconds(padding.took + medium.took), target: ratioAtMost(1.5),
	}}
	for _, cost := range []struct {
		what, unit string
		of         func(*mapRun) float64
	}{
		{"time", "µs", func(m *mapRun) float64 { return float64(m.took.Microseconds()) }},
		{"peak memory", "B", func(m *mapRun) float64 { return m.memory }},
		{"log", "B", func(m *mapRun) float64 { return m.logBytes }},
	} {
		for _, pair := range [][2]*mapRun{{medium, small}, {large, medium}} {
			rows = append(rows, row{
				what: fmt.Sprintf("%s per item, of %d", cost.what, pair[0].items), value: cost.of(pair[0]) / float64(pair[0].items), unit: cost.unit,
				baselineName: fmt.Sprintf("of %d", pair[1].items), baseline: cost.of(pair[1]) / float64(pair[1].items), target: ratioAtMost(1.5),
			})
		}
	}
	return rows, nil
}
