package host

import (
	"context"
	"errors"
	"net"

	"graph/cmd/internal/build"
	"graph/events/broker"
)

// connectTries allows for hosts that exit or die just as a client arrives.
const connectTries = 4

// A Client is a connection to a host.
type Client struct {
	*broker.Conn
	// own is the host inside this process, with GRAPH_STORAGE=memory.
	own  *host
	seen lastStatus
}

// Connect reaches the directory's host. It starts one if there is none, now or
// later, and replaces an automatic one of an older binary.
func Connect(ctx context.Context, dir Dir) (*Client, error) {
	client, err := dir.connect(ctx)
	if err != nil {
		return nil, err
	}
	status, err := client.status(ctx)
	handover := stopRequest{OnlyAutomatic: true, OnlyOlderThan: new(build.Current())}
	if err == nil && !handover.appliesTo(*status.Host) {
		return client, nil
	}
	_ = client.Close()
	if err != nil {
		return nil, err
	}
	err = dir.withStartLock(ctx, func(ctx context.Context) error {
		if _, gone, err := dir.stopHost(ctx, handover); !gone {
			return err
		}
		return dir.spawn(ctx)
	})
	if err != nil {
		return nil, err
	}
	return dir.connect(ctx)
}

// ConnectIfUp starts no host, now or later. It returns nil if there is none.
func ConnectIfUp(dir Dir) (*Client, error) {
	conn, err := dir.connectIfUp()
	if conn == nil {
		return nil, err
	}
	return &Client{Conn: conn}, nil
}

func (d Dir) brokerOptions() broker.Options {
	return broker.Options{Dial: func() (net.Conn, error) { return d.dial(hostSocket) }}
}

func (d Dir) connect(ctx context.Context) (*Client, error) {
	options := d.brokerOptions()
	options.Revive = d.revive
	for try := 1; ; try++ {
		conn, err := broker.Connect(options)
		if err == nil {
			return &Client{Conn: conn}, nil
		}
		if timeout, ok := errors.AsType[net.Error](err); try == connectTries || ok && timeout.Timeout() {
			return nil, d.unanswered(err)
		}
		if err := d.revive(ctx); err != nil {
			return nil, err
		}
	}
}

// revive is ensure, with another go if the new host is killed before it is ready.
func (d Dir) revive(ctx context.Context) (err error) {
	for range connectTries {
		if err = d.ensure(ctx); !errors.Is(err, errDiedStarting) {
			break
		}
	}
	return err
}

// InMemory starts a host inside this process. It leaves nothing behind.
func InMemory(ctx context.Context) (*Client, error) {
	own, err := start(ctx, "", false, nil)
	if err != nil {
		return nil, err
	}
	conn, err := broker.Connect(broker.Options{Dial: own.server.Dial})
	if err != nil {
		return nil, errors.Join(err, own.close())
	}
	return &Client{Conn: conn, own: own}, nil
}

// Close hangs up. Only a host inside this process stops with it.
func (c *Client) Close() error {
	c.Conn.Close()
	if c.own == nil {
		return nil
	}
	return c.own.close()
}
