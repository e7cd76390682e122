package executor

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"graph/events"
	"graph/events/broker"
	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

const (
	// After the host's restart a process takes a moment to be back; so many tries take about 3 s.
	absentTries = 30
	// secretsShared is how many of a root call's latest secrets go along with each queued call.
	secretsShared = 1000
)

var (
	errSilent  = errors.New("its process doesn't answer")
	errNotHeld = errors.New("its process no longer has it")
)

// A realValue is an input or a result that the log has only redacted. It
// goes from process to process as a reply, which is in chunks and is never stored.
type realValue struct {
	Value jsontext.Value `json:"value"`
	// Secrets are for the other side to keep out of what it records.
	Secrets []string `json:"secrets"`
}

type awaitedCall struct {
	input   *realValue
	results map[int]realValue // by attempt: only the ledger knows whose counts
}

type wantedInput struct {
	Call      events.ID `json:"call"`
	Recipient []byte    `json:"recipient"`
}

type readyResult struct {
	events.Attempt
	Worker string `json:"worker"`
}

// A worker asks the submitter for input, and to collect, upon which the submitter asks it for the result.
// That is sealed to the key in the call's request, so it is of no use to any other who asks.
func inputMethod(process string) broker.Method[wantedInput, sealedValue] {
	return broker.Method[wantedInput, sealedValue](processSubject(process, "input"))
}

func collectMethod(process string) broker.Method[readyResult, struct{}] {
	return broker.Method[readyResult, struct{}](processSubject(process, "collect"))
}

func resultMethod(process string) broker.Method[events.Attempt, sealedValue] {
	return broker.Method[events.Attempt, sealedValue](processSubject(process, "result"))
}

// askProcess outlasts a restart of the host, but not the end of the process: that is errSilent.
func askProcess[Question, Answer any](
	ctx context.Context, conn *broker.Conn, process string, method func(string) broker.Method[Question, Answer], question Question,
) (answer Answer, err error) {
	if !isProcessName(process) {
		return answer, errSilent
	}
	absent := 0
	err = conn.Do(ctx, func(ctx context.Context) (err error) {
		if answer, err = method(process).CallOnce(ctx, conn, question); errors.Is(err, nats.ErrNoResponders) {
			absent++
		}
		if absent == absentTries || errors.Is(err, context.DeadlineExceeded) {
			return errSilent
		}
		return err
	})
	return answer, err
}

func (p *Presence) serveRealValues() {
	inputMethod(p.id).Handle(p.handlers, func(_ context.Context, wanted wantedInput) (sealedValue, error) {
		p.mu.Lock()
		awaited := p.awaited[wanted.Call]
		p.mu.Unlock()
		if awaited == nil || awaited.input == nil {
			return nil, errNotHeld
		}
		return awaited.input.seal(wanted.Call, wanted.Recipient)
	})
	resultMethod(p.id).Handle(p.handlers, func(_ context.Context, attempt events.Attempt) (sealedValue, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if result, held := p.results[attempt]; held {
			return result, nil
		}
		return nil, errNotHeld
	})
	collectMethod(p.id).Handle(p.handlers, func(ctx context.Context, ready readyResult) (struct{}, error) {
		sealed, err := askProcess(ctx, p.conn, ready.Worker, resultMethod, ready.Attempt)
		if err != nil {
			return struct{}{}, err
		}
		result, err := sealed.open(ready.Call, p.key())
		p.mu.Lock()
		defer p.mu.Unlock()
		if awaited := p.awaited[ready.Call]; awaited != nil && err == nil {
			awaited.results[ready.Number] = result
		}
		return struct{}{}, err
	})
}

// recipient is the public key to which real values for this process are sealed.
func (p *Presence) recipient() []byte {
	return p.key().PublicKey().Bytes()
}

// askInput gets a call's real input from its submitter.
func (p *Presence) askInput(ctx context.Context, submitter string, call events.ID) (realValue, error) {
	sealed, err := askProcess(ctx, p.conn, submitter, inputMethod, wantedInput{Call: call, Recipient: p.recipient()})
	if err != nil {
		return realValue{}, err
	}
	return sealed.open(call, p.key())
}

// await takes a call's real result when it comes, and gives out its real input if that is not nil.
func (p *Presence) await(call events.ID, input *realValue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaited[call] = &awaitedCall{input: input, results: map[int]realValue{}}
}

// forget ends [Presence.await], and returns the results that came.
func (p *Presence) forget(call events.ID) map[int]realValue {
	p.mu.Lock()
	defer p.mu.Unlock()
	awaited := p.awaited[call]
	if delete(p.awaited, call); awaited == nil {
		return nil
	}
	return awaited.results
}

// handOver returns once the submitter has the result, or can't get it.
func (p *Presence) handOver(ctx context.Context, request *events.Request, attempt events.Attempt, result realValue) error {
	sealed, err := result.seal(attempt.Call, request.Recipient)
	if err != nil {
		return err
	}
	p.mu.Lock()
	p.results[attempt] = sealed
	p.mu.Unlock()
	_, err = askProcess(ctx, p.conn, request.Process, collectMethod, readyResult{Attempt: attempt, Worker: p.id})
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.results, attempt)
	return err
}

// withSecrets pairs a value with the secrets of its root call, and with all else that redaction took
// out of it to give clean, such as the values of this process's environment.
func withSecrets(value, clean jsontext.Value, scope *redact.Scope) realValue {
	learned := scope.Learned()
	secrets := learned[max(0, len(learned)-secretsShared):]
	before, _ := jsonvalue.Decode(value) // both have been parsed before
	after, _ := jsonvalue.Decode(clean)
	return realValue{Value: value, Secrets: appendRemoved(secrets, before, after)}
}

func appendRemoved(removed []string, before, after any) []string {
	switch before := before.(type) {
	case map[string]any:
		after, _ := after.(map[string]any)
		for name, member := range before {
			removed = appendRemoved(removed, member, after[name])
		}
	case []any:
		after, _ := after.([]any)
		for i := range min(len(before), len(after)) {
			removed = appendRemoved(removed, before[i], after[i])
		}
	case string:
		after, _ := after.(string)
		kept := strings.Split(after, redact.Placeholder)
		if before == after || len(kept) == 1 {
			break
		}
		rest := strings.TrimSuffix(strings.TrimPrefix(before, kept[0]), kept[len(kept)-1])
		for _, between := range kept[1 : len(kept)-1] {
			var secret string
			secret, rest, _ = strings.Cut(rest, between)
			removed = append(removed, secret)
		}
		removed = append(removed, rest)
	}
	return removed
}
