package ui

import (
	"math"
	"slices"
	"strings"
)

// eighths are the cells of a bar, from empty to full.
const eighths = " ▁▂▃▄▅▆▇█"

// Bars draws a bar for each count, as lines from the top down. The greatest
// fills the height, and none but zero is invisible.
func Bars(counts []int64, height int) []string {
	cells := []rune(eighths)
	full := len(cells) - 1
	greatest := slices.Max(append([]int64{1}, counts...))
	lines := make([]string, height)
	for line := range lines {
		var text strings.Builder
		for _, count := range counts {
			level := int(math.Ceil(float64(count) / float64(greatest) * float64(height*full)))
			text.WriteRune(cells[min(max(level-(height-1-line)*full, 0), full)])
		}
		lines[line] = text.String()
	}
	return lines
}
