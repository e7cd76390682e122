package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"graph/catalog"
	"graph/catalog/config"
	"graph/cmd/internal/build"
	"graph/events"
	"graph/executor"
	"graph/executor/worker"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/ledger"
)

const (
	maxQueueBytes = 256
	// A submitter that knows nothing of a tool gives a worker that is just starting this long to record it.
	startingWorkerWait, startingWorkerPoll = 3 * time.Second, 50 * time.Millisecond
)

// Queue checks the name of a queue. For "" it returns the default one, which belongs
// to the project's directory on this machine, so that no call runs in the wrong repository.
func (p *Project) Queue(name string) (string, error) {
	switch {
	case p.Config.Storage == config.StorageMemory:
		return "", errors.New("a log in memory belongs to one command, so no call can be queued on it; unset GRAPH_STORAGE")
	case len(name) > maxQueueBytes || !utf8.ValidString(name):
		return "", fmt.Errorf("the name of a queue must be UTF-8 text of at most %d bytes", maxQueueBytes)
	case name != "":
		return name, nil
	}
	machine, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("name the default queue: %w", err)
	}
	dir, err := filepath.EvalSymlinks(p.Env.Dir)
	if err != nil {
		return "", fmt.Errorf("name the default queue: %w", err)
	}
	return strings.ToValidUTF8(machine+":"+dir, "\uFFFD"), nil
}

// Target finds the definition by which to submit calls of a tool.
func (r *Runtime) Target(ctx context.Context, queue, name string) (executor.Target, error) {
	for start := time.Now(); ; time.Sleep(startingWorkerPoll) {
		target, err := r.Executor.Target(ctx, queue, name)
		if err != nil || target.Tool != nil || time.Since(start) > startingWorkerWait {
			return target, err
		}
	}
}

// NewWorker records the catalog and holds the runtime to it, but for the tools of MCP
// servers, which follow their servers. It returns what could not be loaded.
func (r *Runtime) NewWorker(ctx context.Context, queue string, concurrency int) (*worker.Worker, []catalog.Skipped, error) {
	origin, err := r.Origin(events.SurfaceCLI)
	if err != nil {
		return nil, nil, err
	}
	r.Pool.Host, r.Pool.Shared = nil, true
	listing := r.Catalog.List(ctx)
	if err := r.Executor.Definitions.Sync(ctx, listing); errors.Is(err, events.ErrRefused) {
		slog.Warn("this worker's definitions went unrecorded", "error", err) // a full log still has its queues worked off
	} else if err != nil {
		return nil, nil, err
	}
	r.Executor.Catalog = r.frozen(listing)
	r.PlanRunner.Catalog = r.Executor.Catalog
	return &worker.Worker{
		Executor: r.Executor, Conn: r.Host.Conn, Queue: queue, Concurrency: concurrency,
		Origin: origin, Version: build.Version(), MatchPatience: worker.MatchPatience,
	}, listing.Skipped, nil
}

func (r *Runtime) frozen(listing catalog.Listing) *catalog.Catalog {
	var sources []catalog.Source
	for rest := listing.Tools; len(rest) > 0; {
		source := rest[0].Source
		end := slices.IndexFunc(rest, func(tool *catalog.Definition) bool { return tool.Source != source })
		if end < 0 {
			end = len(rest)
		}
		if r.Servers[source] == nil {
			sources = append(sources, catalog.Static(source, rest[:end]...))
		}
		rest = rest[end:]
	}
	for _, name := range r.Servers.Names() {
		sources = append(sources, r.Servers[name])
	}
	return catalog.New(sources...)
}

// CallsOf puts the calls of each batch in place of its id, oldest first, and drops repeats.
func (r *Runtime) CallsOf(ctx context.Context, ids []events.ID) (calls []events.ID, err error) {
	seen := map[events.ID]bool{}
	add := func(id events.ID) {
		if !seen[id] {
			calls, seen[id] = append(calls, id), true
		}
	}
	for some := range slices.Chunk(ids, projections.CallsPerQuestion) {
		standings, err := r.Queries.Await(ctx, some, 0)
		if err != nil {
			return nil, err
		}
		for i, id := range some {
			if standings[i].Phase != ledger.Absent {
				add(id)
			} else if err := r.eachOfBatch(ctx, id, add); err != nil {
				return nil, err
			}
		}
	}
	return calls, nil
}

func (r *Runtime) eachOfBatch(ctx context.Context, batch events.ID, visit func(events.ID)) error {
	missing := fmt.Errorf("%w or batch: %s", projections.ErrNoSuchCall, batch)
	if batch.IsZero() { // as a filter, it would match every call
		return missing
	}
	for row, err := range r.Queries.Calls(ctx, callindex.Page{Filter: callindex.Filter{Batch: batch}, OldestFirst: true}) {
		if err != nil {
			return err
		}
		visit(row.Call.ID)
		missing = nil
	}
	return missing
}
