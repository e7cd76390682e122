package mcpclient

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"graph/executor"
)

// formEvent has the id of the call that it is about.
func formEvent(call posted) string {
	return fmt.Sprintf("data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"method\":\"elicitation/create\",\"params\":{\"message\":\"Who?\"}}\n\n", call.ID)
}

func signedBy(name string) string { return `{"action":"accept","content":{"name":"` + name + `"}}` }

// A formPair keeps two calls running until the forms of both are answered.
type formPair struct {
	calls, answers sync.WaitGroup
	resultOf       sync.Map // by the id of the form
}

func newFormPair() *formPair {
	p := &formPair{}
	p.calls.Add(2)
	p.answers.Add(2)
	return p
}

func (p *formPair) answered(answer posted) {
	p.resultOf.Store(string(answer.ID), answer.Result)
	p.answers.Done()
}

// ask replies to the call with the answer to its form.
func (p *formPair) ask(w http.ResponseWriter, call posted) {
	p.calls.Done()
	p.calls.Wait()
	emit(w, formEvent(call))
	p.answers.Wait()
	result, _ := p.resultOf.Load(string(call.ID))
	emit(w, replyEvent(call.ID, string(result.(jsontext.Value))))
}

// wantAnswers makes two calls at once, by people who sign any form with their name.
func (f fixture) wantAnswers(want func(name string) string) {
	var callers sync.WaitGroup
	for _, name := range []string{"ann", "bob"} {
		callers.Go(func() {
			sign := func(context.Context, jsontext.Value) jsontext.Value { return jsontext.Value(signedBy(name)) }
			if got := f.run(executor.Person{Elicit: sign}); string(got.Value) != want(name) {
				f.Errorf("the form of %s was answered with %s, want %s", name, got.Value, want(name))
			}
		})
	}
	callers.Wait()
}

func TestAFormOnACallsOwnStreamReachesItsCaller(t *testing.T) {
	pair := newFormPair()
	s := &script{call: pair.ask, answered: pair.answered}
	s.start(t).wantAnswers(signedBy)
}

func TestAFormOnAGETStreamIsDeclinedAmongSeveralCalls(t *testing.T) {
	pair := newFormPair()
	s := &script{
		call:     func(w http.ResponseWriter, call posted) { emit(w, fmt.Sprintf("id: %s\nretry: 1\ndata:\n\n", call.ID)) },
		resume:   func(w http.ResponseWriter, lastEvent string) { pair.ask(w, posted{ID: jsontext.Value(lastEvent)}) },
		answered: pair.answered,
	}
	s.start(t).wantAnswers(func(string) string { return declined })
}
