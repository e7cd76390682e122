// Package logtest gives tests a log on the real embedded server.
package logtest

import (
	"bytes"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
)

// A Fixture is a server that can be stopped and started again, and one client of it.
type Fixture struct {
	Dir  string
	Conn *broker.Conn
	Log  *events.Log

	t      testing.TB
	server atomic.Pointer[broker.Server]
}

// New starts a server with an empty log, for the length of the test.
func New(t testing.TB) *Fixture {
	t.Helper()
	f := &Fixture{Dir: t.TempDir(), t: t}
	f.Start()
	t.Cleanup(f.Stop)
	f.Conn = f.Connect(0)
	if err := events.Create(t.Context(), f.Conn, events.Storage{}); err != nil {
		t.Fatal(err)
	}
	f.Log = events.Open(f.Conn, events.Options{})
	return f
}

// Start starts the server on what the last one left.
func (f *Fixture) Start() {
	f.t.Helper()
	server, err := broker.StartServer(f.Dir, slog.New(slog.DiscardHandler))
	if err != nil {
		f.t.Fatal(err)
	}
	f.server.Store(server)
}

// Stop stops the server, if it is running.
func (f *Fixture) Stop() {
	if server := f.server.Swap(nil); server != nil {
		server.Close()
	}
}

// Connect returns another client, which gives up after patience; 0 is the default.
func (f *Fixture) Connect(patience time.Duration) *broker.Conn {
	f.t.Helper()
	conn, err := broker.Connect(broker.Options{Patience: patience, Dial: func() (net.Conn, error) {
		if server := f.server.Load(); server != nil {
			return server.Dial()
		}
		return nil, net.ErrClosed
	}})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(conn.Close)
	return conn
}

// Append appends the drafts as one message.
func (f *Fixture) Append(drafts ...events.Draft) {
	f.t.Helper()
	if err := f.Log.Append(f.t.Context(), drafts...); err != nil {
		f.t.Fatal(err)
	}
}

// Publish stores data as a message, as a resend or a foreign writer would.
func (f *Fixture) Publish(data []byte) {
	f.t.Helper()
	if _, err := f.Conn.JetStream.Publish(f.t.Context(), "graph.log.events.admin", data); err != nil {
		f.t.Fatal(err)
	}
}

// Read returns the records up to the end of the log or its first gap, without their large payloads.
func (f *Fixture) Read() (records []events.Record, err error) {
	extent, err := f.Log.Extent(f.t.Context())
	if err != nil {
		return nil, err
	}
	err = f.Log.Read(f.t.Context(), events.Position{}, extent.LastMessage, func(message *events.Message) error {
		records = append(records, message.Records...)
		return nil
	})
	return records, err
}

// Records is Read for a log that is whole.
func (f *Fixture) Records() []events.Record {
	f.t.Helper()
	records, err := f.Read()
	if err != nil {
		f.t.Fatal(err)
	}
	return records
}

// Blocks lists the files in which the store under dir keeps its messages.
func Blocks(t testing.TB, dir string) (paths []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".blk" {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// FlipBit damages the first place in the store under dir that holds marker.
func FlipBit(t testing.TB, dir string, marker []byte) {
	t.Helper()
	for _, path := range Blocks(t, dir) {
		data, err := os.ReadFile(path)
		if at := bytes.Index(data, marker); err == nil && at >= 0 {
			data[at] ^= 1
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			return
		}
	}
	t.Fatalf("the store does not hold %q", marker)
}

// Request drafts the request of a new call of tool, whose name is also the key of its shape.
func Request(tool, input string) events.Draft {
	request := &events.Request{
		Tool:    tool,
		Binding: events.Binding{Definition: "d-" + tool, Shape: tool},
		Origin:  events.Origin{Actor: "tester", ActorKind: events.ActorUser, Surface: events.SurfaceCLI},
	}
	return events.Draft{Event: events.Event{ID: events.NewID(), Kind: events.CallRequested, Request: request}, Payload: []byte(input)}
}

// Ending drafts an ending for request.
func Ending(request events.Draft, status events.Status, result string) events.Draft {
	return events.Draft{Event: events.Event{Kind: events.CallEnded, Ending: &events.Ending{Call: request.ID, Status: status}}, Payload: []byte(result)}
}
