package host

import (
	"context"
	"errors"

	"graph/events/broker"
)

// waitBeside is wait, with beside running for as long. Whichever ends first ends the other.
func (s *serving) waitBeside(ctx context.Context, beside func(context.Context, *Client) error) error {
	conn, err := broker.Connect(broker.Options{Dial: s.host.server.Dial})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- beside(ctx, &Client{Conn: conn})
	}()
	err = s.wait(ctx, 0)
	cancel()
	return errors.Join(err, <-ended)
}
