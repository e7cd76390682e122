// Package ui prints for people and for scripts: stdout gets the deliverable, stderr all else.
package ui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// A Console is a command's streams.
type Console struct {
	In  io.Reader
	Out Stream
	Err Stream

	mu       sync.Mutex // guards Err, which several goroutines write to
	barShown bool
}

// A Stream is an output, and what is known of its far end.
type Stream struct {
	io.Writer
	// Width is the terminal's width in cells, or 0 for a pipe or a file.
	Width int
	Color bool
}

// System returns the process's own streams.
func System(noColor bool) *Console {
	return &Console{In: os.Stdin, Out: detect(os.Stdout, noColor), Err: detect(os.Stderr, noColor)}
}

func detect(file *os.File, noColor bool) Stream {
	const unknownWidth = 80
	width, _, err := term.GetSize(int(file.Fd()))
	switch {
	case err != nil:
		return Stream{Writer: file}
	case width == 0:
		width = unknownWidth
	}
	return Stream{Writer: file, Width: width, Color: !noColor}
}

// IsTerminal reports whether a person is looking at the stream.
func (s Stream) IsTerminal() bool {
	return s.Width > 0
}

// A Style is an SGR parameter.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Paint makes text safe to show, and styles it if the stream has colour.
func (s Stream) Paint(style Style, text string) string {
	text = Safe(text)
	if !s.Color || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Linef prints a line, made safe.
func (s Stream) Linef(format string, args ...any) error {
	_, err := fmt.Fprintln(s, Safe(fmt.Sprintf(format, args...)))
	return err
}

// Safe spells out the characters that a terminal would obey, except newlines and tabs.
func Safe(text string) string {
	unsafe := func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
	}
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Error reports why a command failed.
func (c *Console) Error(err error) {
	c.aside(c.Err.Paint(Red, "Error: ") + Safe(err.Error()))
}

// Warn reports a trouble that doesn't stop the command.
func (c *Console) Warn(message string) {
	c.aside(c.Err.Paint(Yellow, "Warning: ") + Safe(message))
}

// Notef is a remark beside the deliverable.
func (c *Console) Notef(format string, args ...any) {
	c.aside(Safe(fmt.Sprintf(format, args...)))
}

// Hintf is a remark that only a person needs.
func (c *Console) Hintf(format string, args ...any) {
	if c.Err.IsTerminal() {
		c.aside(c.Err.Paint(Faint, fmt.Sprintf(format, args...)))
	}
}

func (c *Console) aside(line string) {
	c.ClearProgress()
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = fmt.Fprintln(c.Err, line) // there is nowhere to report a failure to
}
