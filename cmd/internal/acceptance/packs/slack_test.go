package packs

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestSlack(t *testing.T) {
	const token = "xox" + "b-1234567890-standin"
	var posts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		says := func(text string) bool { return strings.Contains(string(body), text) }
		switch {
		case r.Header.Get("Authorization") != "Bearer "+token:
			fmt.Fprint(w, `{"ok":false,"error":"invalid_auth"}`)
		case r.URL.String() == "/chat.getPermalink?channel=C1&message_ts=1.000100":
			fmt.Fprint(w, `{"ok":true,"channel":"C1","permalink":"https://chat.example/p1"}`)
		case r.URL.Path != "/chat.postMessage":
			fmt.Fprint(w, `{"ok":false,"error":"message_not_found"}`)
		case posts.Add(1) == 1 || says("busy"):
			w.Header().Set("Retry-After", map[bool]string{false: "0", true: "600"}[says("busy")])
			http.Error(w, `{"ok":false,"error":"ratelimited"}`, http.StatusTooManyRequests)
		case says("drop"):
			panic(http.ErrAbortHandler)
		case says("nowhere"):
			fmt.Fprint(w, `{"ok":false,"error":"channel_not_found"}`)
		case says(`"thread_ts":"1.000100"`):
			fmt.Fprint(w, `{"ok":true,"channel":"C1","ts":"2.000100"}`)
		default:
			fmt.Fprint(w, `{"ok":true,"channel":"C1","ts":"1.000100"}`)
		}
	}))
	t.Cleanup(server.Close)
	w := newWorld(t).WithEnv("GRAPH_SLACK_API_URL=" + server.URL)
	holds(t, call(w, "slack_post_message", `{"channel":"#a","text":"hi"}`), "SLACK_BOT_TOKEN is not set")
	w = w.WithEnv("SLACK_BOT_TOKEN=" + token)
	for input, want := range map[string]string{
		`{"channel":"#a","text":"hi"}`:                        `{"channel":"C1","permalink":"https://chat.example/p1","ts":"1.000100"}`,
		`{"channel":"#a","text":"hi","thread_ts":"1.000100"}`: `{"channel":"C1","permalink":null,"ts":"2.000100"}`,
	} {
		holds(t, call(w, "slack_post_message", input), want)
	}
	for channel, want := range map[string]string{"busy": "try again in 10m", "drop": "may have been posted", "nowhere": "channel_not_found"} {
		holds(t, call(w, "slack_post_message", `{"channel":"`+channel+`","text":"hi"}`), want)
	}
	if posts.Load() != 6 || len(w.Calls("--status", "unknown")) != 1 || w.Recorded(token) != nil {
		t.Errorf("%d requests to post, want 6; calls %v; recorded %v", posts.Load(), w.Calls(), w.Recorded(token))
	}
}
