package gateway_test

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestATimeoutReplacesOnlyAServerThatIsStuck(t *testing.T) {
	t.Parallel()
	for flag, starts := range map[string]int{"-no-ping=false": 1, "-no-ping": 2} {
		t.Run(flag, func(t *testing.T) {
			w := newWorld(t, flag)
			w.Write(".graph/config.toml", w.Read(".graph/config.toml")+"timeout_secs = 3\n")
			c := w.stdio("--dir", ".").hello(legacy)
			c.call("up__wait", "{}").has("timed out")
			c.call("up__echo", "{}").lacks("isError")
			if got := strings.Count(w.Read("journal"), "start "); got != starts {
				t.Errorf("the server was started %d times, want %d", got, starts)
			}
		})
	}
}

func TestGatewaysThatServeEachOtherFailClearly(t *testing.T) {
	var worlds []world
	var free []net.Listener
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		w.Must(err)
		worlds, free = append(worlds, world{World: w.WithDataDir("data-" + name).In(name), t: t}), append(free, listener)
	}
	var clients []*client
	for i, w := range worlds {
		next := free[(i+1)%len(free)].Addr()
		w.Write(".graph/config.toml", fmt.Sprintf("[mcp.next]\nurl = 'http://%s/mcp'\nheaders = { Authorization = 'Bearer %s' }\n", next, rootToken))
		w.Must(free[i].Close())
		clients = append(clients, w.serve("--http", free[i].Addr().String()).client(rootToken).hello(legacy))
	}
	clients[0].list().has("next__next__builtin__jq").lacks("next__next__next__")
	clients[2].call("next__builtin__jq", "{}").has("its own upstream", "[mcp.next]")
}

func TestAMalformedCallIsToldWhatIsWrong(t *testing.T) {
	w := newWorld(t)
	for _, c := range []*client{w.serve().client(rootToken), w.stdio()} {
		_, wait := c.hello(legacy).startCall("builtin__jq", "{}", `"io.modelcontextprotocol/clientInfo":"x"`)
		wait().has(`"code":-32602`, "clientInfo has the wrong type")
		c.call("", "{}").has(`"code":-32602`, "name is missing")
	}
}

func TestAProxyIsToldNotToHoldBackAStream(t *testing.T) {
	s := newWorld(t).serve("--behind-proxy", "--allow-host", "graph.example.com")
	session := s.client(rootToken).hello(legacy).session
	response, err := s.send(t.Context(), http.MethodGet, "/mcp", "", bearer(rootToken, "Host", "graph.example.com", "Mcp-Session-Id", session)...)
	s.Must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Header.Get("X-Accel-Buffering") != "no" {
		t.Errorf("got %s with %v", response.Status, response.Header)
	}
}

func TestTheRoomForALargeResultIsGivenBack(t *testing.T) {
	c := newWorld(t).stdio("--dir", ".").hello(legacy)
	c.call("up__big", `{"bytes":20000000}`).lacks("isError")
	for range 20 { // together they are expected to return more than there is room for
		c.call("up__big", `{"bytes":1}`).has(`"text":"x"`)
	}
}

func TestAChangedPlanIsAnnounced(t *testing.T) {
	eachWay(t, func(w world, connect func() *client) {
		c := connect()
		c.list().lacks("plan__late")
		c.subscribe()
		w.Write(".graph/plans/late.yaml", "version: 1\nidentifier: late\nname: Late\ndescription: Comes late.\n"+
			"steps: [{id: E0, tool_name: builtin__jq, input: {data: 1, query: .}}]\noutput: {n: '{{E0}}'}\n")
		c.next("notifications/tools/list_changed")
		c.list().has("plan__late")
	})
}
