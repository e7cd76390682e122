package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"graph/cmd/internal/graphtest"
	"graph/shapes/jsonvalue"
)

// A round is one data directory, and all that is done to it.
type round struct {
	*graphtest.World
	t      *testing.T
	random *rand.Rand
	totals *tally
	// long allows freezes that outlast graph's patience.
	long bool
	// cut is set once the log has been cut, or is not to be.
	cut bool

	conditions map[role]conditions
	// progress gets a word when a caller has exited.
	progress                chan struct{}
	callers, workers, thaws sync.WaitGroup
	stopWorkers             context.CancelFunc

	mu   sync.Mutex
	seen observation
	// story is each fault with its time, for when the round fails.
	story []string
}

func newRound(t *testing.T, number uint64, totals *tally) *round {
	r := &round{
		World: graphtest.New(t).WithDataDir("data"), t: t, random: rand.New(rand.NewPCG(*seed, number)), totals: totals,
		conditions: map[role]conditions{}, progress: make(chan struct{}, 1),
	}
	for _, role := range []role{hostRole, callerRole, workerRole, serverRole} {
		r.Must(os.MkdirAll(r.folder(role), 0o755))
	}
	r.defineTools()
	t.Cleanup(func() {
		r.thaws.Wait()
		if t.Failed() {
			t.Logf("faults:\n%s\nhost.log:\n%s", strings.Join(r.story, "\n"), r.Read(filepath.Join(r.DataDir, "host.log")))
		}
	})
	return r
}

func (r *round) folder(of role) string { return filepath.Join(r.Root, controlDir, string(of)) }

func (r *round) as(role role) *graphtest.World { return r.WithEnv(roleVariable + "=" + r.folder(role)) }

func (r *round) note(change func(*observation)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.seen)
}

// storm deals so many faults under load. A fault that finds nobody to strike doesn't count.
func (r *round) storm(faults int) {
	r.startWorkers(2)
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	r.startCallers(ctx)
	var hand []fault
	for dealt := 0; dealt < faults; {
		if len(hand) == 0 {
			hand = deck()
			r.random.Shuffle(len(hand), func(i, j int) { hand[i], hand[j] = hand[j], hand[i] })
		}
		r.pause()
		next, began := hand[0], time.Now()
		if hand = hand[1:]; next.strike(r) {
			dealt++
			r.totals.add("faults")
			r.totals.add("faults: %s", next.name)
			r.story = append(r.story, began.Format("15:04:05.000 ")+next.name)
		}
	}
}

// pause lets calls get somewhere between two faults, however slow the machine.
func (r *round) pause() {
	select {
	case <-r.progress:
	case <-time.After(400 * time.Millisecond):
	}
	time.Sleep(r.upTo(60 * time.Millisecond))
}

func (r *round) upTo(most time.Duration) time.Duration {
	return time.Duration(r.random.Int64N(int64(most)))
}

// live returns the running processes of a role.
func (r *round) live(of role) (processes []*os.Process) {
	for _, path := range r.Files(r.folder(of)) {
		pid, _ := strconv.Atoi(filepath.Base(path))
		process, err := os.FindProcess(pid)
		place := flock.New(path)
		if free, lockErr := place.TryRLock(); err == nil && lockErr == nil && !free {
			processes = append(processes, process)
		} else if !graphtest.Alive(pid) {
			_ = os.Remove(path) // only to keep the folder short
		}
		place.Close()
	}
	return processes
}

func (r *round) signalAll(of role, signal syscall.Signal) {
	for _, process := range r.live(of) {
		_ = process.Signal(signal) // it may just have gone
	}
}

// impose changes the conditions of a role's processes, present and future.
func (r *round) impose(on role, change func(*conditions)) {
	c := r.conditions[on]
	change(&c)
	r.conditions[on] = c
	r.Write(r.folder(on)+".new", string(jsonvalue.MustMarshal(c)))
	r.Must(os.Rename(r.folder(on)+".new", r.folder(on)+".json"))
	r.signalAll(on, reread)
}

// startWorkers keeps so many running, as a service manager would.
func (r *round) startWorkers(workers int) {
	ctx, stop := context.WithCancel(r.t.Context())
	r.stopWorkers = stop
	r.t.Cleanup(r.workers.Wait)
	for range workers {
		r.workers.Go(func() {
			for ctx.Err() == nil {
				r.runWorker(ctx)
			}
		})
	}
}

func (r *round) runWorker(ctx context.Context) {
	worker := r.as(workerRole).Command("graph", "worker", "run", "--concurrency", "2")
	var said strings.Builder
	worker.Stderr = &said
	if err := worker.Start(); err != nil {
		r.t.Error(err)
		r.stopWorkers()
		return
	}
	defer context.AfterFunc(ctx, func() { _ = worker.Process.Signal(syscall.SIGTERM) })()
	_ = worker.Wait() // it is killed as often as not
	r.heard("worker", graphtest.Result{Stderr: said.String(), Code: worker.ProcessState.ExitCode()})
}

// heard takes note of how a process failed.
func (r *round) heard(who string, result graphtest.Result) {
	if crashed(result.Stderr) {
		r.note(func(o *observation) { o.crashes = append(o.crashes, fmt.Sprintf("%s: %s", who, result.Stderr)) })
	}
	if _, message, failed := strings.Cut(result.Stderr, "Error: "); failed {
		words := strings.Fields(strings.ReplaceAll(message, r.DataDir, "DATA"))
		for i, word := range words {
			if strings.ContainsAny(word, "0123456789") {
				words[i] = "…"
			}
		}
		r.totals.add("said by a %s: %.200s", who, strings.Join(words, " "))
	}
}

func crashed(diagnostics string) bool {
	return strings.Contains(diagnostics, "panic: ") || strings.Contains(diagnostics, "fatal error: ")
}
