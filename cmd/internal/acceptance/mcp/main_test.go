// Package mcp tests MCP servers in the catalog, from outside.
package mcp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/executor/mcpclient/mcptest"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"mcptest": mcptest.Main})
}

func TestTranscripts(t *testing.T) {
	graphtest.Scripts(t, "testdata")
}

// A server is [mcp.s], started through a wrapper that stays its parent, as npx does.
type server struct {
	w       *graphtest.World
	journal string
}

func configure(w *graphtest.World, flags, settings string) server {
	s := server{w: w, journal: w.Path("journal")}
	w.WriteGlobalConfig(fmt.Sprintf("[mcp.s]\ncommand = 'sh'\nargs = ['-c', 'mcptest -journal \"$0\" %s; exit $?', %q]\n%s\n", flags, s.journal, settings))
	return s
}

// pids has one for each start.
func (s server) pids() (pids []int) {
	for line := range strings.Lines(s.w.Read(s.journal)) {
		if pid, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(line, "start "))); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s server) count(line string) int { return strings.Count(s.w.Read(s.journal), line) }

func (s server) waitFor(line string) {
	s.w.WaitFor("the server to note "+line, func() bool { return s.count(line) > 0 })
}

// startWaiting returns once a call is running that ends when the file open is made.
func (s server) startWaiting() *graphtest.Process {
	caller := s.w.Start("tool", "test", "s__wait", "--input", "until="+s.w.Path("open"), "--fail")
	s.waitFor("call wait")
	return caller
}

// wantStatuses checks the status of every call, oldest first.
func wantStatuses(t *testing.T, w *graphtest.World, want ...events.Status) {
	t.Helper()
	var got []events.Status
	for _, call := range slices.Backward(w.Calls()) {
		got = append(got, call.Status)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the calls are %v, want %v", got, want)
	}
}
