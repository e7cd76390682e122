package main

import (
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"graph-bench": main})
}

func TestCallMeasuresAndLeavesNothing(t *testing.T) {
	w := graphtest.New(t)
	table := w.StartProgram("graph-bench", "call", "--graph", "graph", "--rounds", "1").Wait().Exits(0)
	table.Prints("| `tool test`, host up | ", "| `tool test`, no host, new log | ", "| Redaction: records | ")
	w.Shell(`find "$HOME" "$TMPDIR" -mindepth 1`).Is("")
}

func TestFillMakesALogThatQueriesRead(t *testing.T) {
	w := graphtest.New(t)
	w.StartProgram("graph-bench", "fill", w.DataDir, "--calls", "300").Wait().Exits(0)
	if failed, all := w.Calls("--status", "error"), w.Calls(); len(failed) == 0 || len(all) != 300 {
		t.Errorf("%d of %d calls failed", len(failed), len(all))
	}
	w.StartProgram("graph-bench", "fill", w.DataDir).Wait().Exits(1).Says("is in use")
}

func TestTableSaysWhichTargetsAreMet(t *testing.T) {
	var table strings.Builder
	err := printTable(&table, 1, []row{
		{what: "near", value: 20, baseline: 10, baselineName: "b", unit: "ms", target: ratioAtMost(2)},
		{what: "far", value: 21, baseline: 10, baselineName: "b", unit: "ms", target: ratioAtMost(2)},
		{what: "late", value: 150, baseline: 10, baselineName: "b", unit: "ms", target: under(150, "ms")},
		{what: "fast", value: 100, baseline: 400, baselineName: "b", unit: "MB/s", target: atLeast(100, "MB/s")},
	})
	const want = `| near | 20.0 ms | 10.0 ms (b) | 2.00× | ≤ 2× | yes |
| far | 21.0 ms | 10.0 ms (b) | 2.10× | ≤ 2× | **no** |
| late | 150.0 ms | 10.0 ms (b) | 15.00× | < 150 ms | **no** |
| fast | 100.0 MB/s | 400.0 MB/s (b) | 0.25× | ≥ 100 MB/s | yes |
`
	if err != nil || !strings.HasSuffix(table.String(), want) {
		t.Errorf("got %v and\n%s\nwant it to end with\n%s", err, &table, want)
	}
}
