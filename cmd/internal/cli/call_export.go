package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/projections"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

const exportBufferBytes = 64 << 10

// A choice is a flag that takes one of a few words, the first by default.
type choice struct {
	value string
	words []string
}

func formatFlag(command *cobra.Command, words ...string) *choice {
	c := &choice{value: words[0], words: words}
	command.Flags().Var(c, "format", "one of "+strings.Join(words, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
	return c
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "FORMAT" }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return errors.New("it is one of " + strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}

func callExportCommand(inv *invocation) *cobra.Command {
	var filters filterFlags
	command := reporting(inv, &cobra.Command{
		Use:     "export",
		Short:   "Print whole calls, oldest first, as JSON lines or CSV",
		Example: "  graph call export --since 7d > week.jsonl\n  graph call export --status error --format csv > errors.csv",
		Args:    cobra.NoArgs,
	})
	format := formatFlag(command, "jsonl", "csv")
	command.MarkFlagsMutuallyExclusive("json", "format")
	command.RunE = filters.withSearch(inv, func(ctx context.Context, runtime *app.Runtime, search projections.Search) error {
		search.OldestFirst = true
		out, buffer := inv.console.Out, bufio.NewWriterSize(inv.console.Out, exportBufferBytes)
		out.Writer = buffer
		calls, lacking := runtime.Queries.WholeCalls(ctx, search), 0
		counted := func(yield func(callindex.Call, error) bool) {
			calls(func(call callindex.Call, err error) bool {
				lacking += min(len(call.Lost), 1)
				return yield(call, err)
			})
		}
		write := writeJSONLines
		if format.value == "csv" {
			write = writeCSV
		}
		if err := cmp.Or(write(out, counted), buffer.Flush()); err != nil || lacking == 0 {
			return err
		}
		return fmt.Errorf(`every call was exported, but the log has lost the input or result of %s; see "lost" in each`, count(lacking, "call"))
	})
	filters.register(inv, command)
	return command
}

func writeJSONLines(out ui.Stream, calls iter.Seq2[callindex.Call, error]) error {
	for call, err := range calls {
		if err == nil {
			err = out.JSONLine(call)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const csvHeader = "id,seq,tool,status,requested_at,duration_ms,actor,actor_kind,user,machine,project,client,surface," +
	"parent,step,batch,worker,attempts,definition,labels,redacted,violations,notes,lost,input,result"

func writeCSV(out ui.Stream, calls iter.Seq2[callindex.Call, error]) error {
	rows := csv.NewWriter(out)
	defer rows.Flush() // into the caller's buffer, which keeps any failure
	text := ui.SpreadsheetText
	if out.IsTerminal() {
		text = func(cell string) string { return ui.SpreadsheetText(ui.Safe(cell)) }
	}
	encoded := func(value any) string { return text(string(jsonvalue.MustMarshal(value))) }
	_ = rows.Write(strings.Split(csvHeader, ","))
	for c, err := range calls {
		if err == nil {
			err = rows.Write([]string{
				text(c.ID.String()), strconv.FormatUint(c.Seq, 10), text(c.Tool), string(c.Status),
				c.RequestedAt.UTC().Format(time.RFC3339Nano), orEmpty(c.DurationMS), text(c.Actor), text(string(c.ActorKind)),
				text(orEmpty(c.User)), text(orEmpty(c.Machine)), text(orEmpty(c.Project)), text(orEmpty(c.Client)), text(string(c.Surface)),
				text(orEmpty(c.Parent)), text(orEmpty(c.Step)), text(orEmpty(c.Batch)), text(orEmpty(c.Worker)), strconv.Itoa(c.Attempts),
				text(orEmpty(c.Definition)), encoded(c.Labels), encoded(c.Redacted), encoded(c.Violations), encoded(c.Notes),
				encoded(c.Lost), text(cmp.Or(string(c.Input), "null")), text(string(c.Result)),
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
