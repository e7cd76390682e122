package mcpclient

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
	"graph/executor"
)

// primed gives the client an event to resume from, and the shortest wait before it does.
const primed = "id: 1\nretry: 1\ndata:\n\n"

func breakAfter(w http.ResponseWriter, text string) {
	emit(w, text)
	panic(http.ErrAbortHandler)
}

func TestABrokenStreamIsResumedAfterItsLastWholeEvent(t *testing.T) {
	for name, half := range map[string]string{
		"between events":         "",
		"in the id":              "id: 2",
		"in the data":            "id: 2\ndata: {\"jsonrpc\":",
		"before the data's end":  "id: 2\nDATA",
		"before the blank line":  "id: 2\nDATA\n",
		"in the blank line":      "id: 2\r\nDATA\r\n\r",
		"in an id that is later": "DATA\nid: 2",
	} {
		t.Run(name, func(t *testing.T) {
			ids := make(chan jsontext.Value, maxSends)
			s := &script{
				call: func(w http.ResponseWriter, call posted) {
					ids <- call.ID
					breakAfter(w, primed+strings.Replace(half, "DATA", strings.TrimSpace(replyEvent(call.ID, `{"after":"half"}`)), 1))
				},
				resume: func(w http.ResponseWriter, lastEvent string) {
					emit(w, replyEvent(<-ids, fmt.Sprintf(`{"after":%q}`, lastEvent)))
				},
			}
			s.wantOneCall(t, s.start(t).run(executor.Person{}), events.StatusOK, `{"after":"1"}`)
		})
	}
}

func TestAStreamIsResumedForAsLongAsItAdvances(t *testing.T) {
	ids := make(chan jsontext.Value, maxSends)
	s := &script{
		call: func(w http.ResponseWriter, call posted) {
			ids <- call.ID
			breakAfter(w, primed)
		},
		resume: func(w http.ResponseWriter, lastEvent string) {
			if n, _ := strconv.Atoi(lastEvent); n < 10 {
				breakAfter(w, fmt.Sprintf("id: %d\ndata:\n\n", n+1))
			}
			emit(w, replyEvent(<-ids, `{"done":true}`))
		},
	}
	s.wantOneCall(t, s.start(t).run(executor.Person{}), events.StatusOK, `{"done":true}`)
}

func TestAStreamThatCannotBeResumedLeavesTheCallUnknown(t *testing.T) {
	type loss struct {
		sent        string
		sessionless bool
		dies        bool
		resume      func(http.ResponseWriter)
		resumes     int64
		says        string
	}
	for name, c := range map[string]loss{
		"no ids":      {sent: ": hello\n\n", says: "unexpected EOF"},
		"no whole id": {sent: "id: 1\n", says: "ended without a response"},
		"no session":  {sent: primed, sessionless: true, says: "unexpected EOF"},
		"dead server": {sent: primed, dies: true, says: "no answer came"},
		"forgotten session": {
			sent: primed, resumes: 1, says: "404",
			resume: func(w http.ResponseWriter) { w.WriteHeader(http.StatusNotFound) },
		},
		"breaks at the same event": {
			sent: primed + "id: 2\n", resumes: maxResumes, says: "unexpected EOF",
			resume: func(w http.ResponseWriter) { breakAfter(w, "id: 2\n") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			var resumes atomic.Int64
			s := &script{sessionless: c.sessionless}
			s.call = func(w http.ResponseWriter, _ posted) {
				if c.dies {
					s.dead.Store(true)
				}
				breakAfter(w, c.sent)
			}
			s.resume = func(w http.ResponseWriter, _ string) {
				if resumes.Add(1); c.resume != nil {
					c.resume(w)
				}
			}
			s.wantOneCall(t, s.start(t).run(executor.Person{}), events.StatusUnknown, c.says)
			if got := resumes.Load(); got != c.resumes {
				t.Errorf("it was resumed %d times, want %d", got, c.resumes)
			}
		})
	}
}
