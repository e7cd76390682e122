package ui

import (
	"fmt"
	"strings"
)

// Waiting shows on a terminal what is taking time, until [Console.ClearProgress].
func (c *Console) Waiting(what string) {
	if c.Err.IsTerminal() {
		c.redraw(c.Err.Paint(Faint, cut(oneLine(what), c.Err.Width-1)))
	}
}

// Excerptf is [Console.Hintf], cut to one line.
func (c *Console) Excerptf(format string, args ...any) {
	if c.Err.IsTerminal() {
		c.Hintf("%s", cut(oneLine(fmt.Sprintf(format, args...)), c.Err.Width-1))
	}
}

// Document prints text, made safe, with one newline at its end.
func (s Stream) Document(text string) error {
	return s.Linef("%s", strings.TrimSuffix(text, "\n"))
}
