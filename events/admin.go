package events

import (
	"bytes"
	"errors"

	"github.com/nats-io/nats.go"
)

// adminSubject carries the token events, so that NATS permissions can keep them to administrators.
const adminSubject = "graph.log.admin"

var errNotAdmin = errors.New("a token event counts only on the subject " + adminSubject)

// A Token is a bearer token as the log has it: never the secret itself.
type Token struct {
	Name string `json:"name"`
	// Hash is the secret's SHA-256, in hex.
	Hash     string   `json:"hash"`
	Tools    []string `json:"tools,omitempty"`
	ReadOnly bool     `json:"read_only,omitzero"`
}

func (k Kind) needsAdmin() bool {
	return k == TokenCreated || k == TokenRevoked
}

// isTokenLine reports whether line is a token event as graph writes one. An export keeps such a line as
// it is only if it counted, and makes it a raw line otherwise, so an import can give each its subject again.
func isTokenLine(line []byte) bool {
	return bytes.HasPrefix(line, []byte(eventLine)) && bytes.HasSuffix(line, []byte("}")) &&
		bytes.Contains(line, []byte(`"kind":"token.`)) && ParseRecord(line).Kind.needsAdmin()
}

// onSubject makes a token event unreadable unless an administrator published it.
func (r Record) onSubject(subject string) Record {
	if r.Kind.needsAdmin() && (subject != adminSubject || !isTokenLine(r.Line)) {
		return Record{Line: r.Line, Leaf: r.Leaf, Unreadable: errNotAdmin}
	}
	return r
}

// OnRevoked tells revoked of each revocation as it is published, which is before its writer is answered.
// It misses those that are published while the connection is down.
func (l *Log) OnRevoked(revoked func(Token)) (stop func(), err error) {
	sub, err := l.conn.NATS.Subscribe(adminSubject, func(message *nats.Msg) {
		for _, record := range parseMessage(0, 0, message.Subject, message.Data).Records {
			if record.Kind == TokenRevoked {
				revoked(*record.Token)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Unsubscribe() }, nil
}
