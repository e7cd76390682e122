package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"graph/events"
	"graph/events/broker"
	"graph/events/logtest"
	"graph/projections"
)

// largeInput goes to the object store.
func largeInput() string {
	return `{"text": "` + rand.Text() + strings.Repeat(" word", 60_000) + `"}`
}

// A load records whole calls, and asks for each as soon as it is acknowledged.
type load struct {
	count   atomic.Int64
	running sync.WaitGroup
	stop    func()
	acked   sync.Map
}

func startLoad(c cluster) *load {
	l := &load{}
	stopped, stop := context.WithCancel(c.t.Context())
	l.stop = func() { stop(); l.running.Wait() }
	c.t.Cleanup(l.stop)
	for writer := range 4 {
		conn := c.connect(broker.Submitter)
		log := events.Open(conn, events.Options{})
		queries := projections.NewClient(conn, log)
		l.running.Go(func() {
			for round := 0; stopped.Err() == nil; round++ {
				request := logtest.Request("user__load", "{}")
				if writer == 0 && round%5 == 0 {
					request = logtest.Request("user__load", strings.Replace(largeInput(), ": ", ":", 1))
				}
				ending := events.Event{Kind: events.CallEnded, Ending: &events.Ending{Call: request.ID, Status: events.StatusOK}}
				if err := log.Append(context.Background(), request, events.Draft{Event: ending, Payload: []byte("{}")}); err != nil {
					c.t.Errorf("append: %v", err)
					return
				}
				l.acked.Store(request.ID, true)
				if call, err := queries.Call(context.Background(), request.ID); err != nil || call.Status != events.StatusOK {
					c.t.Errorf("a call that had returned is %q: %v", call.Status, err)
					return
				}
				l.count.Add(1)
			}
		})
	}
	return l
}

func (l *load) waitForMore(c cluster) {
	target := l.count.Load() + 60
	c.WaitFor("calls to go on", func() bool { return l.count.Load() >= target || c.t.Failed() })
}

func TestKillingTheLeaderLosesNothing(t *testing.T) {
	const queued = 200
	c := newCluster(t)
	noteTool(c.World)
	client := c.as(broker.Submitter)
	// Both at once, since each would create the log.
	first, second := c.as(broker.Replica).WithDataDir("first").Start("serve"), c.startReplica("second")
	if c.waitUntilSays(first, "as a replica"); strings.Contains(first.Stderr(), "synced") {
		t.Errorf("the nodes sync their writes, and the replica said: %s", first.Stderr())
	}
	client.Graph("status", "--json").Prints(`"copies": 3`)
	c.startWorker()
	c.startWorker()
	var lines strings.Builder
	for n := range queued {
		fmt.Fprintf(&lines, "{\"n\": %d}\n", n)
	}
	load := startLoad(c)
	load.waitForMore(c)
	leader := c.leader()
	batch := submit(client.WithStdin(lines.String()), "user__note", "--each", "-")

	c.kill(leader)
	killed := time.Now()
	client.Graph("tool", "test", "user__note", `{"n": -1}`).Prints(`"noted": -1`)
	t.Logf("a call that began as the leader was killed took %s", time.Since(killed))
	load.waitForMore(c)
	load.stop()
	client.Graph("call", "wait", batch)

	if ran := notes(c.World); len(ran) != queued+1 || len(slices.Compact(ran)) != queued+1 {
		t.Errorf("%d calls ran %d times", queued+1, len(notes(c.World)))
	}
	for _, call := range client.Calls("--status", "ok") {
		load.acked.Delete(call.ID)
	}
	for id := range load.acked.Range {
		t.Errorf("call %s was acknowledged, and is gone", id)
	}
	c.as(broker.Administrator).Graph("log", "verify")

	// Each replica has folded through the election. One at a time is left to answer.
	answers := func() (all string) {
		for _, query := range []string{"call list --limit 0", "shape list", "shape show user__note", "tool history user__note"} {
			all += client.Graph(append(strings.Fields(query), "--json")...).Stdout
		}
		return all
	}
	c.as(broker.Replica).WithDataDir("second").Graph("stop", "--json").Prints(`"stopped": true`)
	second.Wait().Exits(0)
	fromFirst := answers()
	c.startReplica("second")
	c.as(broker.Replica).WithDataDir("first").Graph("stop")
	if answers() != fromFirst {
		t.Error("the replicas' answers differ")
	}
	c.as(broker.Administrator).Graph("log", "replay", "--check") // two have sealed it
}

func TestWithoutAQuorumCallsAreRefused(t *testing.T) {
	c := newCluster(t)
	noteTool(c.World)
	c.startReplica("replica")
	c.startWorker()
	client := c.as(broker.Submitter)
	submit(client, "user__note", `{"n": 1}`, "--wait")
	log := events.Open(c.connect(broker.Submitter), events.Options{})
	// The leader is left, and for some seconds believes that it still is one.
	leader := c.leader()
	others := slices.DeleteFunc([]string{"nats1", "nats2", "nats3"}, func(name string) bool { return name == leader })
	c.kill(others[0])
	c.kill(others[1])
	direct := client.Start("tool", "test", "user__note", `{"n": 2}`)
	c.WaitFor("the leader's word to count no more", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := log.Extent(ctx)
		return err != nil
	})
	queued := client.Start("call", "submit", "--queue", "jobs", "user__note", `{"n": 3}`)
	direct.Wait().Exits(1).Is("").Says("nodes have to be up")
	queued.Wait().Exits(1).Says("nodes have to be up")

	// With a quorum again, the same replica and worker carry on.
	c.start(others[0])
	submit(client, "user__note", `{"n": 4}`, "--wait")
	if ran := notes(c.World); !slices.Equal(ran, []string{"1", "4"}) {
		t.Errorf("these ran: %v", ran)
	}
}

func TestALaptopsLogMovesToTheCluster(t *testing.T) {
	c := newCluster(t)
	noteTool(c.World)
	c.ShellTool("quiet", "echo {}")
	laptop, admin := c.World, c.as(broker.Administrator)
	laptop.WithStdin(largeInput()).Graph("tool", "test", "user__quiet", "-")
	laptop.Graph("token", "create", "laptop")
	worker := c.waitUntilSays(laptop.Start("worker", "run", "--queue", "jobs"), "takes calls from")
	laptop.Graph("call", "wait", submit(laptop.WithStdin("{\"n\": 1}\n{\"n\": 2}\n"), "user__note", "--each", "-"))
	worker.Signal(syscall.SIGTERM)
	worker.Wait()
	waiting := submit(laptop, "user__note", `{"n": 3}`)
	laptop.Graph("log", "export", "laptop.jsonl.zst")

	// A cluster with no replica yet.
	admin.Run("call", "list").Exits(1).Says("no replica", "graph serve")
	admin.Run("tool", "test", "user__note", `{"n": 9}`).Exits(1).Says("no replica")
	c.as(broker.Worker).Run("worker", "run", "--queue", "jobs").Exits(1).Says("no replica")
	c.as(broker.Worker).Run("serve").Exits(1).Says("serve.creds")
	c.as(broker.Replica).WithEnv("GRAPH_NATS_REPLICAS=many").Run("serve").Exits(1).Says("from 1 to 5")

	// The replica shares the laptop's data directory, and leaves its log alone.
	replica := c.as(broker.Replica).WithEnv("GRAPH_DATA_DIR=" + laptop.DataDir)
	serve := c.waitUntilSays(replica.Start("serve", "--http", "127.0.0.1:0"), "MCP at")
	replica.Run("serve").Exits(1).Says("already running")
	c.as(broker.Submitter).Run("log", "import", "laptop.jsonl.zst").Exits(1).Says("admin.creds")
	admin.Graph("log", "import", "laptop.jsonl.zst")
	admin.Graph("call", "list", "--json").Is(laptop.Graph("call", "list", "--json").Stdout)
	admin.Graph("token", "list").Prints("laptop")

	c.startWorker()
	admin.Graph("call", "wait", waiting)
	submit(admin, "user__note", `{"n": 4}`, "--wait")
	if ran := notes(c.World); !slices.Equal(ran, []string{"1", "2", "3", "4"}) {
		t.Errorf("these ran: %v", ran)
	}
	c.as(broker.Submitter).Graph("log", "export", "cluster.jsonl")
	laptop.WithDataDir("back").Graph("log", "import", "cluster.jsonl")
	laptop.Graph("log", "verify")

	replica.Graph("stop")
	if said := serve.Wait().Exits(0).Stderr; strings.Contains(said, "level=") {
		t.Errorf("the replica said: %s", said)
	}
	if status := admin.Status(); status.Running || status.Bytes == 0 {
		t.Errorf("without a replica, the status is %+v", status)
	}
	admin.Graph("stop").Says("No replica")
	c.Must(os.WriteFile(filepath.Join(laptop.DataDir, "replica", "log-id"), []byte("another"), 0o600))
	replica.Run("serve").Exits(1).Says("belongs to a log that is not at")
}

func TestAReplicaWarnsOfWritesThatMayNotBeSynced(t *testing.T) {
	t.Parallel()
	for warning, edit := range map[string]string{"writes are not synced": "sync_interval: always", "can't tell whether writes are synced": "imports:"} {
		t.Run(warning, func(t *testing.T) {
			c := newCluster(t, edit, "# ")
			if said := c.startReplica("replica").Stderr(); !strings.Contains(said, warning) {
				t.Errorf("it said: %s", said)
			}
		})
	}
}
