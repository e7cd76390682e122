package events

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"graph/events/broker"
)

const (
	// A node that has heard from its leader stands for election 4 s later at the earliest.
	leaderLease = 3 * time.Second

	absenceChecks = 3
	absencePause  = 100 * time.Millisecond
)

// info is the stream's state in the words of its present leader. In a cluster a node also answers when it
// has no leader, and a leader that was cut off goes on answering for 10 s and more; either may be behind.
func (l *Log) info(ctx context.Context, name string) (info jetstream.StreamInfo, err error) {
	err = l.conn.Do(ctx, func(ctx context.Context) error {
		stream, err := l.conn.JetStream.Stream(ctx, name)
		if err != nil {
			return err
		}
		if info = *stream.CachedInfo(); !fromLeader(info.Cluster) {
			return broker.ErrNotYet
		}
		return nil
	})
	return info, err
}

// fromLeader reports whether the node that wrote cluster leads, and has lately heard from a majority. It lists only the others.
func fromLeader(cluster *jetstream.ClusterInfo) bool {
	if cluster == nil {
		return true
	}
	heard := 1
	for _, peer := range cluster.Replicas {
		if peer.Name == cluster.Leader {
			return false
		}
		if !peer.Offline && peer.Active > 0 && peer.Active < leaderLease {
			heard++
		}
	}
	return cluster.Leader != "" && 2*heard > 1+len(cluster.Replicas)
}

// get asks the stream's leader once for the message with that number, or for the next one on a subject.
func (l *Log) get(ctx context.Context, name string, number uint64, options ...jetstream.GetMsgOpt) (message *jetstream.RawStreamMsg, err error) {
	err = l.conn.Do(ctx, func(ctx context.Context) error {
		stream, err := l.stream(ctx, name)
		if err == nil {
			message, err = stream.GetMsg(ctx, number, options...)
		}
		return err
	})
	return message, err
}

// getStored is get for a message that should exist. In a cluster it takes no node's first word
// that it doesn't: that may be a deposed leader's, or the message may be on its way to a quorum.
func (l *Log) getStored(ctx context.Context, name string, number uint64, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	for check := 1; ; check++ {
		message, err := l.get(ctx, name, number, options...)
		if !errors.Is(err, jetstream.ErrMsgNotFound) || !l.conn.Clustered() || check == absenceChecks {
			return message, err
		}
		time.Sleep(absencePause)
		if _, err := l.info(ctx, name); err != nil {
			return nil, err
		}
	}
}

// stream opens a handle on first need and keeps it.
func (l *Log) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	if kept, ok := l.streams.Load(name); ok {
		return kept.(jetstream.Stream), nil
	}
	stream, err := l.conn.JetStream.Stream(ctx, name)
	if err == nil {
		l.streams.Store(name, stream)
	}
	return stream, err
}
