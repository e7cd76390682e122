package ui

import (
	"bufio"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	columnGap = "  "
	// Columns past the terminal's edge are left out, and the one at the edge is cut, but not below this.
	minLastColumn = 6
)

// A Cell is one value in a table.
type Cell struct {
	Text  string
	Style Style
}

// Text is a cell with no style.
func Text(text string) Cell {
	return Cell{Text: text}
}

// A Table is aligned under its headings on a terminal. A pipe gets one
// tab-separated line for each row, and nothing else.
type Table struct {
	stream Stream
	out    *bufio.Writer
	rows   [][]Cell
	titles map[int]string // by the row that each stands over
	headed bool
	// widths only grow, so that rows added after a Flush line up with those before.
	widths []int
}

// Table starts a table, which Flush ends.
func (s Stream) Table(headings ...string) *Table {
	t := &Table{stream: s, out: bufio.NewWriter(s), titles: map[int]string{}, headed: len(headings) > 0}
	if t.headed && s.IsTerminal() {
		cells := make([]Cell, len(headings))
		for i, heading := range headings {
			cells[i] = Cell{Text: heading, Style: Faint}
		}
		t.Row(cells...)
	}
	return t
}

// Group puts a title over the rows that follow, on a terminal.
func (t *Table) Group(title string) {
	t.titles[len(t.rows)] = title
}

// Row adds a row. A cell stays on one line, whatever it holds.
func (t *Table) Row(cells ...Cell) {
	texts := make([]string, len(cells))
	for i := range cells {
		cells[i].Text = oneLine(cells[i].Text)
		texts[i] = cells[i].Text
	}
	if t.stream.IsTerminal() {
		t.rows = append(t.rows, cells)
	} else {
		_, _ = t.out.WriteString(strings.Join(texts, "\t") + "\n") // Flush reports a failure
	}
}

func oneLine(text string) string {
	if strings.ContainsAny(text, "\n\t\r") {
		text = strings.Join(strings.Fields(text), " ")
	}
	return Safe(text)
}

// Flush prints what is left. Headings are not printed over nothing.
func (t *Table) Flush() error {
	if t.headed && len(t.rows) == 1 && t.widths == nil {
		t.rows = nil
	}
	widths := t.widths
	for _, row := range t.rows {
		widths = append(widths, make([]int, max(0, len(row)-len(widths)))...)
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], uniseg.StringWidth(cell.Text))
		}
	}
	for i, row := range t.rows {
		if title, ok := t.titles[i]; ok {
			if i > 0 {
				_ = t.out.WriteByte('\n')
			}
			_, _ = t.out.WriteString(t.stream.Paint(Bold, title) + "\n")
		}
		_, _ = t.out.WriteString(t.align(row, widths) + "\n")
	}
	t.rows, t.widths = nil, widths
	return t.out.Flush()
}

func (t *Table) align(row []Cell, widths []int) string {
	var line strings.Builder
	if len(t.titles) > 0 {
		line.WriteString(columnGap)
	}
	used, fitted := line.Len(), t.headed || len(t.titles) > 0
	for i, cell := range row {
		if room := t.stream.Width - used; fitted && i > 0 && (i == len(row)-1 || widths[i] > room) {
			if room >= minLastColumn || uniseg.StringWidth(cell.Text) <= room {
				line.WriteString(t.stream.Paint(cell.Style, cut(cell.Text, room)))
			}
			break
		}
		line.WriteString(t.stream.Paint(cell.Style, cell.Text))
		if i < len(row)-1 {
			line.WriteString(strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell.Text)) + columnGap)
			used += widths[i] + len(columnGap)
		}
	}
	return strings.TrimRight(line.String(), " ")
}

// cut shortens text to width cells.
func cut(text string, width int) string {
	used, kept := 0, 0
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if used += characters.Width(); used > width {
			return text[:kept] + "…"
		} else if used < width {
			_, kept = characters.Positions()
		}
	}
	return text
}

// Facts is a table of names and values, in which a value is never cut.
type Facts struct{ *Table }

// Facts starts one, which Flush ends.
func (s Stream) Facts() Facts {
	return Facts{s.Table()}
}

// Add adds a fact, unless its value is empty.
func (f Facts) Add(name, value string) {
	f.AddCell(name, Text(value))
}

// AddCell is Add with a style.
func (f Facts) AddCell(name string, value Cell) {
	if value.Text != "" {
		f.Row(Cell{Text: name, Style: Faint}, value)
	}
}
