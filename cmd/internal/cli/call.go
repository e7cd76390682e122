package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"graph/cmd/internal/ui"
	"graph/events"
)

func callCommand(inv *invocation) *cobra.Command {
	return noun("call", "Look through the record of calls, and queue calls for workers",
		callListCommand(inv), callShowCommand(inv), callFileCommand(inv), callExportCommand(inv), callRerunCommand(inv),
		callSubmitCommand(inv), callWaitCommand(inv), callCancelCommand(inv))
}

func statusCell(status events.Status) ui.Cell {
	style := ui.Yellow
	switch status {
	case events.StatusOK:
		style = ui.Green
	case events.StatusError, events.StatusUnknown:
		style = ui.Red
	case events.StatusQueued, events.StatusRunning:
		style = ui.Cyan
	}
	return ui.Cell{Text: string(status), Style: style}
}

// showTime is local for a person, and UTC for a script.
func showTime(out ui.Stream, at time.Time) string {
	if out.IsTerminal() {
		return at.Local().Format(time.DateTime)
	}
	return at.UTC().Format(time.RFC3339)
}

// showDuration has a unit for a person, and is milliseconds for a script.
func showDuration(out ui.Stream, ms *int64) string {
	switch {
	case ms == nil:
		return "-"
	case !out.IsTerminal():
		return strconv.FormatInt(*ms, 10)
	case *ms < 1000:
		return fmt.Sprintf("%dms", *ms)
	default:
		return (time.Duration(*ms) * time.Millisecond).Round(100 * time.Millisecond).String()
	}
}
