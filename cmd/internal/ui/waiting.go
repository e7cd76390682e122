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

// Document prints text that ends in a newline: made safe for a terminal, and exactly for a pipe.
func (s Stream) Document(text string) error {
	if s.IsTerminal() {
		text = Safe(text)
	}
	_, err := fmt.Fprintln(s, strings.TrimSuffix(text, "\n"))
	return err
}
