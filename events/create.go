package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
)

const (
	// idKey, in the stream's metadata, tells this log from any other.
	idKey           = "graph.id"
	clusterReplicas = 3
	// maxStoredBytes is above any message of graph's, and keeps other writers from a line that no import could send.
	maxStoredBytes = 900 << 10
)

// ErrNoLog means that the server is there, and has no log.
var ErrNoLog = jetstream.ErrStreamNotFound

// Storage is where a log is kept.
type Storage struct {
	Memory bool
	// Replicas is the number of copies. If it is 0, a log keeps what it has, and a new one gets 3 on a cluster.
	Replicas int
}

// Create makes the stream and the object store, unless they exist. Several processes may do so at once.
func Create(ctx context.Context, conn *broker.Conn, storage Storage) error {
	log := jetstream.StreamConfig{
		Name: streamName, Subjects: []string{streamSubjects}, Metadata: map[string]string{idKey: NewID().String()},
		Discard: jetstream.DiscardNew, Duplicates: duplicateWindow, DenyDelete: true, DenyPurge: true, MaxMsgSize: maxStoredBytes,
	}
	if err := storage.ensure(ctx, conn, log); err != nil {
		return fmt.Errorf("open the log's stream: %w", err)
	}
	// An object store as the library makes it would let any writer empty it with
	// a rollup header, and would have reads answered by copies that lag behind.
	payloads := jetstream.StreamConfig{
		Name: payloadStream, Subjects: []string{chunkSubjects + ">", infoSubjects + ">"},
		Discard: jetstream.DiscardNew, Duplicates: duplicateWindow, DenyDelete: true,
	}
	if err := storage.ensure(ctx, conn, payloads); err != nil {
		return fmt.Errorf("open the log's object store: %w", err)
	}
	return nil
}

func (s Storage) ensure(ctx context.Context, conn *broker.Conn, config jetstream.StreamConfig) error {
	if config.Replicas = s.Replicas; conn.Clustered() {
		config.Replicas = cmp.Or(s.Replicas, clusterReplicas) // never fewer because a node happens to be late
	}
	if s.Memory {
		config.Storage = jetstream.MemoryStorage
	}
	return conn.Do(ctx, func(ctx context.Context) error {
		stream, err := conn.JetStream.Stream(ctx, config.Name)
		if err == nil {
			return s.adjust(ctx, conn, stream.CachedInfo().Config)
		} else if !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		if err := conn.Permit("$JS.API.STREAM.CREATE." + config.Name); err != nil {
			return err
		}
		_, err = conn.JetStream.CreateStream(ctx, config)
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		switch {
		case errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
			return broker.ErrNotYet
		case refused && server.ErrorIdentifier(refusal.ErrorCode) == server.JSClusterNoPeersErrF:
			return fmt.Errorf("%w of %d nodes; start the others, or set GRAPH_NATS_REPLICAS", broker.ErrNotYet, config.Replicas)
		default:
			return err
		}
	})
}

func (s Storage) adjust(ctx context.Context, conn *broker.Conn, config jetstream.StreamConfig) error {
	replicas := cmp.Or(s.Replicas, config.Replicas)
	if replicas == config.Replicas {
		return nil
	}
	if err := conn.Permit(updateSubject); err != nil {
		return fmt.Errorf("change its copies from %d: %w", config.Replicas, err)
	}
	config.Replicas = replicas
	_, err := conn.JetStream.UpdateStream(ctx, config)
	return err
}
