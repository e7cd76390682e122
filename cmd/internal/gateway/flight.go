package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/cmd/internal/web"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

const (
	// progressBacklog is how many reports may wait for a slow client before the oldest are dropped.
	progressBacklog = 256
	// answerWait is how long a call waits for a stateless client to come back with an answer.
	answerWait  = 10 * time.Minute
	questionKey = "question"
)

var errUnanswered = errors.New("the client did not come back with an answer")

// A flight is a call that runs beside its request, so that the request can carry progress and questions.
type flight struct {
	cancel    context.CancelCauseFunc
	progress  chan executor.Progress
	questions chan question
	done      chan reply

	mu    sync.Mutex
	steps float64
}

// A question is an elicitation.
type question struct {
	params jsontext.Value
	// answer has room for the client's result, which is nil if it sent an error.
	answer chan jsontext.Value
	// moot is closed once nobody waits for the answer.
	moot <-chan struct{}
}

func (g *Gateway) launch(x exchange, who *identity) *flight {
	ctx, cancel := context.WithCancelCause(g.life)
	f := &flight{cancel: cancel, questions: make(chan question), done: make(chan reply, 1)}
	var person executor.Person
	if x.wantsProgress() {
		f.progress = make(chan executor.Progress, progressBacklog)
		person.Step, person.Progress = f.stepped, f.progressed
	}
	if who.answers {
		person.Elicit, person.Ask = f.elicit, f.ask
	}
	g.background.Go(func() {
		defer cancel(nil)
		f.done <- g.call(ctx, x, who, person)
	})
	return f
}

// stepped makes the start of each step of a plan one unit of progress.
func (f *flight) stepped(step executor.StepReport) {
	if step.Status == events.StatusRunning && step.Total == 0 {
		f.push(executor.Progress{Message: step.Key + ": " + step.Tool}, true)
	}
}

func (f *flight) progressed(call executor.Call, progress executor.Progress) {
	inner := !call.Scope.Parent.IsZero()
	if inner {
		progress.Message = call.Tool + ": " + cmp.Or(progress.Message, "working")
	}
	f.push(progress, inner)
}

// push never blocks. Progress must only ever rise, so the reports from inside a call are counted instead of passed on.
func (f *flight) push(progress executor.Progress, inner bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if inner {
		f.steps++
		progress.Done, progress.Total = f.steps, 0
	}
	if len(f.progress) == cap(f.progress) {
		select {
		case <-f.progress:
		default:
		}
	}
	f.progress <- progress
}

// ask puts a plan's question as a form.
func (f *flight) ask(ctx context.Context, asked executor.Question) (jsontext.Value, error) {
	offered, err := newForm(asked.Schema)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Action  mcp.ElicitationResponseAction `json:"action"`
		Content jsontext.Value                `json:"content"`
	}
	result := f.elicit(ctx, jsonvalue.MustMarshal(struct {
		Message string `json:"message"`
		Schema  form   `json:"requestedSchema"`
	}{asked.Prompt, offered}))
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case jsonvalue.Unmarshal(result, &answer) != nil:
		return nil, executor.ErrNobody
	case answer.Action != mcp.ElicitationResponseActionAccept:
		return nil, executor.ErrDeclined
	default:
		return offered.answer(answer.Content)
	}
}

func (f *flight) elicit(ctx context.Context, params jsontext.Value) jsontext.Value {
	q := question{params: params, answer: make(chan jsontext.Value, 1), moot: ctx.Done()}
	select {
	case f.questions <- q:
	case <-ctx.Done():
		return nil
	}
	select {
	case answer := <-q.answer:
		return answer
	case <-ctx.Done():
		return nil
	}
}

// attend carries a flight's messages until it ends or, with a stateless client, has a question.
func (g *Gateway) attend(ctx context.Context, x exchange, f *flight) reply {
	defer context.AfterFunc(ctx, func() { f.cancel(context.Cause(ctx)) })()
	for {
		select {
		case progress := <-f.progress:
			x.report(progress)
		case q := <-f.questions:
			if x.catchUp(f); x.isStateless() {
				return g.park(x, f, q)
			}
			x.ask(ctx, q)
		case r := <-f.done:
			x.catchUp(f)
			return r
		}
	}
}

func (x exchange) catchUp(f *flight) {
	for {
		select {
		case progress := <-f.progress:
			x.report(progress)
		default:
			return
		}
	}
}

func (x exchange) report(progress executor.Progress) {
	if x.wantsProgress() {
		x.aside(request(nil, mcp.MethodNotificationProgress, struct {
			Token jsontext.Value `json:"progressToken"`
			executor.Progress
		}{x.Params.Meta.ProgressToken, progress}))
	}
}

// ask returns once the question is settled, so that a user gets one at a time.
func (x exchange) ask(ctx context.Context, q question) {
	answered := make(chan jsontext.Value, 1)
	id, forget := x.client.expect(answered)
	defer forget()
	x.aside(request(id, mcp.MethodElicitationCreate, q.params))
	select {
	case answer := <-answered:
		q.answer <- answer
		return
	case <-x.closed:
		q.answer <- nil
	case <-q.moot:
	case <-ctx.Done():
	}
	x.aside(request(nil, mcp.MethodNotificationCancelled, map[string]jsontext.Value{"requestId": id}))
}

// A parkedFlight waits for a stateless client to repeat its request with an answer. It is still one call.
type parkedFlight struct {
	*flight
	question question
	bearer   *web.Bearer
	tool     string
	unpark   func()
}

func (g *Gateway) park(x exchange, f *flight, q question) reply {
	state, life := rand.Text(), g.life
	if x.client.bearer != nil {
		life = x.client.bearer.Life
	}
	waiting, unpark := context.WithTimeoutCause(life, answerWait, errUnanswered)
	g.parked.Store(state, &parkedFlight{flight: f, question: q, bearer: x.client.bearer, tool: x.Params.Name, unpark: unpark})
	context.AfterFunc(waiting, func() {
		if _, abandoned := g.parked.LoadAndDelete(state); abandoned {
			f.cancel(context.Cause(waiting))
			x.client.share.delivered((<-f.done).reserved)
		}
	})
	type inputRequest struct {
		Method mcp.MCPMethod  `json:"method"`
		Params jsontext.Value `json:"params"`
	}
	return reply{result: jsonvalue.MustMarshal(struct {
		Type     mcp.ResultType          `json:"resultType"`
		Requests map[string]inputRequest `json:"inputRequests"`
		State    string                  `json:"requestState"`
	}{mcp.ResultTypeInputRequired, map[string]inputRequest{questionKey: {mcp.MethodElicitationCreate, q.params}}, state})}
}

func (g *Gateway) resume(ctx context.Context, x exchange) reply {
	found, _ := g.parked.Load(x.Params.RequestState)
	p, _ := found.(*parkedFlight)
	if p == nil || p.bearer != x.client.bearer || p.tool != x.Params.Name || !g.parked.CompareAndDelete(x.Params.RequestState, found) {
		return reply{code: mcp.INVALID_PARAMS, message: "no call waits under that requestState; it may have been answered, or have waited too long"}
	}
	p.unpark()
	p.question.answer <- x.Params.InputResponses[questionKey]
	return g.attend(ctx, x, p.flight)
}
