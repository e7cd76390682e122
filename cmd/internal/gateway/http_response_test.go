package gateway

import (
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyASlowCallIsKeptOpenWithComments(t *testing.T) {
	for takes, want := range map[time.Duration]struct{ kind, body string }{
		heartbeat / 2:     {"application/json", "{}"},
		heartbeat * 5 / 2: {"text/event-stream", ":\n\n:\n\nevent: message\ndata: {}\n\n"},
	} {
		synctest.Test(t, func(t *testing.T) {
			sent := httptest.NewRecorder()
			out := &responder{w: sent}
			out.keepOpen()
			time.Sleep(takes)
			out.finish([]byte("{}"))
			time.Sleep(time.Hour)
			if kind := sent.Header().Get("Content-Type"); kind != want.kind || sent.Body.String() != want.body {
				t.Errorf("a call of %v was answered with %s: %q", takes, kind, sent.Body)
			}
		})
	}
}
