package model

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"graph/catalog/config"
	"graph/executor"
)

// A provider answers in memory, so that its time can be simulated. The header is sent with the status.
type provider struct {
	status int
	header http.Header
	write  func(body io.Writer)
	asked  int
}

func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	p.asked++
	body, writer := io.Pipe()
	context.AfterFunc(r.Context(), func() { writer.CloseWithError(r.Context().Err()) })
	go func() {
		p.write(writer)
		if p.status != http.StatusOK {
			writer.Close()
		}
	}()
	return &http.Response{StatusCode: p.status, Header: p.header, Body: body, Request: r}, nil
}

func (p *provider) ask(t *testing.T, protocol string) (took time.Duration, result string) {
	network := http.DefaultTransport
	http.DefaultTransport = p
	defer func() { http.DefaultTransport = network }()
	client := &Client{Config: &config.Config{
		Providers: map[string]config.Provider{"p": {Type: protocol, BaseURL: "http://127.0.0.1"}},
		Models:    map[string]config.Model{config.RoleDefault: {Provider: "p", Model: "m"}},
	}}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		result = string((&request{client: client, prompt: &prompt{}}).run(t.Context(), config.RoleChat, executor.Call{}).Value)
		took = time.Since(start)
	})
	return took, result
}

func TestPingsEndASilence(t *testing.T) {
	for protocol, stream := range map[string]struct{ ping, reply string }{
		"anthropic": {"event: ping\ndata: {\"type\":\"ping\"}\n\n", `event: content_block_start
data: {"type":"content_block_start","content_block":{"type":"text","text":"At last"}}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}

event: message_stop
data: {"type":"message_stop"}`},
		"openai": {": still thinking\n\n", `data: {"choices":[{"delta":{"content":"At last"},"finish_reason":"stop"}]}

data: [DONE]`},
	} {
		for ending, want := range map[string]string{stream.reply + "\n\n": `"text":"At last"`, "": "it sent nothing for 5m0s (tried 3 times)"} {
			p := &provider{status: http.StatusOK, write: func(body io.Writer) {
				for range 3 {
					time.Sleep(4 * time.Minute)
					fmt.Fprint(body, stream.ping)
				}
				fmt.Fprint(body, ending)
			}}
			if _, got := p.ask(t, protocol); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", protocol, got, want)
			}
		}
	}
}

func TestAProvidersAdviceOnRetries(t *testing.T) {
	for _, c := range []struct {
		status, asked int
		header        http.Header
		took          time.Duration
	}{
		{http.StatusTooManyRequests, 3, http.Header{"Retry-After-Ms": {"1500"}, "Retry-After": {"2"}}, 3 * time.Second},
		{http.StatusConflict, 3, http.Header{"Retry-After": {"2"}}, 4 * time.Second},
		{http.StatusBadRequest, 3, http.Header{"X-Should-Retry": {"true"}, "Retry-After": {"0"}}, 0},
		{http.StatusTooManyRequests, 1, http.Header{"X-Should-Retry": {"false"}}, 0},
	} {
		for _, protocol := range []string{"anthropic", "openai"} {
			p := &provider{status: c.status, header: c.header, write: func(body io.Writer) { fmt.Fprint(body, "not now") }}
			if took, got := p.ask(t, protocol); took != c.took || p.asked != c.asked || !strings.Contains(got, fmt.Sprintf("HTTP %d: not now", c.status)) {
				t.Errorf("%s, %+v: asked %d times in %v, and got %s", protocol, c, p.asked, took, got)
			}
		}
	}
}
