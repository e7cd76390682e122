package github

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/executor/builtin/pack"
	"graph/executor/command"
	"graph/shapes/jsonvalue"
)

const timeout = time.Minute

// gh runs the GitHub CLI, which holds the login: no token passes through here.
type gh struct {
	programs command.Runner
	// host is the repository's. Left to itself, `gh api` would ask the default one.
	host string
}

func (g gh) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	env := []string{"GH_FORCE_TTY=", "CLICOLOR_FORCE=0", "NO_COLOR=1", "GH_DEBUG=0", "GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1"}
	if g.host != "" {
		env = append(env, "GH_HOST="+g.host)
	}
	out, err := g.programs.Exec(ctx, command.Program{Name: "gh", Args: args, Env: env, Stdin: stdin, Timeout: timeout})
	if errors.Is(err, command.ErrNotStarted) {
		err = fmt.Errorf("%w; the gh_ tools need the GitHub CLI (https://cli.github.com)", err)
	}
	return out, err
}

// view runs one of gh's own commands that print JSON.
func (g gh) view(ctx context.Context, into any, args ...string) error {
	out, err := g.run(ctx, nil, args...)
	if err != nil {
		return err
	}
	return decode(out, into)
}

func decode(text []byte, into any) error {
	if err := jsonvalue.Unmarshal(text, into); err != nil {
		return fmt.Errorf("read GitHub's reply: %w", err)
	}
	return nil
}

// A refusal is an answer which says that GitHub did not do what it was asked.
type refusal struct {
	message string
}

func (r *refusal) Error() string { return "GitHub refused: " + r.message }

// A request is a POST to the API. Its body goes over stdin.
type request struct {
	endpoint string
	body     any
	writes   bool
}

func (g gh) send(ctx context.Context, r request, into any) error {
	return pack.Patiently(ctx, func() error {
		out, err := g.run(ctx, jsonvalue.MustMarshal(r.body), "api", "--include", "--method", "POST", "--input", "-", r.endpoint)
		if answer, ok := parseResponse(out); ok {
			if err = answer.failure(); err == nil {
				err = decode(answer.body, into)
			}
		} else if err == nil {
			err = errors.New("gh printed no HTTP response")
		}
		if err != nil && r.writes && !hadNoEffect(err) {
			return fmt.Errorf("%w; %w", err, pack.ErrInDoubt)
		}
		return err
	})
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*refusal](err)
	return refused
}

func hadNoEffect(err error) bool {
	_, limited := errors.AsType[*pack.RateLimited](err)
	return limited || isRefusal(err) || errors.Is(err, command.ErrNotStarted)
}

// A response is what `gh api --include` prints, whatever its exit status.
type response struct {
	status int
	header http.Header
	body   []byte
}

func parseResponse(out []byte) (r response, ok bool) {
	text := textproto.NewReader(bufio.NewReader(bytes.NewReader(out)))
	var protocol string
	line, _ := text.ReadLine()
	if _, err := fmt.Sscan(line, &protocol, &r.status); err != nil {
		return r, false
	}
	header, err := text.ReadMIMEHeader()
	r.header = http.Header(header)
	r.body, _ = io.ReadAll(text.R)
	return r, err == nil
}

// complaint gathers the messages of a REST or GraphQL error, and the type of the first.
func (r response) complaint() (message, kind string) {
	var body struct {
		Message string           `json:"message"`
		Errors  []jsontext.Value `json:"errors"`
	}
	_ = jsonvalue.Unmarshal(r.body, &body) // an outage answers in HTML
	var messages []string
	if body.Message != "" {
		messages = append(messages, body.Message)
	}
	for _, raw := range body.Errors {
		var detail struct {
			Type    string `json:"type"`
			Message string `json:"message"`
		}
		if jsonvalue.Unmarshal(raw, &detail) != nil || detail.Message == "" {
			detail.Message = string(raw)
		}
		if messages = append(messages, detail.Message); kind == "" {
			kind = detail.Type
		}
	}
	return strings.Join(messages, "; "), kind
}

func (r response) failure() error {
	message, kind := r.complaint()
	if r.status < 300 && message == "" {
		return nil
	}
	if wait, limited := r.rateLimit(message, kind); limited {
		return &pack.RateLimited{Service: "GitHub", Wait: wait}
	}
	if r.status >= 300 {
		message = strings.TrimSpace(fmt.Sprintf("%s (HTTP %d)", message, r.status))
	}
	// A GraphQL error with no type, such as a timeout, doesn't say that nothing was done.
	if r.status >= 500 || r.status < 300 && (kind == "" || kind == "INTERNAL" || kind == "SERVICE_UNAVAILABLE") {
		return errors.New("GitHub failed: " + message)
	}
	return &refusal{message}
}

// rateLimit follows GitHub's order: Retry-After, else the reset of a spent allowance, else a minute.
func (r response) rateLimit(message, kind string) (wait time.Duration, limited bool) {
	wait, stated := pack.RetryAfter(r.header)
	spent := r.header.Get("X-Ratelimit-Remaining") == "0"
	limited = r.status == http.StatusTooManyRequests || r.status == http.StatusForbidden && (stated || spent) ||
		r.status < 500 && (strings.HasPrefix(kind, "RATE_LIMIT") ||
			strings.Contains(message, "secondary rate limit") || strings.Contains(message, "submitted too quickly"))
	if stated {
		return wait, limited
	}
	if reset, err := strconv.ParseInt(r.header.Get("X-Ratelimit-Reset"), 10, 64); err == nil && spent {
		return max(0, time.Until(time.Unix(reset, 0)).Truncate(time.Second)+time.Second), limited
	}
	return time.Minute, limited
}
