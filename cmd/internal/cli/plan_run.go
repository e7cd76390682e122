package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"graph/catalog/plan"
	"graph/cmd/internal/app"
	"graph/events"
	"graph/executor"
	"graph/executor/planrun"
	"graph/projections/usage"
	"graph/shapes/jsondiff"
	"graph/shapes/jsonvalue"
)

const exitPlanInput = 3

func planRunCommand(inv *invocation) *cobra.Command {
	var input inputFlags
	var queue queueFlag
	command := reporting(inv, &cobra.Command{
		Use:   "run NAME ['{json}' | @file | -]",
		Short: "Run a plan and print its output",
		Long: `Run a plan and print its output. The run is a call, and so is each of its tool steps.

It exits 3 if the input is missing or invalid, and 4 if an exit step ends it with an error.`,
		Example:           "  graph plan run latest_changes --input count=2\n  graph plan run no_fixups --json",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: inv.completePlanName,
		RunE: inv.annotating(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			call, err := inv.newPlanCall(ctx, runtime, args[0], input.with(args[1:]))
			if err != nil {
				return err
			}
			if call.Scope.Queue, err = inv.planQueue(ctx, runtime, queue); err != nil {
				return err
			}
			printRun := inv.watchRun(ctx, runtime, &call)
			return printRun(planrun.Start(ctx, runtime.Executor, call))
		}),
	})
	input.registerForPlan(inv, command)
	queue.register(command, "hand the run's tool calls to the workers of this queue")
	return command
}

func (f *inputFlags) registerForPlan(inv *invocation, command *cobra.Command) {
	command.Flags().StringArrayVarP(&f.pairs, "input", "i", nil, "set one input, as `key=value`; the plan's schema decides its type")
	_ = command.RegisterFlagCompletionFunc("input", inv.completePlanInputKey) // fails only for a flag that isn't there
}

func (inv *invocation) newPlanCall(ctx context.Context, runtime *app.Runtime, name string, input inputFlags) (executor.Call, error) {
	f, err := runtime.FindPlan(name)
	if err != nil {
		return executor.Call{}, err
	}
	if err := f.Err(); err != nil {
		return executor.Call{}, err
	}
	value, err := input.read(ctx, inv.console.In, f.Plan.InputSchema)
	if _, isUsage := errors.AsType[exitError](err); err != nil && !isUsage {
		err = exitError{code: exitPlanInput, cause: err}
	}
	if err != nil {
		return executor.Call{}, err
	}
	scope, err := inv.scope(runtime)
	return executor.Call{Tool: f.Plan.Tool(), Input: value, Scope: scope}, err
}

// annotating is withRuntime, and also reports a failure as GitHub Actions reads it.
func (inv *invocation) annotating(run func(context.Context, *app.Runtime, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		err := inv.withRuntime(run)(command, args)
		if err != nil && inv.getenv("GRAPH_EVENTS") == "github" {
			escape := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
			_ = inv.console.Out.Linef("::error::%s", escape.Replace(err.Error())) // err is the one to report
		}
		return err
	}
}

// A runEnvelope is the JSON of `plan run` and `plan resume`.
type runEnvelope struct {
	Plan string    `json:"plan"`
	Run  events.ID `json:"run"`
	planrun.Report
	Usage usage.Total `json:"usage"`
	// The members of a failure stand beside the others.
	*planrun.Failure
}

// A runPrinter prints how a run has ended.
type runPrinter func(outcome executor.Outcome, report planrun.Report, unrecorded error) error

// watchRun has a solver's answer shown as it comes.
func (inv *invocation) watchRun(ctx context.Context, runtime *app.Runtime, call *executor.Call) runPrinter {
	narrator := inv.narrate(&call.Scope)
	return func(outcome executor.Outcome, report planrun.Report, unrecorded error) error {
		return inv.printRun(context.WithoutCancel(ctx), runtime, narrator, outcome, report, unrecorded)
	}
}

func (inv *invocation) printRun(ctx context.Context, runtime *app.Runtime, narrator *narrator, outcome executor.Outcome, report planrun.Report, unrecorded error) error {
	inv.console.ClearProgress()
	switch {
	case errors.Is(unrecorded, executor.ErrNotStarted):
		return unrecorded
	case errors.Is(outcome.Reason, executor.ErrInvalidInput):
		return inv.printInvalidInput(outcome)
	case outcome.Reason != nil:
		return outcome.Reason
	case outcome.Status != events.StatusOK && report.Exit == nil && report.Failure == nil:
		report.Failure = &planrun.Failure{}
		_ = jsonvalue.Unmarshal(outcome.Value, report.Failure) // the executor's own {error}
	}
	var err error
	switch out := inv.console.Out; {
	case inv.asJSON:
		name := strings.TrimPrefix(outcome.Tool.Name, plan.Prefix)
		total, unread := runtime.Queries.Usage(ctx, outcome.ID)
		err = errors.Join(unread, out.JSON(runEnvelope{Plan: name, Run: outcome.ID, Report: report, Usage: total, Failure: report.Failure}))
	case report.Output != nil && report.Failure == nil:
		err = out.JSON(report.Output)
	case report.Answer != nil:
		err = narrator.answer(*report.Answer)
	}
	if err := errors.Join(err, unrecorded); err != nil {
		return err
	}
	inv.mentionUsage(ctx, runtime, outcome.ID)
	return inv.concludeRun(outcome.ID, report)
}

func (inv *invocation) concludeRun(run events.ID, report planrun.Report) error {
	switch exit := report.Exit; {
	case report.Failure != nil && report.StepsExecuted == 0:
		return errors.New(report.Failure.Error)
	case report.Failure != nil:
		return fmt.Errorf("%s\nTo go on from there: graph plan resume %s", report.Failure.Error, run)
	case exit != nil && exit.Status == "error":
		return exitError{code: exitCheck, cause: exit}
	case exit != nil && exit.Message != "" && inv.getenv("GRAPH_EVENTS") != "jsonl":
		inv.console.Notef("%s", exit.Message)
	}
	summary := count(report.StepsExecuted, "step")
	if report.Reused > 0 {
		summary += ", with " + count(report.Reused, "call") + " answered from the log"
	}
	inv.console.Hintf("Run %s: %s.", run, summary)
	return nil
}

func (inv *invocation) printInvalidInput(outcome executor.Outcome) error {
	var rejection struct {
		Problems []string `json:"problems"`
	}
	_ = jsonvalue.Unmarshal(outcome.Value, &rejection) // the executor wrote it
	if inv.asJSON {
		if err := inv.console.Out.JSON(outcome.Value); err != nil {
			return err
		}
	}
	schema, err := jsonvalue.Pretty(outcome.Tool.InputSchema)
	if err != nil {
		return err
	}
	return exitError{code: exitPlanInput, cause: fmt.Errorf("invalid input for %s: %s\nIts input schema:\n%s",
		outcome.Tool.Name, strings.Join(rejection.Problems, "; "), schema)}
}

func planResumeCommand(inv *invocation) *cobra.Command {
	var input inputFlags
	var queue queueFlag
	var yes, skip bool
	command := reporting(inv, &cobra.Command{
		Use:   "resume RUN ['{json}' | @file | -]",
		Short: "Go on from where a run failed or was interrupted",
		Long: `Start a new run that takes each finished call and answered question from the log, and does the rest.

It asks before repeating a writing call that may have had its effect, or a call whose redacted result is needed.
Input given here replaces the run's own, key by key, which is how a secret input is supplied again.`,
		Example: "  graph plan resume 01K5ZD3V8Q2J7M9XW4T6B1N0RC\n  graph plan resume 01K5ZD3V8Q2J7M9XW4T6B1N0RC --skip @secrets.json",
		Args:    cobra.RangeArgs(1, 2),
		RunE: inv.annotating(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			id, err := app.ParseCallID(args[0])
			if err != nil {
				return err
			}
			from, err := runtime.PlanRunner.FindResumable(ctx, id)
			if err != nil {
				return err
			}
			if project := from.Request.Request.Project; project != runtime.Config.ProjectID {
				return fmt.Errorf("run %s belongs to the project %s; resume it there", id, project)
			}
			call, err := inv.newPlanCall(ctx, runtime, from.Tool(), input.with(args[1:]))
			if err != nil {
				return err
			}
			if call.Scope.Queue, err = inv.planQueue(ctx, runtime, cmp.Or(queue, queueFlag(from.Request.Request.Delegates))); err != nil {
				return err
			}
			var given planrun.Consent
			if yes {
				given = planrun.Repeat
			} else if skip {
				given = planrun.Skip
			}
			printRun := inv.watchRun(ctx, runtime, &call)
			return printRun(planrun.Resume(ctx, runtime.Executor, from, call, given))
		}),
	})
	input.registerForPlan(inv, command)
	queue.register(command, "hand the tool calls to the workers of this queue; by default the run's own")
	command.Flags().BoolVarP(&yes, "yes", "y", false, "repeat such calls without asking")
	command.Flags().BoolVar(&skip, "skip", false, "count each call that may have had its effect as done, with null as its result")
	command.MarkFlagsMutuallyExclusive("yes", "skip")
	return command
}

func planReplayCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:     "replay RUN",
		Short:   "Test today's plan file against what a run recorded",
		Long:    "Run today's plan file on a run's recorded results. No tool or model is called, and nothing is recorded.\nIt names the first step that differs, and then exits 4.",
		Example: "  graph plan replay 01K5ZD3V8Q2J7M9XW4T6B1N0RC",
		Args:    cobra.ExactArgs(1),
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			id, err := app.ParseCallID(args[0])
			if err != nil {
				return err
			}
			run, err := runtime.PlanRunner.Find(ctx, id)
			if err != nil {
				return err
			}
			comparison, err := runtime.PlanRunner.Replay(ctx, run)
			if err != nil {
				return err
			}
			if err := inv.printComparison(run, comparison); err != nil || comparison.Difference == nil {
				return err
			}
			d := comparison.Difference
			return exitError{code: exitCheck, cause: fmt.Errorf("the replay first differs at step %s: %s", d.Step, d.Message)}
		}),
	})
}

func (inv *invocation) printComparison(run *planrun.Run, c planrun.Comparison) error {
	out, name := inv.console.Out, strings.TrimPrefix(run.Tool(), plan.Prefix)
	switch d := c.Difference; {
	case inv.asJSON:
		return out.JSON(struct {
			Plan string    `json:"plan"`
			Run  events.ID `json:"run"`
			Same bool      `json:"same"`
			planrun.Comparison
		}{name, run.Request.ID, d == nil, c})
	case c.InterruptedAt != "":
		return out.Linef("%s: the same as the run, up to where that was interrupted, at step %s", name, c.InterruptedAt)
	case d == nil:
		return out.Linef("%s: the same outcome, in %s", name, count(c.StepsExecuted, "step"))
	case d.Recorded != nil && d.Replayed != nil:
		return out.Diff(jsondiff.Compare(d.Recorded, d.Replayed))
	}
	return nil
}
