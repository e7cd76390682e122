// Package slack holds the slack pack.
package slack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"graph/executor/builtin/pack"
	"graph/shapes/jsonvalue"
)

const (
	tokenVariable = "SLACK_BOT_TOKEN"
	// No config key sets the address: a cloned project could send the token anywhere.
	urlVariable = "GRAPH_SLACK_API_URL"
	defaultURL  = "https://slack.com/api"

	timeout       = 30 * time.Second
	maxReplyBytes = 4 << 20
	maxTextLength = 40_000 // past which Slack cuts a message
)

// Tools take their token and address from getenv.
func Tools(getenv func(string) string) []pack.Tool {
	c := client{
		token: strings.TrimSpace(getenv(tokenVariable)),
		url:   strings.TrimSuffix(cmp.Or(getenv(urlVariable), defaultURL), "/"),
	}
	return []pack.Tool{{
		Name:        "slack_post_message",
		Description: "Post a message to a Slack channel, or a reply in a thread. Fails if Slack refuses it. Needs " + tokenVariable + ".",
		Input: pack.Object(
			pack.Required("channel", pack.NonEmpty, "A channel's id, or #name"),
			pack.Required("text", pack.NonEmpty.With("maxLength", maxTextLength), "In Slack's mrkdwn, such as *bold* and <https://example.com|a link>"),
			pack.Optional("thread_ts", pack.StringOrNull, "The ts of the message to reply to")),
		Output: pack.Closed(
			pack.Required("channel", pack.String, "The channel's id"),
			pack.Required("ts", pack.String, "The message's id in its channel"),
			pack.Required("permalink", pack.StringOrNull, "Null if Slack took the message but gave no link")),
		Run: pack.Typed(c.post),
	}}
}

type client struct {
	token, url string
}

type message struct {
	Channel  string `json:"channel"`
	Text     string `json:"text"`
	ThreadTS string `json:"thread_ts,omitzero"`
}

type posted struct {
	Channel   string  `json:"channel"`
	TS        string  `json:"ts"`
	Permalink *string `json:"permalink"`
}

type reply struct {
	posted
	OK     *bool  `json:"ok"`
	Error  string `json:"error"`
	Needed string `json:"needed"`
}

func (c client) post(ctx context.Context, m message) (*posted, error) {
	if c.token == "" {
		return nil, errors.New(tokenVariable + " is not set; it takes a bot token with the scope chat:write")
	}
	sent, err := c.call(ctx, http.MethodPost, "chat.postMessage", jsonvalue.MustMarshal(m))
	if err != nil {
		return nil, fmt.Errorf("chat.postMessage: %w", err)
	}
	// The message is out, so nothing may fail the call now: its caller would post again.
	link, err := c.call(ctx, http.MethodGet, "chat.getPermalink?"+url.Values{"channel": {sent.Channel}, "message_ts": {sent.TS}}.Encode(), nil)
	if err != nil {
		slog.Warn("Slack took the message, but gave no link to it")
	}
	return &posted{Channel: sent.Channel, TS: sent.TS, Permalink: link.Permalink}, nil
}

func (c client) call(ctx context.Context, method, endpoint string, body []byte) (r reply, err error) {
	err = pack.Patiently(ctx, func() error {
		r, err = c.send(ctx, method, endpoint, body)
		return err
	})
	return r, err
}

func (c client) send(ctx context.Context, method, endpoint string, body []byte) (reply, error) {
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})
	request, err := http.NewRequestWithContext(ctx, method, c.url+"/"+endpoint, bytes.NewReader(body))
	if err != nil {
		return reply{}, errors.New(urlVariable + " is not a URL")
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/json; charset=utf-8")
	}
	// A redirect would send the message and the token a second time.
	web := http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := web.Do(request)
	if err != nil && sent.Load() {
		return reply{}, fmt.Errorf("%s; %w", c.scrub(err.Error()), pack.ErrInDoubt)
	}
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	return c.read(response)
}

func (c client) read(response *http.Response) (reply, error) {
	var r reply
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	readable := err == nil && jsonvalue.Unmarshal(body, &r) == nil && r.OK != nil
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests || r.Error == "ratelimited" || r.Error == "rate_limited":
		wait, stated := pack.RetryAfter(response.Header)
		if !stated {
			wait = time.Second
		}
		return reply{}, &pack.RateLimited{Service: "Slack", Wait: wait}
	case status >= 300 && status < 500 && !readable:
		return reply{}, fmt.Errorf("refused with HTTP %d", status)
	case status >= 500 || !readable:
		return reply{}, fmt.Errorf("no readable answer (HTTP %d); %w", status, pack.ErrInDoubt)
	case *r.OK:
		return r, nil
	case r.Error == "fatal_error" || r.Error == "internal_error": // Slack says that these may follow a partial success
		return reply{}, fmt.Errorf("%s; %w", r.Error, pack.ErrInDoubt)
	default:
		return reply{}, errors.New(c.scrub(r.Error + r.remedy()))
	}
}

func (r reply) remedy() string {
	switch r.Error {
	case "not_in_channel", "channel_not_found":
		return "; check the channel, and invite the bot to it"
	case "missing_scope":
		return "; the token needs " + r.Needed
	case "invalid_auth", "token_revoked", "token_expired", "account_inactive":
		return "; check " + tokenVariable
	default:
		return ""
	}
}

// scrub is for text from the other end, which may quote the request.
func (c client) scrub(text string) string { return strings.ReplaceAll(text, c.token, "[redacted]") }
