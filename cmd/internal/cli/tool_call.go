package cli

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/events"
	"graph/executor"
)

func toolTestCommand(inv *invocation) *cobra.Command {
	var input inputFlags
	var fail bool
	command := reporting(inv, &cobra.Command{
		Use:   "test NAME ['{json}' | @file | -]",
		Short: "Call a tool and print its result",
		Long: `Call a tool and print its result. The call is recorded, and feeds the tool's shape.

A tool's own error and invalid input are results too, and exit 0 unless --fail is given.`,
		Example: `  graph tool test user__recent_commits --input count=3
  graph tool test builtin__jq '{"data": [3, 1, 2], "query": "sort"}'
  graph tool test builtin__jq @input.json --json --fail`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: inv.completeToolName,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, args []string) error {
			call, err := inv.newCall(ctx, runtime, args[0], input.with(args[1:]))
			if err != nil {
				return err
			}
			outcome, err := runtime.Executor.Invoke(ctx, call)
			if errors.Is(err, executor.ErrNotStarted) {
				return err
			}
			if err == nil {
				defer inv.mentionFiles(outcome)
				defer inv.watchBreaks(ctx, runtime, outcome)()
			}
			return errors.Join(err, inv.printOutcome(call.Tool, outcome, fail && err == nil))
		}),
	})
	input.register(inv, command)
	command.Flags().BoolVar(&fail, "fail", false, "exit 1 if the tool fails or the input is invalid")
	return command
}

// newCall is a call from the command line.
func (inv *invocation) newCall(ctx context.Context, runtime *app.Runtime, tool string, input inputFlags) (executor.Call, error) {
	var schema jsontext.Value
	if len(input.pairs) > 0 {
		// If the lookup fails, so does the executor's, which records that.
		if definition, err := runtime.Catalog.Lookup(ctx, tool); err == nil {
			schema = definition.InputSchema
		}
	}
	value, err := input.read(ctx, inv.console.In, schema)
	if err != nil {
		return executor.Call{}, err
	}
	scope, err := inv.scope(runtime)
	return executor.Call{Tool: tool, Input: value, Scope: scope}, err
}

func (inv *invocation) scope(runtime *app.Runtime) (executor.Scope, error) {
	origin, err := runtime.Origin(events.SurfaceCLI)
	return executor.Scope{Origin: origin, Person: inv.person()}, err
}

// printOutcome is the output of `tool test`.
func (inv *invocation) printOutcome(tool string, outcome executor.Outcome, fail bool) error {
	if outcome.Tool == nil {
		return outcome.Reason
	}
	isError := outcome.Status != events.StatusOK
	var printed any = outcome.Value
	if inv.asJSON {
		printed = struct {
			IsError bool           `json:"isError"`
			Result  jsontext.Value `json:"result"`
			Tool    string         `json:"tool"`
		}{isError, outcome.Value, tool}
	}
	if err := inv.console.Out.JSON(printed); err != nil {
		return err
	}
	switch {
	case outcome.Status == events.StatusCancelled, isError && fail:
		return errors.New("call " + outcome.ID.String() + " of " + tool + " ended as " + string(outcome.Status))
	case isError && !inv.asJSON:
		inv.console.Hintf("Call %s ended as %s.", outcome.ID, outcome.Status)
	}
	return nil
}
