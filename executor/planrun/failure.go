package planrun

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog/template"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

const (
	kindAssertion = "assertion"
	kindEmptyData = "empty_data"
	// KindUnconfirmed marks a resume that stopped because it may not repeat a call unasked.
	KindUnconfirmed = "unconfirmed"
)

// A Failure is the result of a plan that failed.
type Failure struct {
	Error string `json:"error"`
	Kind  string `json:"kind,omitzero"`
	Step  string `json:"step,omitzero"`

	halted bool
}

func failureOf(err error) *Failure {
	f := &Failure{Error: err.Error()}
	if step, ok := errors.AsType[*stepError](err); ok {
		f.Step = step.key
	}
	if errors.Is(err, template.ErrEmptyData) {
		f.Kind = kindEmptyData
	}
	_, f.halted = errors.AsType[halt](err)
	return f
}

// An Exit is an exit step that has fired. It leaves the plan as an error does.
type Exit struct {
	Status  string `json:"status"`
	Message string `json:"message"`
	Reason  string `json:"reason,omitzero"`
	Step    string `json:"step"`

	output jsontext.Value
}

func (e *Exit) Error() string {
	return cmp.Or(e.Message, "the plan exited at step "+e.Step)
}

// A halt ends a run whatever on_error says, since it is no failure of the step itself.
type halt struct{ error }

func endsThePlan(err error) bool {
	_, halted := errors.AsType[halt](err)
	_, exited := errors.AsType[*Exit](err)
	return halted || exited
}

// A stepError names the innermost step that failed.
type stepError struct {
	key, tool string
	item      *int
	cause     error
}

func (e *stepError) Unwrap() error { return e.cause }

func (e *stepError) Error() string {
	verb := "failed"
	if _, halted := errors.AsType[halt](e.cause); halted {
		verb = "stopped"
	}
	switch {
	case e.tool == "":
		return fmt.Sprintf("the plan's %s %s: %v", e.key, verb, e.cause)
	case e.item != nil:
		return fmt.Sprintf("step %s (%s) %s on item %d: %v", e.key, e.tool, verb, *e.item, e.cause)
	default:
		return fmt.Sprintf("step %s (%s) %s: %v", e.key, e.tool, verb, e.cause)
	}
}

// A toolError is a call that did not end ok.
type toolError struct {
	outcome executor.Outcome
	key     string
}

func (e toolError) Error() string {
	const most = 2000
	var said struct {
		Error    string   `json:"error"`
		Message  string   `json:"message"`
		Text     string   `json:"text"`
		Stderr   string   `json:"stderr"`
		Problems []string `json:"problems"`
	}
	_ = jsonvalue.Unmarshal(e.outcome.Value, &said) // a result of another form is shown as it is
	text := cmp.Or(said.Error, said.Message, said.Text, string(e.outcome.Value))
	if detail := cmp.Or(strings.Join(said.Problems, "; "), said.Stderr); detail != "" {
		text += ": " + detail
	}
	if len(text) > most {
		// A cut inside a word could leave half a secret, which redaction would not know.
		text = text[:max(strings.LastIndexAny(text[:most], " \n,"), 0)] + "…"
	}
	return text
}
