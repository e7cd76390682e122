package ui

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	barCells  = 24
	clearLine = "\r\x1b[K"
)

// Progress draws a bar on a terminal, in place of the last one.
func (c *Console) Progress(label string, done, total uint64) {
	if !c.Err.IsTerminal() || total == 0 {
		return
	}
	c.redraw(label + " " + c.bar(min(done, total), total))
}

// ToolProgress is Progress for what a tool reports: any numbers and any text, with a total of 0 if it knows none.
func (c *Console) ToolProgress(tool string, done, total float64, message string) {
	if !c.Err.IsTerminal() {
		return
	}
	const steps, labelCells = 1000, 48 // a line that wraps can't be redrawn
	amount := fmt.Sprintf("%g", done)
	if total > 0 {
		amount = c.bar(uint64(min(max(done/total, 0), 1)*steps), steps)
	}
	c.redraw(cut(oneLine(cmp.Or(message, tool)), labelCells) + " " + amount)
}

func (c *Console) bar(done, total uint64) string {
	filled := int(done * barCells / total)
	bar := c.Err.Paint(Cyan, strings.Repeat("━", filled)) + c.Err.Paint(Faint, strings.Repeat("─", barCells-filled))
	return fmt.Sprintf("%s %3d%%", bar, done*100/total)
}

func (c *Console) redraw(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.barShown = true
	_, _ = fmt.Fprint(c.Err, clearLine, line)
}

// ClearProgress removes the bar, if there is one.
func (c *Console) ClearProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.barShown {
		c.barShown = false
		_, _ = fmt.Fprint(c.Err, clearLine)
	}
}
