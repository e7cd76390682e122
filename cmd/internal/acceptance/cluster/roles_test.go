package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"gopkg.in/yaml.v3"

	"graph/events"
	"graph/events/broker"
)

// This reads the configs with the environment that the Compose file gives a node.
func TestTheDeployedConfigsGrantWhatTheRolesDo(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(filepath.Join(deploy, "compose.yaml"))
	must(err)
	var compose struct {
		Services map[string]struct{ Environment map[string]string }
	}
	must(yaml.Unmarshal(text, &compose))
	for name, value := range compose.Services["nats1"].Environment {
		t.Setenv(name, value)
	}
	for _, name := range []string{"node.conf", "users.conf"} {
		text, err := os.ReadFile(filepath.Join(deploy, "nats", name))
		must(errors.Join(err, os.WriteFile(filepath.Join(dir, name), text, 0o600)))
	}
	t.Chdir(dir)
	files, err := broker.CreateCredentials("secrets", broker.Roles()...)
	must(err)
	must(files.WriteNodeFiles([]string{"nats1"}))
	options, err := server.ProcessConfigFile("node.conf")
	must(err)

	if !options.SyncAlways || options.TLSConfig == nil || options.AllowNonTLS || len(options.Routes) != 3 || options.StoreDir != "/data" ||
		len(options.Users) > 0 || len(options.Nkeys) != len(broker.Roles()) || options.NoAuthUser != "" {
		t.Fatalf("a node would run with %+v", options)
	}
	keys, err := os.ReadFile("secrets/keys.conf")
	must(err)
	for i, role := range broker.Roles() {
		user := options.Nkeys[i]
		if !strings.Contains(string(keys), strings.ToUpper(string(role))+`_KEY: "`+user.Nkey) {
			t.Errorf("user %d is not the %s", i+1, role)
		}
		if diff := cmp.Diff(role.Permissions(), user.Permissions); diff != "" {
			t.Errorf("%s (-role.go +users.conf):\n%s", role, diff)
		}
	}
}

func TestTheServerKeepsEachRoleToItsPart(t *testing.T) {
	t.Parallel()
	t.Run("host", func(t *testing.T) {
		s, _ := listening(t)
		checkRoles(s)
	})
	t.Run("cluster", func(t *testing.T) {
		c := newCluster(t)
		c.startReplica("replica")
		checkRoles(c.site)
	})
}

func checkRoles(s site) {
	s.ShellTool("quiet", "echo {}")
	s.as(broker.Submitter).WithStdin(largeInput()).Graph("tool", "test", "user__quiet", "-")
	process := events.NewID().String()
	neither := []string{
		"$JS.API.STREAM.DELETE.GRAPH", "$JS.API.STREAM.UPDATE.GRAPH", "$JS.API.STREAM.PURGE.GRAPH", "$JS.API.STREAM.MSG.DELETE.GRAPH",
		"$JS.API.STREAM.DELETE.OBJ_GRAPH_PAYLOADS", "$JS.API.STREAM.PURGE.OBJ_GRAPH_PAYLOADS", "$JS.API.DIRECT.GET.OBJ_GRAPH_PAYLOADS",
		"$JS.API.STREAM.CREATE.OTHER", "$JS.API.CONSUMER.DELETE.GRAPH.queue", "graph.host.stop", "graph.query.damage.accept", "graph.replicas",
		"graph.log.tokens.admin", "graph.log.events.admin", "graph.log.queue.q.admin",
	}
	unheard := []string{">", "_INBOX.>", "_INBOX.*.>", "_INBOX.admin.>", "graph.process.>", "graph.process.*." + process + ".collect", "graph.query.>", "graph.log.>"}
	s.checkRefused(broker.Worker, neither, append(unheard, "_INBOX.submitter.>", "graph.process.submitter.>"))
	s.checkRefused(broker.Submitter,
		append(neither, "graph.log.events.worker", "graph.log.queue.q.worker",
			"$JS.API.CONSUMER.CREATE.GRAPH.queue", "$JS.API.CONSUMER.MSG.NEXT.GRAPH.queue", broker.Administrator.ProcessSubject(process, "input")),
		append(unheard, "_INBOX.worker.>", "graph.process.worker.>", "graph.workers.all"))

	// What the permissions allow must do no harm either.
	ctx, conn := s.t.Context(), s.connect(broker.Submitter)
	payloads, err := conn.JetStream.Stream(ctx, "OBJ_GRAPH_PAYLOADS")
	s.Must(err)
	described, err := payloads.GetLastMsgForSubject(ctx, "$O.GRAPH_PAYLOADS.M.>")
	s.Must(err)
	for _, subject := range []string{"graph.log.events.submitter", described.Subject} {
		if _, err := conn.JetStream.PublishMsg(ctx, &nats.Msg{Subject: subject, Header: nats.Header{jetstream.MsgRollup: {jetstream.MsgRollupAll}}}); err == nil {
			s.t.Errorf("a rollup was taken on %s", subject)
		}
	}
	_, err = conn.JetStream.Publish(ctx, described.Subject, []byte(`{"deleted": true}`))
	s.Must(err)
	s.Must(conn.NATS.PublishRequest("$JS.API.STREAM.INFO.GRAPH", "graph.host.stop", nil))
	s.Must(conn.NATS.PublishRequest("graph.host.status", "graph.log.tokens.admin", []byte("{}")))
	s.checkNoTokenByDelivery()
	admin := s.as(broker.Administrator)
	admin.Graph("log", "verify")
	admin.Graph("status", "--json").Prints(`"running": true`, `"damage": null`)
	if tokens := admin.Graph("token", "list", "--json").Stdout; strings.Contains(tokens, "unauthorized") {
		s.t.Errorf("a worker made a token: %s", tokens)
	}
}

// checkNoTokenByDelivery has a worker queue a token event, and name the administrators' subject for its delivery.
func (s site) checkNoTokenByDelivery() {
	ctx, conn := s.t.Context(), s.connect(broker.Worker)
	line := `{"event":{"v":1,"id":"` + events.NewID().String() + `","kind":"token.created","at":"2026-01-01T00:00:00Z",` +
		`"token":{"name":"unauthorized","hash":"` + strings.Repeat("0", 64) + `"},"by":{"actor":"a","actor_kind":"user","surface":"cli"}}}`
	if record := events.ParseRecord([]byte(line)); record.Unreadable != nil {
		s.t.Fatal(record.Unreadable)
	}
	_, err := conn.JetStream.Publish(ctx, "graph.log.queue.own.worker", []byte(line+"\n"))
	s.Must(err)
	_, err = conn.JetStream.CreateConsumer(ctx, "GRAPH", jetstream.ConsumerConfig{Durable: "own", FilterSubject: "graph.log.queue.own.*"})
	s.Must(err)
	s.Must(conn.NATS.PublishRequest("$JS.API.CONSUMER.MSG.NEXT.GRAPH.own", "graph.log.tokens.admin", []byte(`{"batch": 1, "no_wait": true}`)))
	// Pulls are served in order, so once this one is over the first has been dealt with.
	_, err = conn.NATS.Request("$JS.API.CONSUMER.MSG.NEXT.GRAPH.own", []byte(`{"batch": 1, "no_wait": true}`), broker.ReplyTimeout)
	s.Must(err)
}

// checkRefused goes by the server's own word, which comes before its answer to a flush.
func (s site) checkRefused(role broker.Role, publish, subscribe []string) {
	conn := s.connect(role).NATS
	conn.SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	check := func(subject string, err error) {
		s.Must(errors.Join(err, conn.Flush()))
		if last := conn.LastError(); !errors.Is(last, nats.ErrPermissionViolation) || !strings.Contains(last.Error(), `"`+subject+`"`) {
			s.t.Errorf("the %s may use %s", role, subject)
		}
	}
	for _, subject := range publish {
		check(subject, conn.Publish(subject, []byte("{}")))
	}
	for _, subject := range subscribe {
		_, err := conn.SubscribeSync(subject)
		check(subject, err)
	}
}
