package workbench

import (
	"graph/cmd/internal/app"
	"graph/events"
	"graph/executor/worker"
	"graph/projections"
	"graph/projections/callindex"
)

const maxRunningCalls = 200

type roster struct {
	// Called is set once the workers have been asked. That takes a moment, which the page doesn't wait for.
	Called  bool
	Workers []worker.Info
	Queues  []app.ListedQueue
	Running []callindex.Call
}

func (b *Workbench) showWorkers(v *visit) error {
	r, err := b.roster(v, nil)
	if err != nil {
		return err
	}
	return b.page(v, frame{Title: "Workers", Section: "workers"}, "workers", r)
}

func (b *Workbench) showRoster(v *visit) error {
	workers, err := worker.List(v.ctx(), b.runtime.Host.Conn)
	if err != nil {
		return err
	}
	r, err := b.roster(v, workers)
	if r.Called = true; err != nil {
		return err
	}
	return v.part("roster", r)
}

func (b *Workbench) roster(v *visit, workers []worker.Info) (roster, error) {
	backlog, err := b.runtime.Queries.Backlog(v.ctx())
	if err != nil {
		return roster{}, err
	}
	r := roster{Workers: workers, Queues: app.ListQueues(workers, backlog)}
	if running := b.state(v).OpenCalls; running > 0 { // knowing how many there are lets the scan stop at the oldest of them
		filter := callindex.Filter{Status: events.StatusRunning, Internal: true}
		r.Running, err = b.find(v, projections.Search{Page: callindex.Page{Filter: filter, Limit: min(running, maxRunningCalls)}})
	}
	return r, err
}

// WorkerOf returns nil unless one of the workers that answered has the call.
func (r roster) WorkerOf(call callindex.Call) *worker.Info {
	for i, w := range r.Workers {
		if call.Worker != nil && *call.Worker == w.ID {
			return &r.Workers[i]
		}
	}
	return nil
}
