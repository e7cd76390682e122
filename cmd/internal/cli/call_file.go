package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/events"
	"graph/executor"
)

func callFileCommand(inv *invocation) *cobra.Command {
	var path string
	command := &cobra.Command{
		Use:     "file ID REF",
		Short:   "Save an image, a sound or a resource that a call returned",
		Long:    "Save an image, a sound or a resource that a call returned. REF is its ref under files in the result.",
		Example: "  graph call file 01JBX3V8Q4T6M2K9W5N7R0CDEF 1 -o chart.png",
		Args:    cobra.ExactArgs(2),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			id, err := app.ParseCallID(args[0])
			if err != nil {
				return err
			}
			file, redacted, err := runtime.RecordedFile(ctx, id, args[1])
			if err != nil {
				return err
			}
			content, err := file.Content()
			if err != nil {
				return fmt.Errorf("file %s is not base64, as its server sent it or after redaction: %w", file.Ref, err)
			}
			if redacted {
				inv.console.Warn("secrets were redacted from this file, so it differs from the one that was sent")
			}
			return inv.saveFile(path, file, content)
		}),
	}
	command.Flags().StringVarP(&path, "output", "o", "", "write to `PATH` instead of stdout")
	return command
}

func (inv *invocation) saveFile(path string, file events.File, content []byte) error {
	if path != "" && path != "-" {
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return err
		}
		inv.console.Hintf("Saved %s (%s, %s).", path, file.MIME, humanize.Bytes(uint64(len(content))))
		return nil
	}
	if inv.console.Out.IsTerminal() {
		return usageErrorf("a file is not printed on a terminal; give -o PATH, or a pipe")
	}
	_, err := inv.console.Out.Write(content)
	return err
}

// mentionFiles says how to save the files that a result only describes.
func (inv *invocation) mentionFiles(outcome executor.Outcome) {
	if outcome.Reply == nil || inv.getenv("GRAPH_EVENTS") == "jsonl" {
		return
	}
	switch reply, _ := events.ParseReply(outcome.Reply); len(reply.Files) {
	case 0:
	case 1:
		inv.console.Notef("Save its file with: graph call file %s %s -o PATH", outcome.ID, reply.Files[0].Ref)
	default:
		inv.console.Notef("Save each of its %d files with: graph call file %s REF -o PATH", len(reply.Files), outcome.ID)
	}
}
