package gateway_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"graph/shapes/jsonvalue"
)

func TestEveryCallOfAFloodOverStdioIsAnswered(t *testing.T) {
	const calls = 2500 // more than are let in at once
	w := newWorld(t)
	c := w.stdio("--dir", ".").hello(legacy)
	waits := make([]func() message, calls)
	for i := range waits {
		_, waits[i] = c.startCall("up__echo", fmt.Sprintf(`{"n":%d}`, i))
	}
	for i, wait := range waits {
		wait().has(fmt.Sprintf(`"structuredContent":{"n":%d}`, i))
	}
	w.Graph("tool", "stats", "--json").Prints(fmt.Sprintf(`"calls": %d`, calls), `"errors": 0`)
}

func TestAKilledGatewayLosesNoAcknowledgedCall(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	session := s.client(rootToken).hello(legacy).session
	var next, answered atomic.Int64
	var acknowledged sync.Map
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for {
				input := fmt.Sprintf(`{"n":%d}`, next.Add(1))
				call := fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":"up__echo","arguments":%s}}`, input, input)
				response, err := s.send(t.Context(), "POST", "/mcp", call, bearer(rootToken, "Mcp-Session-Id", session)...)
				if err != nil {
					return
				}
				body, _ := io.ReadAll(response.Body)
				if response.Body.Close(); strings.Contains(string(body), `"structuredContent":`+input) {
					acknowledged.Store(input, true)
					answered.Add(1)
				}
			}
		})
	}
	w.WaitFor("calls to be answered", func() bool { return answered.Load() > 300 })
	s.process.Signal(syscall.SIGKILL)
	callers.Wait()
	for _, call := range w.Calls("--status", "ok") {
		input, err := jsonvalue.Parse(call.Input)
		w.Must(err)
		acknowledged.Delete(string(input))
	}
	for input := range acknowledged.Range {
		t.Errorf("the call with %s was answered, and is not in the log", input)
	}
}

func TestLargeMessagesPassAndLargerOnesAreRefused(t *testing.T) {
	w := newWorld(t)
	s := w.serve()
	c, pipe := s.client(rootToken).hello(legacy), w.stdio().hello(legacy)
	if got := strings.Count(c.call("up__big", `{"bytes":60000000}`).text, "x"); got < 60e6 {
		t.Errorf("%d bytes of 60 MB came", got)
	}
	input := func(size int) string { return `{"query":"length","data":"` + strings.Repeat("x", size) + `"}` }
	c.call("builtin__jq", input(5e6)).has(`"text":"5000000"`)

	tooLarge := input(jsonvalue.MaxBytes + 1<<20)
	s.status(413, "POST", "/mcp", tooLarge, bearer(rootToken, "Expect", "100-continue")...).has("limit of 64 MiB")
	pipe.call("builtin__jq", tooLarge).has("limit of 64 MiB")
	pipe.request("ping", "").has(`"result":{}`)
}

func TestAClientThatLeavesHasItsCallsCancelled(t *testing.T) {
	w := newWorld(t)
	gate := w.GateTool("slow")
	c := w.stdio("--dir", ".").hello(legacy)
	c.startCall("user__slow", "{}")
	gate.WaitRuns(1)
	w.Must(c.stdin.Close())
	w.Must(c.cmd.Wait())
	w.wantCalls(1, "--status", "cancelled")
	w.WaitGone(gate.Runs()[0])
}
