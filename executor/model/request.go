package model

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/config"
	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

const (
	attemptsPerModel = 3
	firstBackoff     = 500 * time.Millisecond
	// A provider that asks for more patience than maxWait is left for the next one.
	maxWait = time.Minute
	// A shorter key is a stand-in for a server that wants none, and would match ordinary words.
	minKey = 8
)

// A prompt is all that a model is sent.
type prompt struct {
	System       string
	Tools        []Tool
	Messages     []Message
	OutputSchema jsontext.Value
	// Unchanged is the index of the first message before which the prompt is still as it was when that message was written.
	Unchanged int
}

// A Reply is the recorded result of a request. One that failed has an Error, and whatever content had come.
type Reply struct {
	Error    string          `json:"error,omitzero"`
	Content  []Block         `json:"content,omitempty"`
	Attempts []usage.Attempt `json:"attempts"`
}

// A request is a prompt on its way through a role's models.
type request struct {
	client  *Client
	prompt  *prompt
	stream  bool
	secrets func(*ToolCall) []string
	tell    func(executor.ModelReport)
	reply   Reply
}

func (r *request) run(ctx context.Context, role string, call executor.Call) executor.Result {
	if r.tell = call.Scope.Person.Model; r.tell == nil {
		r.tell = func(executor.ModelReport) {}
	}
	r.tell(executor.ModelReport{Waiting: role})
	err := r.askInTurn(ctx, role)
	r.tell(executor.ModelReport{Done: true})
	result := executor.Result{Status: events.StatusOK, Secret: r.secretInputs()}
	if err != nil && ctx.Err() != nil {
		result.Status, r.reply.Error = events.StatusCancelled, context.Cause(ctx).Error()
	} else if err != nil {
		result.Status, r.reply.Error = events.StatusError, err.Error()
	}
	result.Value = jsonvalue.MustMarshal(r.reply)
	return result
}

// secretInputs marks in the reply what the tools' own calls will mark, since the reply is recorded first.
func (r *request) secretInputs() (pointers []string) {
	for i, block := range r.reply.Content {
		if block.Call == nil || r.secrets == nil {
			continue
		}
		for _, pointer := range r.secrets(block.Call) {
			pointers = append(pointers, fmt.Sprintf("/content/%d/tool_call%s", i, pointer))
		}
	}
	return pointers
}

// askInTurn moves on to a fallback only after an outage.
func (r *request) askInTurn(ctx context.Context, role string) error {
	choices, err := r.client.choices(role)
	if err != nil {
		return err
	}
	var failures []string
	for i, choice := range choices {
		err := r.askPatiently(ctx, choice)
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Sprintf("%s/%s: %v", choice.Provider, choice.Model, err))
		if _, passing := errors.AsType[outage](err); !passing || ctx.Err() != nil {
			break
		}
		if i+1 < len(choices) {
			r.tell(executor.ModelReport{Retry: fmt.Sprintf("%s; falling back to %s/%s", failures[i], choices[i+1].Provider, choices[i+1].Model)})
		}
	}
	return fmt.Errorf("the %s model failed: %s", role, strings.Join(failures, "; "))
}

// askPatiently does the retrying itself: the SDKs don't retry a stream that breaks off, and would hide the attempts from the log.
func (r *request) askPatiently(ctx context.Context, choice config.Fallback) error {
	t, err := r.client.target(choice)
	if err != nil {
		return err
	}
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, 2*backoff {
		err := r.askOnce(ctx, t)
		down, passing := errors.AsType[outage](err)
		if !passing || down.lasting || ctx.Err() != nil {
			return err
		}
		wait := backoff - rand.N(backoff/4)
		if down.wait != nil {
			wait = *down.wait
		}
		switch {
		case wait > maxWait:
			return fmt.Errorf("%w (it asks for a wait of %v)", err, wait.Round(time.Second))
		case attempt == attemptsPerModel:
			return fmt.Errorf("%w (tried %d times)", err, attempt)
		}
		slog.Info("retrying a model", "model", t, "error", err, "wait", wait)
		r.tell(executor.ModelReport{Retry: fmt.Sprintf("%s: %v; trying again in %v", t, err, wait.Round(100*time.Millisecond))})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *request) askOnce(ctx context.Context, t target) error {
	x := &exchange{target: t, prompt: r.prompt, show: func(text string) {
		if r.stream && text != "" {
			r.tell(executor.ModelReport{Text: text})
		}
	}}
	err := r.client.withoutCredentials(x.run(ctx))
	attempt := usage.Attempt{Provider: t.Provider, Model: t.Model, Tokens: x.tokens}
	if price, priced := r.client.Config.Pricing[t.Model]; priced {
		attempt.Price = &price
	}
	if err != nil {
		attempt.Error = err.Error()
	}
	r.reply.Attempts = append(r.reply.Attempts, attempt)
	r.reply.Content = x.blocks
	return err
}

// withoutCredentials is for errors, in which servers like to repeat the key that they were sent.
func (c *Client) withoutCredentials(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, credential := range c.Config.Credentials() {
		if len(credential) >= minKey {
			text = strings.ReplaceAll(text, credential, redact.Placeholder)
		}
	}
	if down, passing := errors.AsType[outage](err); passing {
		down.error = errors.New(text)
		return down
	}
	return errors.New(text)
}
