package events

import "github.com/nats-io/nats.go"

// tokenSubject carries the token events, so that a gateway can hear those alone.
const tokenSubject = "graph.log.tokens.admin"

// A Token is a bearer token as the log has it: never the secret itself.
type Token struct {
	Name string `json:"name"`
	// Hash is the secret's SHA-256, in hex.
	Hash     string   `json:"hash"`
	Tools    []string `json:"tools,omitempty"`
	ReadOnly bool     `json:"read_only,omitzero"`
}

func (k Kind) isToken() bool {
	return k == TokenCreated || k == TokenRevoked
}

// OnRevoked tells revoked of each revocation as it is published, which is before its writer is answered.
// It misses those that are published while the connection is down.
func (l *Log) OnRevoked(revoked func(Token)) (stop func(), err error) {
	sub, err := l.conn.NATS.Subscribe(tokenSubject, func(message *nats.Msg) {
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
