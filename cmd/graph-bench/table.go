package main

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"time"
)

// A row is a figure and its baseline, in one unit.
type row struct {
	what, baselineName string
	value, baseline    float64
	unit               string
	target             target
}

// A target is what a row should reach. A row may have none.
type target struct {
	text string
	met  func(row) bool
}

func ratioAtMost(limit float64) target {
	return target{fmt.Sprintf("≤ %g×", limit), func(r row) bool { return r.ratio() <= limit }}
}

func under(limit float64, unit string) target {
	return target{fmt.Sprintf("< %g %s", limit, unit), func(r row) bool { return r.value < limit }}
}

func atLeast(limit float64, unit string) target {
	return target{fmt.Sprintf("≥ %g %s", limit, unit), func(r row) bool { return r.value >= limit }}
}

func (r row) ratio() float64 { return r.value / r.baseline }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func megabytesPerSecond(bytes int, d time.Duration) float64 {
	return float64(bytes) / 1e6 / d.Seconds()
}

func printTable(out io.Writer, rounds int, rows []row) error {
	var text strings.Builder
	fmt.Fprintf(&text, "On %s/%s with %d cores, and --rounds %d.\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), rounds)
	text.WriteString("| What | Measured | Baseline | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |\n")
	for _, r := range rows {
		met := "**no**"
		if r.target.met == nil {
			met = ""
		} else if r.target.met(r) {
			met = "yes"
		}
		fmt.Fprintf(&text, "| %s | %.1f %s | %.1f %s (%s) | %.2f× | %s | %s |\n",
			r.what, r.value, r.unit, r.baseline, r.unit, r.baselineName, r.ratio(), r.target.text, met)
	}
	_, err := io.WriteString(out, text.String())
	return err
}
