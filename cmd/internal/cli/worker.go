package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"graph/cmd/internal/app"
	"graph/cmd/internal/ui"
	"graph/events/broker"
	"graph/executor"
	"graph/executor/worker"
)

const defaultConcurrency, maxConcurrency = 8, 1000

func workerCommand(inv *invocation) *cobra.Command {
	return noun("worker", "Run queued calls, and see who does", workerRunCommand(inv), workerListCommand(inv))
}

// queueFlag is --queue. Without it, the name is "".
type queueFlag string

func (q *queueFlag) register(command *cobra.Command, usage string) {
	command.Flags().VarP(q, "queue", "q", usage)
}

func (q *queueFlag) String() string { return string(*q) }
func (*queueFlag) Type() string     { return "name" }

// Set keeps an unset shell variable from picking the default queue.
func (q *queueFlag) Set(name string) error {
	if *q = queueFlag(name); name == "" {
		return errors.New("the name of a queue can't be empty")
	}
	return nil
}

// onQueue names the queue before a host is started for it.
func (inv *invocation) onQueue(ctx context.Context, flag queueFlag) (*app.Runtime, string, error) {
	project, err := inv.project()
	if err != nil {
		return nil, "", err
	}
	queue, err := project.Queue(string(flag))
	if err != nil {
		return nil, "", err
	}
	runtime, err := inv.runtime(ctx)
	return runtime, queue, err
}

// planQueue is "" for a run that makes its calls itself.
func (inv *invocation) planQueue(ctx context.Context, runtime *app.Runtime, flag queueFlag) (string, error) {
	if flag == "" {
		return "", nil
	}
	queue, err := runtime.Queue(string(flag))
	if err == nil {
		inv.mentionNoWorker(ctx, runtime, flag, queue)
	}
	return queue, err
}

// mentionNoWorker says so if nobody would take a call from the queue now.
func (inv *invocation) mentionNoWorker(ctx context.Context, runtime *app.Runtime, flag queueFlag, queue string) {
	if served, err := worker.Serves(ctx, runtime.Host.Conn, queue); served || err != nil {
		return
	}
	remedy := "'graph worker run' in this directory"
	if flag != "" {
		remedy = "'graph worker run' with the same --queue"
	}
	inv.console.Warn(fmt.Sprintf("the queue %q has no worker; its calls wait until you start one, with %s", queue, remedy))
}

func workerRunCommand(inv *invocation) *cobra.Command {
	var queue queueFlag
	var dir string
	var concurrency int
	command := &cobra.Command{
		Use:   "run",
		Short: "Run the calls of a queue with this project's tools",
		Long: `Run the calls of a queue with this project's tools, as they are defined when it starts.

The default queue belongs to this directory on this machine; name a queue to share it.
Ctrl-C or SIGTERM lets the running calls finish and takes no more. A second one ends it at once.`,
		Example: `  graph worker run
  graph worker run --queue reports --concurrency 32 --dir /srv/reports`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if concurrency < 1 || concurrency > maxConcurrency {
				return usageErrorf("--concurrency takes a number from 1 to %d", maxConcurrency)
			}
			if dir != "" {
				if inv.loaded, err = inv.servedProject(dir); err != nil {
					return err
				}
			}
			return inv.work(command.Context(), queue, concurrency)
		},
	}
	queue.register(command, "the queue to take calls from")
	command.Flags().IntVarP(&concurrency, "concurrency", "c", defaultConcurrency, "how many calls to run at once")
	command.Flags().StringVar(&dir, "dir", "", "the project's directory, at `PATH`; by default the current one")
	return command
}

func (inv *invocation) work(ctx context.Context, flag queueFlag, concurrency int) error {
	// Otherwise a reader of its messages that goes away would end it in the middle of calls.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx = broker.WithProgress(ctx, func(broker.Progress) {})
	runtime, queue, err := inv.onQueue(ctx, flag)
	if err != nil {
		return err
	}
	w, skipped, err := runtime.NewWorker(ctx, queue, concurrency)
	if err != nil {
		return err
	}
	for _, s := range skipped {
		inv.console.Warn(s.Error)
	}
	w.Ready = func() {
		inv.console.Notef("Worker %s takes calls from the queue %q, %d at a time.", runtime.Executor.Presence.ID(), queue, concurrency)
	}
	w.Draining = func(running int) {
		inv.console.Notef("Taking no more calls; %s to finish.", count(running, "call"))
	}
	w.Finished = func(tool string, outcome executor.Outcome) {
		inv.console.Hintf("%s  %-9s  %s  %dms", outcome.ID, outcome.Status, tool, outcome.Duration.Milliseconds())
	}
	return w.Run(ctx)
}

func workerListCommand(inv *invocation) *cobra.Command {
	return reporting(inv, &cobra.Command{
		Use:   "list",
		Short: "List the live workers, and what waits for them",
		Args:  cobra.NoArgs,
		RunE: inv.withRuntime(func(ctx context.Context, runtime *app.Runtime, _ []string) error {
			backlog, err := runtime.Queries.Backlog(ctx)
			if err != nil {
				return err
			}
			workers, err := worker.List(ctx, runtime.Host.Conn)
			if err != nil {
				return err
			}
			queues := app.ListQueues(workers, backlog)
			if !inv.asJSON {
				return inv.printWorkers(workers, queues, backlog)
			}
			return inv.console.Out.JSON(struct {
				Workers []worker.Info     `json:"workers"`
				Count   int               `json:"count"`
				Queues  []app.ListedQueue `json:"queues"`
			}{workers, len(workers), queues})
		}),
	})
}

func (inv *invocation) printWorkers(workers []worker.Info, queues []app.ListedQueue, backlog map[string]int) error {
	out := inv.console.Out
	table := out.Table("ID", "MACHINE", "PID", "STATE", "RUNNING", "FINISHED", "QUEUED", "QUEUE")
	for _, w := range workers {
		state := ui.Cell{Text: "ready", Style: ui.Green}
		if w.Draining {
			state = ui.Cell{Text: "draining", Style: ui.Yellow}
		}
		table.Row(ui.Cell{Text: w.ID, Style: ui.Faint}, ui.Text(w.Machine), ui.Text(strconv.Itoa(w.PID)), state,
			ui.Text(fmt.Sprintf("%d/%d", w.Running, w.Concurrency)), ui.Text(strconv.Itoa(w.Finished)),
			ui.Text(strconv.Itoa(backlog[w.Queue])), ui.Cell{Text: w.Queue, Style: ui.Cyan})
	}
	if len(workers) == 0 {
		inv.console.Hintf("No workers. Start one with: graph worker run")
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, queue := range queues {
		if queue.Workers == 0 {
			inv.console.Warn(fmt.Sprintf("the queue %q has %s and no worker", queue.Name, count(queue.Queued, "call")))
		}
	}
	return nil
}
