package gateway_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/executor/mcpclient/mcptest"
)

const (
	rootToken = "a-full-access-" + "value-for-tests"
	legacy    = "2025-06-18"
	stateless = mcptest.Stateless
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"mcptest": mcptest.Main})
}

// A world has a project with the test server as up.
type world struct {
	*graphtest.World
	t *testing.T
}

func newWorld(t *testing.T, serverFlags ...string) world {
	t.Helper()
	w := world{World: graphtest.New(t), t: t}
	w.Write(".graph/config.toml", fmt.Sprintf("[mcp.up]\ncommand = 'mcptest'\nargs = %s\n", text(append(serverFlags, "-journal", w.Path("journal")))))
	return w
}

// A site is `graph serve --http`.
type site struct {
	world
	process *graphtest.Process
	url     string
}

func (w world) serve(flags ...string) site {
	w.t.Helper()
	process := w.WithEnv("GRAPH_TOKEN=" + rootToken).Start(append([]string{"serve", "--http", "127.0.0.1:0", "--dir", "."}, flags...)...)
	announced := regexp.MustCompile(`MCP at (\S+)/mcp\n`)
	w.WaitFor("the gateway to listen", func() bool { return announced.MatchString(process.Stderr()) || !graphtest.Alive(process.PID) })
	found := announced.FindStringSubmatch(process.Stderr())
	if found == nil {
		w.t.Fatal(process.Wait())
	}
	return site{world: w, process: process, url: found[1]}
}

func (w world) token(args ...string) string {
	w.t.Helper()
	return strings.TrimSpace(w.Graph(append([]string{"token", "create"}, args...)...).Stdout)
}

// eachWay runs test with a client on each transport, with and without a handshake.
func eachWay(t *testing.T, test func(world, func() *client)) {
	t.Parallel()
	for _, version := range []string{legacy, stateless} {
		t.Run("stdio "+version, func(t *testing.T) {
			w := newWorld(t)
			test(w, func() *client { return w.stdio("--dir", ".").hello(version) })
		})
		t.Run("http "+version, func(t *testing.T) {
			w := newWorld(t)
			test(w, func() *client { return w.serve().client(rootToken).hello(version) })
		})
	}
}

func (w world) wantCalls(n int, filters ...string) {
	w.t.Helper()
	if got := len(w.Calls(filters...)); got != n {
		w.t.Errorf("%d calls pass %q, want %d", got, filters, n)
	}
}

func (w world) waitCall(filters ...string) {
	w.t.Helper()
	w.WaitFor(fmt.Sprintf("a call that passes %q", filters), func() bool { return len(w.Calls(filters...)) == 1 })
}
