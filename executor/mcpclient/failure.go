package mcpclient

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// A fate is what became of a request that failed.
type fate string

const (
	fateFailed     fate = "failed"      // it was refused, or never sent
	fateNotStarted fate = "not started" // the server's process did not get as far as the handshake
	fateResend     fate = "resend"      // it did not run, and a new session would take it
	fateLost       fate = "lost"        // it was sent, and may have run
)

// A failure is a request's error in a form that can cross the host's socket.
type failure struct {
	Fate    fate   `json:"fate"`
	Message string `json:"message"`
	// Stderr is the end of the server's, not yet redacted.
	Stderr string `json:"stderr,omitzero"`
	// Code and Data are those of the server's own JSON-RPC error.
	Code int            `json:"code,omitzero"`
	Data jsontext.Value `json:"data,omitzero"`
}

func (f *failure) Error() string { return f.Message }

func failuref(fate fate, format string, args ...any) *failure {
	return &failure{Fate: fate, Message: fmt.Sprintf(format, args...)}
}

// asFailure returns a copy that the caller may change.
func asFailure(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return new(*f)
	}
	return &failure{Fate: fateFailed, Message: err.Error()}
}

// The causes with which a request's context ends, where the pool has to tell them apart.
var (
	// errAbandoned has the server's process stopped once nobody else is using it, since it may be stuck or still at work.
	errAbandoned = errors.New("the caller gave up")
	// errSlow lets a server go on starting, for the next caller.
	errSlow = fmt.Errorf("no answer in %s", listPatience)
)
