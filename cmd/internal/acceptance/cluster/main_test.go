// Package cluster tests graph over the network: on a host that listens, and
// on real nats-server processes that are started from the files in deploy/.
package cluster

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"graph/cmd/internal/graphtest"
	"graph/events/broker"
)

const deploy = "../../../../deploy"

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"nats-server": natsServer})
}

func natsServer() {
	options, err := server.ConfigureOptions(flag.NewFlagSet("nats-server", flag.ExitOnError), os.Args[1:], nil, nil, nil)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	node, err := server.NewServer(options)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	node.ConfigureLogger()
	node.Start()
	node.WaitForShutdown()
}

// A site is a log on the network, and the folder of its credentials.
type site struct {
	*graphtest.World
	t            *testing.T
	url, secrets string
}

func (s site) remote(role broker.Role) broker.Remote {
	return broker.Remote{URL: s.url, Credentials: filepath.Join(s.secrets, string(role)+".creds"), CA: filepath.Join(s.secrets, "ca.pem")}
}

// as is another machine, which has the credentials of role.
func (s site) as(role broker.Role) *graphtest.World {
	remote := s.remote(role)
	return s.WithDataDir(string(role)).WithEnv("GRAPH_NATS_URL="+remote.URL, "GRAPH_NATS_CREDS="+remote.Credentials, "GRAPH_NATS_CA="+remote.CA)
}

func (s site) connect(role broker.Role) *broker.Conn {
	s.t.Helper()
	conn, err := s.remote(role).Connect()
	s.Must(err)
	s.t.Cleanup(conn.Close)
	return conn
}

func (s site) waitUntilSays(process *graphtest.Process, text string) *graphtest.Process {
	s.t.Helper()
	s.WaitFor(text, func() bool { return strings.Contains(process.Stderr(), text) || !graphtest.Alive(process.PID) })
	if !graphtest.Alive(process.PID) {
		s.t.Fatal(process.Wait())
	}
	return process
}

func (s site) startWorker() {
	s.t.Helper()
	s.waitUntilSays(s.as(broker.Worker).Start("worker", "run", "--queue", "jobs"), "takes calls from")
}

func (s site) startReplica(name string) *graphtest.Process {
	s.t.Helper()
	return s.waitUntilSays(s.as(broker.Replica).WithDataDir(name).Start("serve"), "as a replica")
}

// listening starts a host that listens on loopback.
func listening(t *testing.T) (site, *graphtest.Process) {
	s := site{World: graphtest.New(t), t: t}
	host := s.waitUntilSays(s.Start("serve", "--listen", "127.0.0.1:0"), "admin.creds")
	_, rest, _ := strings.Cut(host.Stderr(), "GRAPH_NATS_URL=")
	s.url, s.secrets = strings.Fields(rest)[0], filepath.Join(s.DataDir, "credentials")
	return s, host
}

type cluster struct {
	site
	machines map[string]*graphtest.World
	nodes    map[string]*graphtest.Process
}

// installConfigs does what the guide says, and returns the folder that a node runs in.
func installConfigs(w *graphtest.World) *graphtest.World {
	etc := w.In(filepath.Join(w.Root, "etc"))
	for _, name := range []string{"node.conf", "users.conf"} {
		text, err := os.ReadFile(filepath.Join(deploy, "nats", name))
		w.Must(err)
		etc.Write(name, string(text))
	}
	etc.Graph("credentials", "secrets", "127.0.0.1")
	return etc
}

// newCluster starts three nodes. edits are pairs of a text in their configs and what replaces it.
func newCluster(t *testing.T, edits ...string) cluster {
	c := cluster{site: site{World: graphtest.New(t), t: t}, machines: map[string]*graphtest.World{}, nodes: map[string]*graphtest.Process{}}
	etc := installConfigs(c.World)
	for _, name := range []string{"node.conf", "users.conf"} {
		etc.Write(name, strings.NewReplacer(edits...).Replace(etc.Read(name)))
	}
	clients, routes := freeAddresses(), freeAddresses()
	c.url, c.secrets = "tls://"+strings.Join(clients, ",tls://"), etc.Path("secrets")
	for i := range clients {
		name := "nats" + strconv.Itoa(i+1)
		c.machines[name] = etc.WithEnv(
			"NODE_NAME="+name, "CLIENT_LISTEN="+clients[i], "ROUTE_LISTEN="+routes[i], "STORE_DIR="+filepath.Join(c.Root, name),
			`ROUTES=["tls://`+strings.Join(routes, `", "tls://`)+`"]`,
		)
		c.start(name)
	}
	for _, node := range c.nodes {
		c.waitUntilSays(node, "Server is ready")
	}
	return c
}

// freeAddresses lie below the ports that the system hands out, so that no connection takes one before its node does.
func freeAddresses() (addresses []string) {
	for len(addresses) < 3 {
		address := fmt.Sprintf("127.0.0.1:%d", 12000+rand.N(20000))
		if listener, err := net.Listen("tcp", address); err == nil {
			defer listener.Close()
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (c cluster) leader() string {
	c.t.Helper()
	stream, err := c.connect(broker.Administrator).JetStream.Stream(c.t.Context(), "GRAPH")
	c.Must(err)
	return stream.CachedInfo().Cluster.Leader
}

func (c cluster) start(node string) {
	c.nodes[node] = c.machines[node].StartProgram("nats-server", "--config", "node.conf")
}

func (c cluster) kill(node string) {
	c.nodes[node].Signal(syscall.SIGKILL)
	c.nodes[node].Wait()
}

// noteTool writes user__note, which appends its input n to notes.txt.
func noteTool(w *graphtest.World) {
	w.ShellTool("note", `echo "$1" >>notes.txt; echo "{\"noted\": $1}"`, "{{input.n}}")
}

func notes(w *graphtest.World) []string {
	return slices.Sorted(strings.FieldsSeq(w.Read("notes.txt")))
}

func submit(w *graphtest.World, args ...string) string {
	return strings.TrimSpace(w.Graph(slices.Concat([]string{"call", "submit", "--queue", "jobs"}, args)...).Stdout)
}
