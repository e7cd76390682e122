package broker_test

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"graph/events/broker"
)

func TestAStalledHostGetsAsLongToGreetAsToAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, silent := net.Pipe()
		defer silent.Close()
		go func() { _, _ = io.Copy(io.Discard, silent) }()
		began := time.Now()
		_, err := broker.Connect(broker.Options{Dial: func() (net.Conn, error) { return client, nil }})
		if waited := time.Since(began); !errors.Is(err, broker.ErrUnreachable) || waited != 20*time.Second {
			t.Errorf("after %s: %v", waited, err)
		}
	})
}
