package host

import (
	"cmp"
	"context"
	"os"

	"graph/cmd/internal/build"
	"graph/events"
	"graph/events/broker"
	"graph/projections"
)

// Binaries of different versions talk through these two, so their fields are only ever added to.
const (
	statusMethod broker.Method[struct{}, Status]      = "graph.host.status"
	stopMethod   broker.Method[stopRequest, Identity] = "graph.host.stop"
)

// An Identity says which process a host is.
type Identity struct {
	PID       int         `json:"pid"`
	Automatic bool        `json:"automatic"`
	Build     build.Stamp `json:"build"`
	Machine   string      `json:"machine"`
}

// Status is the state of a data directory and its host.
type Status struct {
	// Host is nil if none is running. Of the Summary, only Events, Seal and Damage are then known.
	Host *Identity `json:"host"`
	projections.Summary
	Bytes int64 `json:"bytes"`
	// Copies is the number of servers that keep the log, or 0 if none was asked.
	Copies int `json:"copies"`
	// FreeBytes is the room left on the disk, or nil if the log is not on this one.
	FreeBytes *int64 `json:"free_bytes"`
}

func (h *host) identity() Identity {
	machine, _ := os.Hostname()
	return Identity{PID: os.Getpid(), Automatic: h.automatic, Build: h.stamp, Machine: machine}
}

func (h *host) status(ctx context.Context, _ struct{}) (status Status, err error) {
	if status, err = measure(ctx, h.log); err != nil {
		return status, err
	}
	status.Host = new(h.identity())
	if status.Summary, err = h.views.Summary(ctx); err != nil {
		return status, err
	}
	if h.dir != "" && h.remote == nil {
		free, err := h.dir.freeBytes()
		if err != nil {
			return status, err
		}
		status.FreeBytes = &free
	}
	return status, nil
}

func measure(ctx context.Context, log *events.Log) (status Status, err error) {
	extent, err := log.Extent(ctx)
	if err != nil {
		return status, err
	}
	status.Copies = extent.Copies
	status.Bytes, err = log.Size(ctx)
	return status, err
}

// ReadStatus never starts a host.
func ReadStatus(ctx context.Context, dir Dir) (Status, error) {
	conn, err := dir.connectIfUp()
	if err != nil {
		return Status{}, err
	}
	if conn != nil {
		defer conn.Close()
		status, err := statusMethod.CallOnce(ctx, conn, struct{}{})
		if err == nil || dir.isUp() {
			return status, err
		}
	}
	mark, evidence := projections.ReadEvidence(dir.files())
	summary := projections.Summary{
		Events: mark.Seq, Damage: cmp.Or(evidence.Reported, evidence.Behind),
		Seal: projections.StateOf(evidence.Checkpoint, max(mark.Seq, 1)-1), // the seal itself follows what it covers
	}
	return Status{Summary: summary, Bytes: dir.storedBytes()}, nil
}
