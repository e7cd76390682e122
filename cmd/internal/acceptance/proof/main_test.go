// Package proof tests from outside that a log can be shown to be whole, and moved.
package proof

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, nil)
}

// report is the JSON of `log verify`.
type report struct {
	OK       bool   `json:"ok"`
	Intact   bool   `json:"intact"`
	FirstBad uint64 `json:"first_bad_seq"`
	events.Report
}

func verify(w *graphtest.World, code int) report {
	return graphtest.JSON[report](w.Run("log", "verify", "--json").Exits(code))
}

func try(w *graphtest.World, word string) graphtest.Result {
	return w.Run("tool", "test", "builtin__jq", `{"data": "`+word+`", "query": "\"result \" + ."}`, "--fail")
}

// call records a call whose result is "result WORD".
func call(w *graphtest.World, words ...string) {
	for _, word := range words {
		try(w, word).Exits(0)
	}
}

func callLarge(w *graphtest.World) {
	w.Graph("tool", "test", "builtin__jq", `{"data": 300000, "query": "{long: (\"x\" * .)}"}`, "--fail")
}

func kill(w *graphtest.World) {
	host := w.HostPID()
	w.Must(syscall.Kill(host, syscall.SIGKILL))
	w.WaitGone(host)
}

func stop(w *graphtest.World) {
	w.Graph("stop")
}

func answers(w *graphtest.World) string {
	script := "graph call list --json; graph call export --format jsonl; graph shape list --json; graph tool stats --json; graph tool history builtin__jq --json"
	return w.Shell(script).Stdout
}

// withStore opens the store of a stopped host, as someone with access to the disk could.
func withStore(t *testing.T, w *graphtest.World, use func(*broker.Conn, *events.Log)) {
	t.Helper()
	server, err := broker.StartServer(w.DataDir, slog.New(slog.DiscardHandler))
	w.Must(err)
	defer server.Close()
	conn, err := broker.Connect(broker.Options{Dial: server.Dial})
	w.Must(err)
	defer conn.Close()
	w.Must(events.Create(t.Context(), conn, events.Storage{}))
	use(conn, events.Open(conn, events.Options{}))
}

// rewrite replaces the store with one that holds the edited lines under good checksums.
func rewrite(t *testing.T, w *graphtest.World, edit func(lines []string) []string) {
	t.Helper()
	stop(w)
	var lines []string
	withStore(t, w, func(_ *broker.Conn, log *events.Log) {
		extent, err := log.Extent(t.Context())
		w.Must(err)
		w.Must(log.Read(t.Context(), events.Position{}, extent.LastMessage, func(message *events.Message) error {
			for _, record := range message.Records {
				lines = append(lines, string(record.Line))
			}
			return nil
		}))
	})
	remove(w, "jetstream")
	withStore(t, w, func(conn *broker.Conn, _ *events.Log) {
		for _, line := range edit(lines) {
			_, err := conn.JetStream.Publish(t.Context(), "graph.log.events.admin", []byte(line+"\n"))
			w.Must(err)
		}
	})
}

func remove(w *graphtest.World, names ...string) {
	for _, name := range names {
		w.Must(os.RemoveAll(filepath.Join(w.DataDir, name)))
	}
}

func flip(t *testing.T, w *graphtest.World, marker string) {
	t.Helper()
	logtest.FlipBit(t, filepath.Join(w.DataDir, "jetstream"), []byte(marker))
}

func lineWith(t *testing.T, lines []string, text string) int {
	t.Helper()
	for i, line := range lines {
		if strings.Contains(line, text) {
			return i
		}
	}
	t.Fatalf("no line holds %q", text)
	return 0
}
