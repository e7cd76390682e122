package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/events"
	"graph/events/broker"
	"graph/executor"
)

type submitFlags struct {
	input      inputFlags
	queue      queueFlag
	key, each  string
	expires    durationFlag
	wait, fail bool
}

// durationFlag takes a duration above zero, such as 90s or 7d.
type durationFlag time.Duration

func (*durationFlag) Type() string { return "duration" }

func (d *durationFlag) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *durationFlag) Set(text string) error {
	parsed, err := app.ParseDuration(text)
	if *d = durationFlag(parsed); err == nil && parsed == 0 {
		return errors.New("it must be above zero")
	}
	return err
}

func callSubmitCommand(inv *invocation) *cobra.Command {
	var flags submitFlags
	command := reporting(inv, &cobra.Command{
		Use:   "submit NAME ['{json}' | @file | -]",
		Short: "Queue a call for a worker, and print its id",
		Long: `Queue a call for a worker, and print its id. It waits, across restarts, until a worker takes it.

With --wait, print its real result as 'tool test' does. Input that holds a secret needs --wait.`,
		Example: `  graph call submit user__build_report --input month=2026-09
  graph call submit user__deploy @release.json --queue production --key "deploy-$COMMIT" --wait
  graph call wait "$(graph call submit user__resize --each images.jsonl --key resize-1)"`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: inv.completeToolName,
		RunE: func(command *cobra.Command, args []string) error {
			for _, name := range []string{"key", "each"} { // as from a shell variable that is not set
				if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
					return usageErrorf("--%s can't be empty", name)
				}
			}
			if flags.each != "" && len(args) > 1 {
				return usageErrorf("--each takes the inputs from its file; add to them with --input")
			}
			if flags.fail && !flags.wait {
				return usageErrorf("--fail needs --wait")
			}
			flags.input = flags.input.with(args[1:])
			return inv.submit(command.Context(), args[0], flags)
		},
	})
	flags.input.register(inv, command)
	flags.queue.register(command, "the queue; by default that of this directory on this machine")
	command.Flags().StringVar(&flags.key, "key", "", "make it the same call as any other with this key within 24 hours")
	command.Flags().StringVar(&flags.each, "each", "", "submit a call for each JSON line of `FILE` (or -), and print the batch's id")
	command.Flags().Var(&flags.expires, "expires", "cancel what no worker has started after this long")
	command.Flags().BoolVarP(&flags.wait, "wait", "w", false, "wait, and print the result")
	command.Flags().BoolVar(&flags.fail, "fail", false, "with --wait, exit 1 if the tool fails or the input is invalid")
	return command
}

func (inv *invocation) submit(ctx context.Context, tool string, flags submitFlags) error {
	runtime, queue, err := inv.onQueue(ctx, flags.queue)
	if err != nil {
		return err
	}
	submission := executor.Submission{Key: flags.key, Expires: time.Duration(flags.expires), Wait: flags.wait}
	if submission.Origin, err = runtime.Origin(events.SurfaceCLI); err != nil {
		return err
	}
	if submission.Target, err = runtime.Target(ctx, queue, tool); err != nil {
		return err
	}
	if submission.Inputs, err = inv.submittedInputs(ctx, submission.Target, flags); err != nil {
		return err
	}
	submitting := broker.WithProgress(ctx, func(p broker.Progress) { inv.console.Progress("Submitting", p.Done, p.Total) })
	receipt, err := runtime.Executor.Submit(submitting, submission)
	inv.console.ClearProgress()
	switch {
	case err != nil:
		return inv.failedSubmit(receipt, queue, flags, err)
	case receipt.Rejected != nil && flags.wait:
		return inv.printOutcome(tool, *receipt.Rejected, flags.fail)
	case receipt.Rejected != nil:
		problems := submission.Tool.Prepare(submission.Inputs[0].Value).Problems
		return fmt.Errorf("call %s was rejected: %w: %s", receipt.Rejected.ID, receipt.Rejected.Reason, strings.Join(problems, "; "))
	}
	if submission.Unknown != nil {
		inv.console.Warn(submission.Unknown.Error() + "; no worker of the queue has recorded it either")
		if !flags.wait {
			inv.console.Warn("no schema was there to mark secrets, so the input is on record as given; --wait would keep it out of the log")
		}
	}
	if receipt.Known > 0 {
		inv.console.Hintf("%s had been submitted under this key before.", count(receipt.Known, "call"))
	}
	if receipt.Known < len(receipt.Calls) {
		inv.mentionNoWorker(ctx, runtime, flags.queue, queue)
	}
	switch {
	case !flags.wait:
		return inv.printReceipt(receipt, queue)
	case flags.each != "":
		return leftOpen(ctx, receipt.Batch, inv.waitForCalls(ctx, runtime, receipt.Calls, 0, true))
	default:
		return leftOpen(ctx, receipt.Calls[0], inv.waitForResult(ctx, runtime, submission.Target, receipt.Calls[0], flags.fail))
	}
}

func (inv *invocation) submittedInputs(ctx context.Context, target executor.Target, flags submitFlags) ([]executor.Input, error) {
	var schema jsontext.Value
	if target.Tool != nil {
		schema = target.Tool.InputSchema
	}
	value, err := flags.input.read(ctx, inv.console.In, schema)
	if err != nil || flags.each == "" {
		return []executor.Input{{Value: value}}, err
	}
	inputs, err := readLines(ctx, flags.each, inv.console.In, flags.input.pairs, schema)
	if err != nil {
		return nil, fmt.Errorf("%s: %w\nNothing was submitted", eachName(flags.each), err)
	}
	return inputs, nil
}

func eachName(path string) string {
	if path == "-" {
		return "stdin"
	}
	return path
}

// failedSubmit prints the id of whatever may be on the queue, so that it can be waited for or cancelled.
func (inv *invocation) failedSubmit(receipt executor.Receipt, queue string, flags submitFlags, err error) error {
	if flags.each != "" {
		err = fmt.Errorf("%s: %w", eachName(flags.each), err)
	}
	if receipt.Sent == 0 && flags.each != "" {
		return fmt.Errorf("%w\nNothing was submitted", err)
	} else if receipt.Sent == 0 {
		return err
	}
	receipt.Calls = slices.DeleteFunc(receipt.Calls, events.ID.IsZero)
	if flags.each != "" {
		err = fmt.Errorf("%w\nUp to %s of the batch may yet run", err, count(len(receipt.Calls), "call"))
	}
	if flags.key != "" {
		err = fmt.Errorf("%w\nThe same command goes on from here, and submits nothing twice", err)
	}
	return errors.Join(err, inv.printReceipt(receipt, queue))
}

func (inv *invocation) printReceipt(receipt executor.Receipt, queue string) error {
	id, batch := receipt.Batch, &receipt.Batch
	if id.IsZero() {
		id, batch = receipt.Calls[0], nil
	}
	if !inv.asJSON {
		return inv.console.Out.Linef("%s", id)
	}
	return inv.console.Out.JSON(struct {
		ID    events.ID  `json:"id"`
		Batch *events.ID `json:"batch"`
		Queue string     `json:"queue"`
		Count int        `json:"count"`
		Known int        `json:"known"`
	}{id, batch, queue, len(receipt.Calls), receipt.Known})
}

// leftOpen says what to do about a call that an interrupted wait has left behind.
func leftOpen(ctx context.Context, id events.ID, err error) error {
	if err == nil || ctx.Err() == nil && !errors.Is(err, broker.ErrUnreachable) {
		return err
	}
	return fmt.Errorf("%w; %s may yet run: see 'graph call wait' and 'graph call cancel'", err, id)
}

func (inv *invocation) waitForResult(ctx context.Context, runtime *app.Runtime, target executor.Target, id events.ID, fail bool) error {
	outcome, err := runtime.Executor.Await(ctx, id, runtime.Log.NewSecrets())
	if err != nil {
		return err
	}
	if outcome.Redacted != nil {
		return notHandedOver(id)
	}
	if outcome.Reason != nil && !errors.Is(outcome.Reason, executor.ErrInvalidInput) {
		return fmt.Errorf("call %s was rejected: %w", id, outcome.Reason)
	}
	defer inv.mentionFiles(outcome)
	outcome.Tool = cmp.Or(target.Tool, &catalog.Definition{Name: target.Name})
	return inv.printOutcome(target.Name, outcome, fail)
}

func notHandedOver(id events.ID) error {
	return fmt.Errorf("call %s: %w; 'graph call show %[1]s' has the rest", id, executor.ErrNotHandedOver)
}
