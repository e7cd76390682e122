package app

import (
	"maps"
	"slices"

	"graph/executor/worker"
)

// A ListedQueue is one queue in the JSON of `worker list`.
type ListedQueue struct {
	Name    string `json:"name"`
	Queued  int    `json:"queued"`
	Workers int    `json:"workers"`
}

// ListQueues returns the queues that have a worker or a waiting call.
func ListQueues(workers []worker.Info, backlog map[string]int) (queues []ListedQueue) {
	served := map[string]int{}
	for name := range backlog {
		served[name] = 0
	}
	for _, w := range workers {
		served[w.Queue]++
	}
	for _, name := range slices.Sorted(maps.Keys(served)) {
		queues = append(queues, ListedQueue{Name: name, Queued: backlog[name], Workers: served[name]})
	}
	return queues
}
