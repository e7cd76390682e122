package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	noOpCalls, noOpConcurrency       = 10_000, 64
	sleeperCalls, sleeperConcurrency = 320, 4
	// A batch takes seconds, so its median is of fewer samples than --rounds.
	batchRounds = 3

	sleeperTool = `
name: sleeper
description: Sleeps for 50 ms.
kind: exec
command: sleep
args: ["0.05"]
output: text
`
	clockInput = `{"data": null, "query": "now"}`
)

func workersScenario() scenario {
	return scenario{name: "workers", short: "Queued calls: their rate, how workers add up, and the time to start one", measure: measureWorkers}
}

func measureWorkers(ctx context.Context, l *lab) (rows []row, err error) {
	for _, measure := range []func(context.Context, *lab, *crew) (row, error){measureQueuedStart, measureScaling, measureQueuedRate} {
		var workers crew
		next, err := measure(ctx, l, &workers)
		if err := errors.Join(err, workers.stop()); err != nil {
			return nil, err
		}
		rows = append(rows, next)
	}
	return rows, nil
}

// A crew is the means to stop each worker that was started.
type crew []func() error

// hire returns once the workers take calls.
func (c *crew) hire(ctx context.Context, l *lab, workers int, queue string, concurrency int) error {
	for range workers {
		cmd := l.command(ctx, "worker", "run", "--queue", queue, "--concurrency", strconv.Itoa(concurrency))
		stderr, err := cmd.StderrPipe()
		if err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		*c = append(*c, func() error {
			_ = cmd.Process.Signal(syscall.SIGTERM) // Wait says if it had failed
			_, _ = io.Copy(io.Discard, stderr)
			return cmd.Wait()
		})
		if said, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.HasPrefix(said, "Worker ") {
			return fmt.Errorf("a worker did not start: %s", said)
		}
	}
	return nil
}

func (c *crew) stop() (err error) {
	for _, stop := range *c {
		err = errors.Join(err, stop())
	}
	return err
}

// batchRates times, in turns, commands that each deal with so many calls.
func (l *lab) batchRates(calls int, commands ...func() error) (rates []float64, err error) {
	short := *l
	short.rounds = min(l.rounds, batchRounds)
	var trials []trial
	for _, command := range commands {
		trials = append(trials, trial{run: command})
	}
	took, err := short.medians(trials...)
	for _, duration := range took {
		rates = append(rates, float64(calls)/duration.Seconds())
	}
	return rates, err
}

// submitEach fails, if it waits, unless every call is ok.
func (l *lab) submitEach(ctx context.Context, tool, queue string, flags ...string) func() error {
	return func() error {
		return l.graph(ctx, append([]string{"call", "submit", tool, "--each", "batch.jsonl", "--queue", queue}, flags...)...)
	}
}

func measureQueuedRate(ctx context.Context, l *lab, workers *crew) (row, error) {
	err := errors.Join(l.write("batch.jsonl", strings.Repeat(`{"shape":{"ok":true}}`+"\n", noOpCalls)), workers.hire(ctx, l, 1, "no-op", noOpConcurrency))
	if err != nil {
		return row{}, err
	}
	rates, err := l.batchRates(noOpCalls, l.submitEach(ctx, "builtin__reshape", "no-op", "--wait"), l.submitEach(ctx, "builtin__reshape", "unserved"))
	if err != nil {
		return row{}, err
	}
	return row{
		what:  fmt.Sprintf("%d queued no-op calls, from submit to the last result, %d at a time", noOpCalls, noOpConcurrency),
		value: rates[0], unit: "calls/s", baseline: rates[1], baselineName: "only submitting them", target: atLeast(2000, "calls/s"),
	}, nil
}

func measureScaling(ctx context.Context, l *lab, workers *crew) (row, error) {
	const crewSize, leastRatio = 4, 3.6
	err := errors.Join(l.write(".graph/tools/sleeper.yaml", sleeperTool), l.write("batch.jsonl", strings.Repeat("{}\n", sleeperCalls)),
		workers.hire(ctx, l, crewSize, "four", sleeperConcurrency), workers.hire(ctx, l, 1, "one", sleeperConcurrency))
	if err != nil {
		return row{}, err
	}
	rates, err := l.batchRates(sleeperCalls, l.submitEach(ctx, "user__sleeper", "four", "--wait"), l.submitEach(ctx, "user__sleeper", "one", "--wait"))
	if err != nil {
		return row{}, err
	}
	return row{
		what:  fmt.Sprintf("%d workers on a tool that sleeps 50 ms, each %d at a time", crewSize, sleeperConcurrency),
		value: rates[0], unit: "calls/s", baseline: rates[1], baselineName: "one worker",
		target: target{fmt.Sprintf("≥ %g×", leastRatio), func(r row) bool { return r.ratio() >= leastRatio }},
	}, nil
}

func measureQueuedStart(ctx context.Context, l *lab, workers *crew) (row, error) {
	if err := workers.hire(ctx, l, 1, "idle", 1); err != nil {
		return row{}, err
	}
	var queued, direct []time.Duration
	for range l.rounds {
		onWorker, workerErr := timeToStart(ctx, l, "call", "submit", "builtin__jq", clockInput, "--queue", "idle", "--wait", "--fail")
		here, hereErr := timeToStart(ctx, l, "tool", "test", "builtin__jq", clockInput, "--fail")
		if err := errors.Join(workerErr, hereErr); err != nil {
			return row{}, err
		}
		queued, direct = append(queued, onWorker), append(direct, here)
	}
	slices.Sort(queued)
	slices.Sort(direct)
	return row{
		what: "From a request, before it is written, to its tool running on an idle worker", value: milliseconds(queued[l.rounds/2]), unit: "ms",
		baseline: milliseconds(direct[l.rounds/2]), baselineName: "in the caller's process", target: under(10, "ms"),
	}, nil
}

// timeToStart runs a command whose tool reads the clock.
func timeToStart(ctx context.Context, l *lab, args ...string) (time.Duration, error) {
	ran, err := graphJSON[struct{ Result float64 }](ctx, l, args...)
	if err != nil {
		return 0, err
	}
	listed, err := graphJSON[struct {
		Calls [1]struct {
			RequestedAt time.Time `json:"requested_at"`
		}
	}](ctx, l, "call", "list", "--limit", "1")
	return time.UnixMicro(int64(ran.Result * 1e6)).Sub(listed.Calls[0].RequestedAt), err
}
