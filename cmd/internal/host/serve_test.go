package host

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/projections"
)

func TestAnAutomaticHostExitsOnlyWhenIdle(t *testing.T) {
	dir := Dir(t.TempDir())
	connected, exited := make(chan *broker.Conn), make(chan error, 1)
	go func() {
		exited <- Serve(t.Context(), Options{Dir: dir, IdleExit: time.Millisecond, Ready: func() {
			conn, _ := dir.connectIfUp()
			connected <- conn
		}})
	}()
	staysWith := func(reason string) {
		t.Helper()
		select {
		case err := <-exited:
			t.Fatalf("exited with %s: %v", reason, err)
		case <-time.After(watchInterval * 3 / 2):
		}
	}
	record := func(conn *broker.Conn, draft events.Draft) {
		defer conn.Close()
		if err := events.Open(conn, events.Options{}).Append(t.Context(), draft); err != nil {
			t.Fatal(err)
		}
	}
	conn, request := <-connected, logtest.Request("user__x", "{}")
	staysWith("a client")
	record(conn, request)
	staysWith("a running call")
	conn, _ = dir.connectIfUp()
	record(conn, logtest.Ending(request, events.StatusOK, "{}"))
	if err := <-exited; err != nil || dir.isUp() {
		t.Errorf("exit: %v", err)
	}
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	dir := Dir(t.TempDir())
	if err := os.WriteFile(dir.path(formatFile), []byte("2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Connect(context.Background(), dir)
	if entries, _ := os.ReadDir(string(dir)); err == nil || !strings.Contains(err.Error(), "format 2") || len(entries) != 1 {
		t.Errorf("got %v, and %d files", err, len(entries))
	}
}

func TestAdmission(t *testing.T) {
	const plenty = 1 << 40
	for name, c := range map[string]struct {
		bytes, free, max int64
		want             string
	}{
		"room":             {bytes: 790, free: plenty, max: 1000},
		"no limit":         {bytes: 1 << 30, free: plenty},
		"near max_bytes":   {bytes: 800, free: plenty, max: 1000, want: "nearly full: it holds"},
		"at max_bytes":     {bytes: 1000, free: plenty, max: 1000, want: "is full: it holds"},
		"near a full disk": {bytes: 1 << 30, free: diskReserve * 2, want: "nearly full: its disk"},
		"a full disk":      {bytes: 10, free: diskReserve - 1, max: 1000, want: "is full: its disk"},
	} {
		said, err := Status{Bytes: c.bytes, FreeBytes: &c.free}.admits(c.max)
		if errors.Is(err, ErrFull) {
			said = err.Error()
		}
		if !strings.Contains(said, c.want) || c.want == "" && said != "" {
			t.Errorf("%s: said %q, want %q", name, said, c.want)
		}
	}
	if _, err := (Status{Summary: projections.Summary{Damage: &projections.Loss{Reason: "lost"}}}).admits(0); err == nil {
		t.Error("a damaged log admits calls")
	}
}

// A host's socket is open for a moment after its handlers have gone, and before they are back from a reopening.
func TestStopAsksAgainWhileNobodyAnswers(t *testing.T) {
	dir := Dir(t.TempDir())
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	lock, err := dir.lock(t.Context(), hostLockFile)
	must(err)
	defer lock.Close()
	server, err := broker.StartServer(t.TempDir(), slog.New(slog.DiscardHandler))
	must(err)
	defer server.Close()
	hungUp := make(chan struct{}, 1000)
	door, err := openDoor(dir, hostSocket, func(client net.Conn) {
		server.Attach(client)
		hungUp <- struct{}{}
	})
	must(err)
	defer door.close()
	conn, err := broker.Connect(broker.Options{Dial: server.Dial})
	must(err)
	defer conn.Close()

	stopped := make(chan error, 1)
	go func() {
		_, err := Stop(t.Context(), dir)
		stopped <- err
	}()
	<-hungUp
	handlers := broker.NewHandlers(conn)
	defer handlers.Close()
	stopMethod.Handle(handlers, func(context.Context, stopRequest) (Identity, error) { return Identity{}, lock.Close() })
	must(handlers.Ready())
	if must(<-stopped); lock.Locked() {
		t.Error("it returned with the host still there")
	}
}
