// Package queueview is the view of the projects whose tools each queue's workers have offered.
package queueview

import (
	"slices"

	"graph/events"
	"graph/projections/ledger"
	"graph/projections/snapshot"
)

const (
	queuesKey = "queues"
	// projectsKept bounds a queue whose every deploy is in a new directory.
	projectsKept = 8
)

// A View holds all in memory.
type View struct {
	store    *snapshot.Store
	projects map[string][]string
	changed  bool
}

// Restore starts the view from the store's last snapshot, if it has one.
func (v *View) Restore(store *snapshot.Store) error {
	*v = View{store: store, projects: map[string][]string{}}
	return store.GetJSON(queuesKey, &v.projects)
}

// Snapshot writes what has changed to the store.
func (v *View) Snapshot() (err error) {
	if v.changed {
		err = v.store.PutJSON(queuesKey, v.projects)
		v.changed = err != nil
	}
	return err
}

// Apply notes the start of a worker.
func (v *View) Apply(entry *ledger.Entry) error {
	if entry.Kind != events.WorkerStarted {
		return nil
	}
	worker := entry.Worker
	others := slices.DeleteFunc(v.Projects(worker.Queue), func(project string) bool { return project == worker.Project })
	v.projects[worker.Queue] = append([]string{worker.Project}, others[:min(len(others), projectsKept-1)]...)
	v.changed = true
	return nil
}

// Projects returns those of a queue, the latest to start a worker first.
func (v *View) Projects(queue string) []string {
	return slices.Clone(v.projects[queue])
}
