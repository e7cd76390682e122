package mcpclient

import (
	"fmt"
	"net/http"
	"testing"

	"graph/events"
	"graph/executor"
)

func TestA404WithoutASessionIsARefusal(t *testing.T) {
	bare := func(w http.ResponseWriter, _ posted) { http.Error(w, "no such page", http.StatusNotFound) }
	noMethod := func(w http.ResponseWriter, call posted) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"only as a task","data":[1.0]}}`, call.ID)
	}
	type refusal struct {
		server *script
		says   string
	}
	for name, c := range map[string]refusal{
		"stateless":       {&script{stateless: true, call: noMethod}, `{"error":"only as a task","code":-32601,"data":[1.0]}`},
		"stateless, bare": {&script{stateless: true, call: bare}, "HTTP 404 Not Found"},
		"older, bare":     {&script{sessionless: true, call: bare}, "HTTP 404 Not Found"},
	} {
		t.Run(name, func(t *testing.T) {
			c.server.wantOneCall(t, c.server.start(t).run(executor.Person{}), events.StatusError, c.says)
		})
	}
}
