package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

const (
	// maxSilence is generous, since a reasoning model may send nothing while it thinks.
	maxSilence    = 5 * time.Minute
	maxReplyBytes = 8 << 20
	maxErrorBytes = 1000
)

var (
	errSilent   = fmt.Errorf("it sent nothing for %v", maxSilence)
	errTooLong  = fmt.Errorf("its reply is longer than the limit of %d MiB", maxReplyBytes>>20)
	errBrokeOff = errors.New("its reply broke off in the middle")
	errCut      = errors.New("its reply was cut short by the token limit; ask for less at a time")
	errRefused  = errors.New("it declined to answer")
)

// An outage is a failure that may pass: a rate limit, a server's error, a timeout or a broken stream.
type outage struct {
	error
	// wait is how long the provider asks to be left alone, if it says.
	wait *time.Duration
	// lasting is set if it says that asking again is of no use.
	lasting bool
}

// A sender speaks one provider's protocol. It fills in the exchange as the reply arrives.
type sender func(ctx context.Context, x *exchange) error

// An exchange is one request to one target, and its streamed reply.
type exchange struct {
	target
	prompt *prompt
	show   func(text string)

	blocks []Block
	tokens usage.Tokens

	silence  *time.Timer
	response *http.Response
	events   int
	size     int
}

func (x *exchange) run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	x.silence = time.AfterFunc(maxSilence, func() { stop(errSilent) })
	defer x.silence.Stop()
	err := x.send(ctx, x)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errSilent):
		return outage{error: errSilent}
	case err != nil:
		return err
	}
	if reply := (Message{Content: x.blocks}); strings.TrimSpace(reply.Text()) == "" && len(reply.Calls()) == 0 {
		return errors.New("its reply was empty")
	}
	return nil
}

// httpClient follows no redirect, which would carry the key and the prompt to an address that nobody configured.
func httpClient() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// listen has every byte of the response end a silence: the SDKs drop pings and comments, which are sent just for that.
func (x *exchange) listen() {
	if x.response != nil {
		x.response.Body = audible{x.response.Body, x.silence}
	}
}

type audible struct {
	io.ReadCloser
	silence *time.Timer
}

func (a audible) Read(buf []byte) (int, error) {
	a.silence.Reset(maxSilence)
	return a.ReadCloser.Read(buf)
}

// heard notes an event that adds some text to the reply.
func (x *exchange) heard(texts ...string) error {
	x.events++
	for _, text := range texts {
		x.size += len(text)
	}
	if x.size > maxReplyBytes {
		return errTooLong
	}
	return nil
}

// ending reads a stop reason of either protocol, or of a compatible server. Only
// one that is known to mean a whole reply passes: servers also stop when they give up.
func ending(reason string) error {
	switch strings.ToLower(reason) {
	case "stop", "tool_calls", "function_call", "end_turn", "tool_use", "stop_sequence", "eos", "eos_token":
		return nil
	case "length", "model_length", "max_tokens", "model_context_window_exceeded":
		return errCut
	case "content_filter", "refusal":
		return errRefused
	default:
		return outage{error: fmt.Errorf("%w, with the stop reason %.100q", errBrokeOff, reason)}
	}
}

// unfinished explains a reply that never reached its end. body is the provider's own word on that, if any.
func (x *exchange) unfinished(cause error, body string) error {
	r := x.response
	switch {
	case r == nil:
		return outage{error: fmt.Errorf("it can't be reached: %w", cause)}
	case r.StatusCode >= http.StatusMultipleChoices:
		return x.refused(body)
	case body != "":
		return outage{error: fmt.Errorf("%w: %s", errBrokeOff, complaint(body))}
	case x.events == 0 && !strings.Contains(r.Header.Get("Content-Type"), "event-stream"):
		return fmt.Errorf("it answered with %q and not with a stream of events (check base_url in [providers.%s])", r.Header.Get("Content-Type"), x.Provider)
	case cause != nil:
		return outage{error: fmt.Errorf("%w: %w", errBrokeOff, cause)}
	default:
		return outage{error: errBrokeOff}
	}
}

// refused tells an outage from an HTTP error that would come again, as both SDKs do.
func (x *exchange) refused(body string) error {
	status, advice := x.response.StatusCode, x.response.Header.Get("X-Should-Retry")
	err := errors.New(strings.TrimSuffix(fmt.Sprintf("HTTP %d: %s", status, cmp.Or(complaint(body), http.StatusText(status))), ": "))
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests,
		status >= http.StatusInternalServerError, advice == "true":
		return outage{error: err, wait: retryAfter(x.response.Header), lasting: advice == "false"}
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w (check api_key in [providers.%s])", err, x.Provider)
	default:
		return err
	}
}

// complaint is the message in the body of an error, which both protocols put in the same place.
func complaint(body string) string {
	var parsed struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	_ = jsonvalue.Unmarshal(jsontext.Value(body), &parsed) // a proxy's page is shown as it is
	return FitText(cmp.Or(parsed.Error.Message, strings.TrimSpace(body)), maxErrorBytes)
}

func retryAfter(header http.Header) *time.Duration {
	for _, form := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if count, err := strconv.ParseFloat(header.Get(form.name), 64); err == nil && count >= 0 {
			return new(time.Duration(min(count, 1e9) * float64(form.unit)))
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return new(max(time.Until(at), 0))
	}
	return nil
}
