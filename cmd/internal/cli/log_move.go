package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/spf13/cobra"

	"graph/catalog/config"
	"graph/cmd/internal/app"
	"graph/events"
	"graph/events/durable"
)

const compressedSuffix = ".zst"

func logExportCommand(inv *invocation) *cobra.Command {
	var force bool
	command := reporting(inv, &cobra.Command{
		Use:   "export FILE",
		Short: "Write the whole log, with its payloads, to a file",
		Long: `Seal and verify the log, and write all of it as JSON lines, compressed if FILE ends in .zst.
Calls can go on meanwhile. The host's key is not in the file.`,
		Example: "  graph log export backup.jsonl.zst",
		Args:    cobra.ExactArgs(1),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			path := args[0]
			switch existing, err := os.Lstat(path); {
			case path == "-", err == nil && !existing.Mode().IsRegular():
				return fmt.Errorf("%s is not a plain file; give the name of the file to write", path)
			case err == nil && !force:
				return fmt.Errorf("%s exists; add --force to replace it", path)
			}
			// A log that can't be sealed, as on a full disk, needs its backup all the more. Damage is found below.
			_, _ = runtime.Queries.Seal(ctx)
			var report events.Report
			err := durable.Write(path, func(file io.Writer) (err error) {
				report, err = export(ctx, runtime, file, strings.HasSuffix(path, compressedSuffix))
				return err
			})
			if err != nil {
				return fmt.Errorf("%s was not written: %w", path, err)
			}
			return inv.printMove("exported %s to %s", path, report)
		}),
	})
	command.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	return command
}

func export(ctx context.Context, runtime *app.Runtime, to io.Writer, compress bool) (report events.Report, err error) {
	if compress {
		compressor, _ := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest)) // fails only on bad options
		defer func() { err = errors.Join(err, compressor.Close()) }()
		to = compressor
	}
	if report, err = runtime.Queries.ExportLog(ctx, to); err != nil {
		return report, err
	}
	return report, verdict(report)
}

func logImportCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "import FILE",
		Short: "Fill an empty log from an export",
		Long: `Verify an export, then copy it into the log, which must be empty. Ids, times, sequence
numbers and checkpoints stay as they were. If it is interrupted, run it again to finish it.`,
		Example: "  GRAPH_DATA_DIR=~/restored graph log import backup.jsonl.zst",
		Args:    cobra.ExactArgs(1),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			path := args[0]
			info, err := os.Stat(path)
			switch {
			case err != nil:
				return err
			case !info.Mode().IsRegular():
				return fmt.Errorf("%s is not a plain file, and an import reads its file twice", path)
			case runtime.Config.Storage == config.StorageMemory:
				return errors.New("a log in memory ends with this command; unset GRAPH_STORAGE")
			}
			report, err := runtime.Log.Import(ctx, inv.exportOpener(path, info.Size()))
			if err != nil {
				err = fmt.Errorf("import %s: %w", path, err)
				if errors.Is(err, events.ErrDamaged) {
					return exitError{code: exitCheck, cause: err}
				}
				return err
			}
			// This waits for the views, so that the next command doesn't have to.
			if damage, err := runtime.Host.Damage(ctx); err != nil {
				return err
			} else if damage != nil {
				inv.console.Warn("this directory remembers another log (" + damage.Reason + "); run 'graph log accept-damage' before any call")
			}
			return inv.printMove("imported %s from %s", path, report)
		}),
	})
}

func (inv *invocation) exportOpener(path string, size int64) events.Opener {
	label := "Verifying"
	return func() (io.ReadCloser, error) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		stage, shown := label, int64(0)
		label = "Importing"
		watched := &watchedFile{file: file, watch: func(read int64) {
			if read-shown > max(size/100, 1<<20) {
				shown = read
				inv.console.Progress(stage, uint64(read), uint64(size))
			}
		}}
		if !strings.HasSuffix(path, compressedSuffix) {
			return watched, nil
		}
		decompressor, _ := zstd.NewReader(watched) // fails only on bad options
		return decompressedFile{Decoder: decompressor, file: file}, nil
	}
}

type watchedFile struct {
	file  *os.File
	read  int64
	watch func(read int64)
}

func (f *watchedFile) Read(buffer []byte) (int, error) {
	n, err := f.file.Read(buffer)
	f.read += int64(n)
	f.watch(f.read)
	return n, err
}

func (f *watchedFile) Close() error { return f.file.Close() }

type decompressedFile struct {
	*zstd.Decoder
	file *os.File
}

func (f decompressedFile) Close() error {
	f.Decoder.Close()
	return f.file.Close()
}

func (inv *invocation) printMove(format, path string, report events.Report) error {
	inv.console.ClearProgress()
	if len(report.Accepted) > 0 {
		inv.console.Warn("this log is not whole: 'graph log verify' shows the loss that was accepted")
	}
	if inv.asJSON {
		return inv.console.Out.JSON(struct {
			File   string `json:"file"`
			Events uint64 `json:"events"`
		}{path, report.Events})
	}
	return inv.console.Out.Linef(format, count(report.Events, "event"), path)
}
