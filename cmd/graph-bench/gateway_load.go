package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const echoedBytes = 200

// A crowd is the callers of one gateway, each with a session of its own.
type crowd struct {
	url, token, tool string
	client           *http.Client
	sessions         []string
	lastID           atomic.Int64
	// answered counts the calls that came back right.
	answered atomic.Int64
}

func newCrowd(url, token, tool string) *crowd {
	client := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}
	return &crowd{url: url, token: token, tool: tool, client: client}
}

func (c *crowd) post(ctx context.Context, session, message string) (body []byte, newSession string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(message))
	if err != nil {
		return nil, "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Mcp-Protocol-Version", echoProtocol)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if session != "" {
		request.Header.Set("Mcp-Session-Id", session)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("%s: %.300s", response.Status, body)
	}
	return body, response.Header.Get("Mcp-Session-Id"), err
}

// join adds a caller.
func (c *crowd) join(ctx context.Context) error {
	_, session, err := c.post(ctx, "", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"`+echoProtocol+
		`","capabilities":{},"clientInfo":{"name":"graph-bench","version":"1"}}}`)
	if err != nil {
		return err
	}
	c.sessions = append(c.sessions, session)
	_, _, err = c.post(ctx, session, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return err
}

// call fails unless the reply is this call's own, so a gateway that drops or mixes up results fails the run.
func (c *crowd) call(ctx context.Context, session, padding string) error {
	id := c.lastID.Add(1)
	text := fmt.Sprintf("call-%d-%s", id, padding)
	reply, _, err := c.post(ctx, session,
		fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"message":"%s"}}}`, id, c.tool, text))
	if err != nil {
		return err
	}
	if !bytes.Contains(reply, []byte(text)) || bytes.Contains(reply, []byte(`"isError":true`)) {
		return fmt.Errorf("wrong reply: %.300s", reply)
	}
	c.answered.Add(1)
	return nil
}

// A burst is how a stretch of calls went.
type burst struct {
	perSecond float64
	median    time.Duration
}

// press has some callers each make one call after another.
func (c *crowd) press(ctx context.Context, callers int, length time.Duration) (burst, error) {
	padding := strings.Repeat("lorem ipsum ", echoedBytes)[:echoedBytes]
	times, errs := make([][]time.Duration, callers), make([]error, callers)
	start := time.Now()
	var calling sync.WaitGroup
	for i, session := range c.sessions[:callers] {
		calling.Go(func() {
			for errs[i] == nil && (len(times[i]) == 0 || time.Since(start) < length) {
				var took time.Duration
				took, errs[i] = timed(func() error { return c.call(ctx, session, padding) })
				times[i] = append(times[i], took)
			}
		})
	}
	calling.Wait()
	elapsed, all := time.Since(start), slices.Concat(times...)
	slices.Sort(all)
	return burst{perSecond: float64(len(all)) / elapsed.Seconds(), median: all[len(all)/2]}, errors.Join(errs...)
}
