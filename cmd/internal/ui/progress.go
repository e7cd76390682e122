package ui

import (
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
	done = min(done, total)
	filled := int(done * barCells / total)
	bar := c.Err.Paint(Cyan, strings.Repeat("━", filled)) + c.Err.Paint(Faint, strings.Repeat("─", barCells-filled))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.barShown = true
	_, _ = fmt.Fprintf(c.Err, "%s%s %s %3d%%", clearLine, label, bar, done*100/total)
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
