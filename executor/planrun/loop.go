package planrun

import (
	"context"
	"errors"
	"strconv"
	"sync"

	"graph/catalog/plan"
	"graph/catalog/template"
	"graph/events"
	"graph/executor"
)

// maxConcurrency bounds the goroutines, and so the processes, of one loop.
const maxConcurrency = 1024

// each starts the items in order. After a failure the running ones finish,
// no others start, and the error is that of the lowest index.
func (a *active) each(ctx context.Context, total, concurrency int, do func(i int, pos position) error) error {
	a.finished.Items = &total
	if a.call.ID.IsZero() {
		concurrency = 1 // so that a replay always meets the same difference first
	}
	var mu sync.Mutex
	var next, done, failedAt int
	var failure error
	work := func() {
		mu.Lock()
		defer mu.Unlock()
		for failure == nil && next < total {
			i, pos := next, a.below(strconv.Itoa(next))
			next, pos.item = next+1, &i
			mu.Unlock()
			var err error = halt{context.Cause(ctx)}
			if ctx.Err() == nil {
				err = do(i, pos)
			}
			mu.Lock()
			if err != nil && (failure == nil || i < failedAt) {
				failure, failedAt = blame(err, pos, a.finished.Control), i
			}
			done++
			a.tell(executor.StepReport{Status: events.StatusRunning, Done: done, Total: total})
		}
	}
	var workers sync.WaitGroup
	for range min(concurrency, total, maxConcurrency) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	return failure
}

func (a *active) filter(ctx context.Context, c *plan.Filter) (value, error) {
	r := a.read(a.scope)
	items, concurrency := setting(r, c.Over), setting(r, c.Concurrency)
	if err := a.real(r); err != nil {
		return nil, err
	}
	keep := make([]bool, len(items))
	err := a.each(ctx, len(items), concurrency, func(i int, pos position) error {
		verdict, err := a.gate(ctx, c.Gate, a.scope.withItem(items[i], i), pos.key)
		keep[i] = verdict.Verdict
		return err
	})
	kept, dropped := []any{}, []any{}
	for i, item := range items {
		if keep[i] {
			kept = append(kept, item)
		} else {
			dropped = append(dropped, item)
		}
	}
	return known(map[string]any{"count": number(len(kept)), "items": kept, "dropped": dropped, "dropped_count": number(len(dropped))}), err
}

func (a *active) mapItems(ctx context.Context, c *plan.Map) (value, error) {
	r := a.read(a.scope)
	items, concurrency, skip := setting(r, c.Over), setting(r, c.Concurrency), setting(r, c.OnError) == "skip"
	if err := a.real(r); err != nil {
		return nil, err
	}
	if at := placeOf(ctx); skip {
		at.tolerated = true
		ctx = at.in(ctx)
	}
	results, failures := make([]value, len(items)), make([]error, len(items))
	err := a.each(ctx, len(items), concurrency, func(i int, pos position) (err error) {
		results[i], err = a.body(ctx, c.Do, a.scope.withItem(items[i], i), pos)
		if skip && !endsThePlan(err) {
			failures[i], err = err, nil
		}
		return err
	})
	return sync.OnceValue(func() any {
		succeeded, failed := []any{}, []any{}
		for i, result := range results {
			if failures[i] == nil {
				succeeded = append(succeeded, result())
			} else {
				failed = append(failed, map[string]any{"index": number(i), "item": items[i], "error": message(failures[i])})
			}
		}
		tree := map[string]any{"count": number(len(succeeded)), "results": succeeded}
		if skip {
			tree["failed_count"], tree["failed"] = number(len(failed)), failed
		}
		return tree
	}), err
}

func message(err error) any {
	if failed, ok := errors.AsType[toolError](err); ok && len(failed.outcome.Redacted) > 0 {
		return template.Withheld{Value: err.Error(), Source: failed.key}
	}
	return err.Error()
}

func (a *active) reduce(ctx context.Context, c *plan.Reduce) (value, error) {
	r := a.read(a.scope)
	items, accumulator := setting(r, c.Over), known(r.shared(c.Initial))
	if err := a.real(r); err != nil {
		return nil, err
	}
	err := a.each(ctx, len(items), 1, func(i int, pos position) (err error) {
		accumulator, err = a.body(ctx, c.Do, a.scope.withItem(items[i], i).with("accumulator", accumulator), pos)
		return err
	})
	return sync.OnceValue(func() any { return map[string]any{"count": number(len(items)), "result": accumulator()} }), err
}
