package broker

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
)

// A Role is what the holder of some credentials may do. deploy/nats/users.conf says the same to an outside server.
type Role string

// The roles. Each may do all that those before it may, except listen in their place.
const (
	Submitter     Role = "submitter" // makes calls and reads the log
	Worker        Role = "worker"    // takes calls from queues
	Replica       Role = "serve"     // creates and seals the log, answers queries and records tokens
	Administrator Role = "admin"     // anything; whoever reaches a host through its data directory is one
)

// Roles lists them all.
func Roles() []Role {
	return []Role{Submitter, Worker, Replica, Administrator}
}

// ErrForbidden means that the credentials in use don't allow what was asked.
var ErrForbidden = errors.New("not permitted")

const (
	inboxes         = "_INBOX."
	processSubjects = "graph.process."
)

// inbox starts the subjects of the replies to this role, so that no other role can subscribe to them.
func (r Role) inbox() string {
	return inboxes + string(r)
}

// ProcessSubject is where a process of this role answers. No other role but the administrator's can subscribe to it.
func (r Role) ProcessSubject(id, verb string) string {
	return processSubjects + string(r) + "." + id + "." + verb
}

// Permissions are the subjects of the role; nil allows all.
//
// They grant no allow_responses: whoever sent itself a request could then publish to any subject.
// Nor direct gets, which would copy a stored message to whatever subject was named for the reply.
func (r Role) Permissions() *server.Permissions {
	if r == Administrator {
		return nil
	}
	writer := string(r) // ends the subjects of its events
	if r == Replica {
		writer = string(Administrator)
	}
	publish := &server.SubjectPermission{
		Allow: []string{
			inboxes + ">",
			"graph.log.events." + writer, "graph.log.queue.*." + writer, "$O.GRAPH_PAYLOADS.>",
			"$JS.API.STREAM.INFO.GRAPH", "$JS.API.STREAM.INFO.OBJ_GRAPH_PAYLOADS",
			"$JS.API.STREAM.MSG.GET.GRAPH", "$JS.API.STREAM.MSG.GET.OBJ_GRAPH_PAYLOADS",
			"graph.host.status", "graph.query.>", "graph.workers.*",
			"graph.process.*.*.running", "graph.process.*.*.cancel", "graph.process.*.*.result",
		},
		Deny: []string{
			"graph.query.replay", "graph.query.check",
			"graph.query.damage.report", "graph.query.damage.withdraw", "graph.query.damage.accept",
		},
	}
	subscribe := &server.SubjectPermission{Allow: []string{r.inbox() + ".>", processSubjects + string(r) + ".>"}}
	// A consumer's name is one token, so whoever may make or read any consumer may do so to a queue's.
	if r != Submitter {
		publish.Allow = append(publish.Allow,
			"$JS.API.CONSUMER.CREATE.GRAPH.*.graph.log.queue.*.*", "$JS.API.CONSUMER.MSG.NEXT.GRAPH.*", "$JS.ACK.>",
			"graph.process.*.*.input", "graph.process.*.*.collect")
		subscribe.Allow = append(subscribe.Allow, "graph.workers.*")
	}
	if r == Replica {
		publish.Deny = nil
		publish.Allow = append(publish.Allow,
			"graph.log.tokens.admin", "graph.replicas", settingsSubject, "$JS.API.CONSUMER.CREATE.GRAPH.*", "$JS.API.CONSUMER.DELETE.GRAPH.*",
			"$JS.API.STREAM.CREATE.GRAPH", "$JS.API.STREAM.CREATE.OBJ_GRAPH_PAYLOADS", "$JS.API.STREAM.PURGE.OBJ_GRAPH_PAYLOADS")
		subscribe.Allow = append(subscribe.Allow, "graph.host.status", "graph.query.>", "graph.replicas", "graph.log.tokens.admin")
	}
	return &server.Permissions{Publish: publish, Subscribe: subscribe}
}

// Permit fails with [ErrForbidden] if the connection's role may not publish to subject. The server
// is what enforces that, but it answers a forbidden request with silence.
func (c *Conn) Permit(subject string) error {
	if c.permissions == nil {
		return nil
	}
	matches := func(pattern string) bool { return server.SubjectMatchesFilter(subject, pattern) }
	if rules := c.permissions.Publish; slices.ContainsFunc(rules.Allow, matches) && !slices.ContainsFunc(rules.Deny, matches) {
		return nil
	}
	return fmt.Errorf("%w: the role %s may not use %s; set GRAPH_NATS_CREDS to credentials that may, such as admin.creds", ErrForbidden, c.Role, subject)
}

// IsInbox reports whether a reply may go to subject. The server does not check what
// a request names, so an answer sent anywhere else would lend the asker our permissions.
func IsInbox(subject string) bool {
	return strings.HasPrefix(subject, inboxes)
}
