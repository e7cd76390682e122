package cluster

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"graph/cmd/internal/graphtest"
	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// publish is a client other than graph, on the one subject that its role has for events. tail follows the event in its line.
func (s site) publish(role broker.Role, event events.Event, tail string) {
	s.t.Helper()
	event.Format, event.ID = events.Format, events.NewID()
	line := fmt.Sprintf(`{"event":%s%s}`, jsonvalue.MustMarshal(event), tail)
	if record := events.ParseRecord([]byte(line)); record.Unreadable != nil {
		s.t.Fatal(record.Unreadable)
	}
	_, err := s.connect(role).JetStream.Publish(s.t.Context(), "graph.log.events."+string(role), []byte(line+"\n"))
	s.Must(err)
}

func (s site) logOf(role broker.Role) *events.Log {
	return events.Open(s.connect(role), events.Options{})
}

func TestAnEventCountsOnlyFromARoleThatMayWriteIt(t *testing.T) {
	s, _ := listening(t)
	noteTool(s.World)
	queued, err := events.ParseID(submit(s.World, "user__note", `{"n": 1}`))
	s.Must(err)
	attempt, by := events.Attempt{Call: queued, Number: 1}, &events.Origin{}
	hostsOwn := []events.Event{
		{Kind: events.LogSealed, Seal: &events.Seal{Checkpoint: "no checkpoint"}},
		{Kind: events.LogDamaged, Damage: &events.Damage{}, By: by},
		{Kind: events.TokenCreated, Token: &events.Token{Name: "mine"}, By: by},
		{Kind: events.CallReleased, Release: &events.Release{Attempt: attempt, Queue: "jobs"}},
	}
	skipped := 0
	for role, forbidden := range map[broker.Role][]events.Event{broker.Worker: hostsOwn, broker.Submitter: append(hostsOwn,
		events.Event{Kind: events.CallClaimed, Claim: &events.WorkerClaim{Attempt: attempt}},
		events.Event{Kind: events.CallEnded, Ending: &events.Ending{Call: queued, Attempt: 1, Status: events.StatusOK}},
		events.Event{Kind: events.WorkerStarted, Worker: &events.Worker{Queue: "jobs", Project: "mine"}},
	)} {
		for _, event := range forbidden {
			for _, event.Writer = range []events.Writer{events.BySubmitter, events.ByWorker, events.ByTrusted} {
				s.publish(role, event, "")
				skipped++
			}
		}
		request := events.Event{Kind: events.CallRequested, Writer: events.Writer(role), Request: &events.Request{Tool: "user__bad"}, Digest: []byte("wrong")}
		for _, tail := range []string{``, `,"payload":{}`, `,"object":"no hash"`} {
			s.publish(role, request, tail)
			skipped++
		}
	}
	// These are well written, and the ledger knows that the calls are not theirs to end.
	direct := logtest.Request("user__direct", "{}")
	presence := executor.NewPresence(s.connect(broker.Administrator))
	defer presence.Close()
	_, leave := presence.Enter(t.Context(), direct.ID)
	defer leave()
	direct.Request.Process = presence.ID()
	s.Must(s.logOf(broker.Administrator).Append(t.Context(), direct))
	s.Must(s.logOf(broker.Worker).Append(t.Context(), logtest.Ending(direct, events.StatusOK, "{}")))
	s.Must(s.logOf(broker.Submitter).Append(t.Context(), logtest.Ending(events.Draft{Event: events.Event{ID: queued}}, events.StatusOK, "{}")))

	s.Graph("log", "export", "backup")
	moved := s.WithDataDir("moved")
	moved.Graph("log", "import", "backup")
	for _, w := range []*graphtest.World{moved, s.World} {
		w.Graph("log", "verify", "--strict", "--json").Prints(fmt.Sprintf(`"unreadable": %d`, skipped))
		w.Graph("token", "list", "--json").Prints(`"count": 0`)
		if calls := w.Calls(); len(calls) != 2 || calls[0].Status == events.StatusOK || calls[1].Status != events.StatusQueued {
			t.Errorf("the calls are %+v", calls)
		}
	}
	s.as(broker.Submitter).Graph("call", "cancel", submit(s.World, "user__note", `{"n": 2}`)).Prints("cancelled")
	s.startWorker()
	s.Graph("call", "wait", queued.String())
}

func TestSubmittersRedactOnlyByWhatWorkersRecorded(t *testing.T) {
	s, _ := listening(t)
	s.Write(".graph/tools/pay.yaml", "name: pay\ndescription: Pays.\nkind: exec\ncommand: echo\nargs: ['{}']\n"+
		"input_schema: {type: object, properties: {pin: {type: string, writeOnly: true}}}\n")
	client := s.as(broker.Submitter)
	client.Graph("tool", "list")
	var recorded events.ToolChange
	s.Must(s.logOf(broker.Administrator).Read(t.Context(), events.Position{}, 1, func(message *events.Message) error {
		for _, record := range message.Records {
			if record.Tool.Name == "user__pay" {
				recorded = *record.Tool
			}
		}
		return nil
	}))
	define := func(digest string) {
		change := recorded
		change.Definition = digest
		unmarked := events.Draft{Event: events.Event{Kind: events.ToolDefined, Tool: &change}, Payload: []byte(`{"name":"user__pay"}`)}
		s.Must(s.logOf(broker.Submitter).Append(t.Context(), unmarked))
	}
	define("another")
	define(recorded.Definition)
	s.startWorker()
	for range 2 {
		client.In("../elsewhere").Run("call", "submit", "user__pay", `{"pin": "4711"}`, "--queue", "jobs").Exits(1).Says("input.pin", "--wait")
		define("another")
	}
}

func TestAPayloadThatASubmitterNeverStoredIsNoDamage(t *testing.T) {
	s, _ := listening(t)
	s.ShellTool("quiet", "echo {}")
	ctx, input := t.Context(), strings.Replace(largeInput(), ": ", ":", 1)
	sum := sha256.Sum256([]byte(input))
	digest, object := sha256.Sum256(sum[:]), hex.EncodeToString(sum[:])
	request := events.Event{Kind: events.CallRequested, Writer: events.BySubmitter, Request: &events.Request{Tool: "user__bad"}, Digest: digest[:]}
	s.publish(broker.Submitter, request, `,"object":"`+object+`"`)
	_, err := s.connect(broker.Submitter).JetStream.Publish(ctx,
		"$O.GRAPH_PAYLOADS.M."+base64.URLEncoding.EncodeToString([]byte(object)), []byte(`{"nuid": "no subject", "chunks": 1}`))
	s.Must(err)
	s.Run("call", "show", s.Calls()[0].ID.String()).Exits(1).Says("is lost")
	s.Graph("log", "export", "backup")
	s.Graph("log", "verify", "--strict").Prints("intact", "absent", "1 large payload")
	s.WithDataDir("moved").Graph("log", "import", "backup")

	// The name has been taken, and whoever has those bytes still stores them.
	s.WithStdin(input).Graph("tool", "test", "user__quiet", "-")
	s.Graph("log", "verify", "--json").Prints(`"absent": 0`)
}

func TestASubmittersPayloadThatGoesAfterItsSealIsDamage(t *testing.T) {
	s, _ := listening(t)
	s.ShellTool("quiet", "echo {}")
	s.as(broker.Submitter).WithStdin(largeInput()).Graph("tool", "test", "user__quiet", "-")
	s.Graph("log", "checkpoint")
	payloads, err := s.connect(broker.Administrator).JetStream.Stream(t.Context(), "OBJ_GRAPH_PAYLOADS")
	s.Must(err)
	s.Must(payloads.Purge(t.Context()))
	s.Run("log", "verify").Exits(4).Says("is lost")
	s.Graph("log", "accept-damage")
	s.Graph("log", "verify").Prints("not whole")
}

func TestAHolderOfTheSameRoleHearsNoRealValue(t *testing.T) {
	s, _ := listening(t)
	secret := "correct-horse-" + "battery"
	s.ShellTool("login", `printf '{"password": "%s"}' "$1"`, "{{input.password}}")
	s.startWorker()
	heard := make(chan *nats.Msg, 10_000)
	var listeners []*nats.Conn
	for _, role := range []broker.Role{broker.Submitter, broker.Worker} {
		conn := s.connect(role).NATS
		_, err := conn.ChanSubscribe("_INBOX."+string(role)+".>", heard)
		s.Must(err)
		s.Must(conn.Flush())
		listeners = append(listeners, conn)
	}
	s.as(broker.Submitter).Graph("call", "submit", "user__login", `{"password": "`+secret+`"}`, "--queue", "jobs", "--wait").Prints(secret)
	for _, conn := range listeners {
		s.Must(conn.Flush())
	}
	if len(heard) == 0 {
		t.Error("nothing was heard")
	}
	for range len(heard) {
		reply := (<-heard).Data
		var decoded []byte
		if _ = jsonvalue.Unmarshal(reply, &decoded); strings.Contains(string(reply)+string(decoded), secret) {
			t.Errorf("heard %s", reply)
		}
	}
}
