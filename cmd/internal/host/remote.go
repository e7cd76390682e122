package host

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"graph/events"
	"graph/events/broker"
)

const (
	// replicaWait is how long a command waits for a first replica, which may be restarting.
	replicaWait = 2 * time.Second
	maxCopies   = 5 // JetStream's limit
)

// A Remote is a log that is reached over the network: that of another machine's host, or one on a NATS cluster.
type Remote struct {
	broker.Remote
	copies string
}

// RemoteAt returns nil if url is empty. lookup reads the environment.
func RemoteAt(url string, lookup func(string) (string, bool)) *Remote {
	if url == "" {
		return nil
	}
	r := &Remote{Remote: broker.Remote{URL: url}}
	r.Credentials, _ = lookup("GRAPH_NATS_CREDS")
	r.CA, _ = lookup("GRAPH_NATS_CA")
	r.copies, _ = lookup("GRAPH_NATS_REPLICAS")
	return r
}

func (r *Remote) storage() (events.Storage, error) {
	if r.copies == "" {
		return events.Storage{}, nil
	}
	copies, err := strconv.Atoi(r.copies)
	if err != nil || copies < 1 || copies > maxCopies {
		return events.Storage{}, fmt.Errorf("GRAPH_NATS_REPLICAS is %q, and has to be a number from 1 to %d", r.copies, maxCopies)
	}
	return events.Storage{Replicas: copies}, nil
}

// Client fails with [broker.ErrNoReplica] if nothing keeps the projections. No call is made
// without them: nobody could say whether the log is damaged or full, or end the call if its process died.
func (r *Remote) Client(ctx context.Context) (*Client, error) {
	conn, err := r.Connect()
	if err != nil {
		return nil, err
	}
	client := &Client{Conn: conn}
	if err := client.awaitReplica(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return client, nil
}

func (c *Client) awaitReplica(ctx context.Context) error {
	giveUp := time.Now().Add(replicaWait)
	var status Status
	err := c.Do(ctx, func(ctx context.Context) (err error) {
		status, err = statusMethod.CallOnce(ctx, c.Conn, struct{}{})
		if errors.Is(err, nats.ErrNoResponders) && time.Now().After(giveUp) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	} else if status.Host == nil {
		return broker.ErrNoReplica
	}
	c.seen.latest.Store(&datedStatus{Status: status, at: time.Now()})
	return nil
}

// ReadStatus is that of any one replica. Without one, only Bytes and Copies are known.
func (r *Remote) ReadStatus(ctx context.Context) (Status, error) {
	conn, err := r.Connect()
	if err != nil {
		return Status{}, err
	}
	defer conn.Close()
	client := &Client{Conn: conn}
	if err := client.awaitReplica(ctx); err == nil {
		return client.seen.latest.Load().Status, nil
	} else if !errors.Is(err, broker.ErrNoReplica) {
		return Status{}, err
	}
	status, err := measure(ctx, events.Open(conn, events.Options{}))
	if errors.Is(err, events.ErrNoLog) { // the first replica makes it
		return Status{}, nil
	}
	return status, err
}
