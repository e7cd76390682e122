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

	"graph/cmd/internal/host"
	"graph/events"
)

const (
	noOpCalls, noOpConcurrency       = 10_000, 64
	sleeperCalls, sleeperConcurrency = 120, 2 // for each worker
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
	noOpInput = `{"shape":{"ok":true}}`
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
func (l *lab) submitEach(ctx context.Context, tool, file, queue string, flags ...string) func() error {
	return func() error {
		return l.graph(ctx, append([]string{"call", "submit", tool, "--each", file, "--queue", queue}, flags...)...)
	}
}

func measureQueuedRate(ctx context.Context, l *lab, workers *crew) (row, error) {
	err := errors.Join(l.write("no-op.jsonl", strings.Repeat(noOpInput+"\n", noOpCalls)), workers.hire(ctx, l, 1, "no-op", noOpConcurrency))
	if err != nil {
		return row{}, err
	}
	rates, err := l.batchRates(noOpCalls,
		l.submitEach(ctx, "builtin__reshape", "no-op.jsonl", "no-op", "--wait"), l.submitEach(ctx, "builtin__reshape", "no-op.jsonl", "unserved"))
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
	err := errors.Join(l.write(".graph/tools/sleeper.yaml", sleeperTool),
		l.write("one.jsonl", strings.Repeat("{}\n", sleeperCalls)), l.write("four.jsonl", strings.Repeat("{}\n", crewSize*sleeperCalls)),
		workers.hire(ctx, l, crewSize, "four", sleeperConcurrency), workers.hire(ctx, l, 1, "one", sleeperConcurrency))
	if err != nil {
		return row{}, err
	}
	rates, err := l.batchRates(sleeperCalls,
		l.submitEach(ctx, "user__sleeper", "four.jsonl", "four", "--wait"), l.submitEach(ctx, "user__sleeper", "one.jsonl", "one", "--wait"))
	if err != nil {
		return row{}, err
	}
	return row{
		what:  fmt.Sprintf("%d workers on a tool that sleeps 50 ms, each %d at a time", crewSize, sleeperConcurrency),
		value: crewSize * rates[0], unit: "calls/s", baseline: rates[1], baselineName: "one worker",
		target: target{fmt.Sprintf("≥ %g×", leastRatio), func(r row) bool { return r.ratio() >= leastRatio }},
	}, nil
}

func measureQueuedStart(ctx context.Context, l *lab, workers *crew) (row, error) {
	err := workers.hire(ctx, l, 1, "idle", 1)
	for i := 0; i < l.rounds && err == nil; i++ {
		err = errors.Join(l.graph(ctx, "call", "submit", "builtin__reshape", noOpInput, "--queue", "idle", "--wait", "--fail"),
			l.graph(ctx, "tool", "test", "builtin__reshape", noOpInput, "--fail"))
	}
	if err != nil {
		return row{}, err
	}
	waits, err := timesToStart(ctx, l)
	if err != nil {
		return row{}, err
	}
	median := func(queue string) float64 {
		return milliseconds(slices.Sorted(slices.Values(waits[queue]))[l.rounds/2])
	}
	return row{
		what: "From a request, before it is written, to the start of its tool on an idle worker", value: median("idle"), unit: "ms",
		baseline: median(""), baselineName: "in the caller's process", target: under(10, "ms"),
	}, nil
}

// timesToStart reads from the log how long the calls of each queue waited. One machine's clock wrote all the times.
func timesToStart(ctx context.Context, l *lab) (map[string][]time.Duration, error) {
	client, err := host.ConnectIfUp(host.Dir(l.dataDir()))
	if client == nil {
		return nil, errors.Join(errors.New("the host is gone"), err)
	}
	defer client.Close()
	log := events.Open(client.Conn, events.Options{})
	extent, err := log.Extent(ctx)
	if err != nil {
		return nil, err
	}
	requests, waits := map[events.ID]events.Event{}, map[string][]time.Duration{}
	return waits, log.Read(ctx, events.Position{}, extent.LastMessage, func(message *events.Message) error {
		for _, record := range message.Records {
			if requests[record.ID] = record.Event; record.Kind == events.CallEnded {
				request, started := requests[record.Ending.Call], record.At.Add(-time.Duration(record.Ending.DurationUS)*time.Microsecond)
				waits[request.Request.Queue] = append(waits[request.Request.Queue], started.Sub(request.At))
			}
		}
		return nil
	})
}
