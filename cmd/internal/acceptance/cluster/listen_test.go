package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/events/broker"
)

func TestOtherMachinesWorkThroughAHostThatListens(t *testing.T) {
	s, host := listening(t)
	secret := "correct-horse-" + "battery"
	s.ShellTool("login", `printf '{"password": "%s", "creds": "%s"}' "$1" "$GRAPH_NATS_CREDS"`, "{{input.password}}")
	s.startWorker()

	// One has no TLS, which loopback allows; one lacks the tool's file; one is on the host's own socket.
	client := s.as(broker.Submitter)
	for _, submitter := range []*graphtest.World{client.WithEnv("GRAPH_NATS_CA="), client.In("../elsewhere"), s.World} {
		submitter.Graph("call", "submit", "user__login", `{"password": "`+secret+`"}`, "--queue", "jobs", "--wait").Prints(secret, `"creds": ""`)
	}
	if found := s.Recorded(secret); found != nil {
		t.Errorf("on disk: %v", found)
	}
	client.Graph("worker", "list").Prints("worker-")
	follower := client.Start("call", "list", "--follow", "--json")
	s.WaitFor("a submitter to follow the log", func() bool {
		client.Run("tool", "test", "user__absent")
		return strings.Count(follower.Stdout(), "user__absent") > 1
	})

	client.Run("token", "create", "mine").Exits(1).Says("not permitted", "admin.creds")
	client.Run("log", "accept-damage").Exits(1)
	client.Run("log", "replay").Exits(1).Says("not permitted")
	client.Run("worker", "run", "--queue", "jobs").Exits(1).Says("not permitted")
	s.as(broker.Administrator).Graph("token", "create", "mine")
	s.as(broker.Administrator).Run("serve").Exits(1).Says("is a host")
	client.Graph("stop").Says("another machine")

	for _, path := range s.Files(s.secrets) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is not private: %v", path, err)
		}
	}
	// The credentials outlast the host, and the worker finds the next one.
	s.Graph("stop")
	host.Wait().Exits(0)
	s.waitUntilSays(s.Start("serve", "--listen", strings.TrimPrefix(s.url, "nats://")), "Listening")
	submit(client, "user__login", `{"password": "x"}`, "--wait")
}

func TestAHostThatListensAdmitsNobodyWithoutCredentials(t *testing.T) {
	s, _ := listening(t)
	client, address := s.as(broker.Submitter), strings.TrimPrefix(s.url, "nats://")
	s.Graph("credentials", "other", "127.0.0.1")
	key := s.Read(filepath.Join(s.secrets, "submitter.creds"))
	seed := key[strings.Index(key, "\nSU")+1 : len(key)-1]
	password := "hunter2-" + "hunter2"
	for _, tc := range []struct {
		env  []string
		want string
	}{
		{[]string{"GRAPH_NATS_CREDS="}, "set GRAPH_NATS_CREDS"},
		{[]string{"GRAPH_NATS_CREDS=other/admin.creds"}, "set GRAPH_NATS_CREDS"},
		{[]string{"GRAPH_NATS_CREDS=other/ca.pem"}, "holds no NATS user's key"},
		{[]string{"GRAPH_NATS_CREDS=" + key}, "has to name a file"},
		{[]string{"GRAPH_NATS_CA=other/ca.pem"}, "set GRAPH_NATS_CA"},
		{[]string{"GRAPH_NATS_CREDS=", "GRAPH_NATS_URL=nats://local:" + password + "@" + address}, "set GRAPH_NATS_CREDS"},
		{[]string{"GRAPH_NATS_URL=nats://me:" + password + "%@" + address}, "is not a list of URLs"},
		{[]string{"GRAPH_NATS_URL=me:" + password + "@" + address}, "is not a list of URLs"},
	} {
		result := client.WithEnv(tc.env...).Run("call", "list", "-vv").Exits(1).Says(tc.want)
		if strings.Contains(result.Stderr, password) || strings.Contains(result.Stderr, seed) {
			t.Errorf("a secret was shown: %s", result)
		}
	}
	s.Write("windows.creds", "\uFEFF"+strings.ReplaceAll(key, "\n", "\r\n"))
	client.WithEnv("GRAPH_NATS_CREDS=windows.creds").Graph("call", "list")
	client.Run("serve", "--listen", "127.0.0.1:0").Exits(1).Says("no server is embedded")
	s.WithDataDir("second").Run("serve", "--listen", address).Exits(1).Says("address already in use")
	s.WithDataDir("second").Run("serve", "--listen", "4222").Exits(1).Says("HOST:PORT")
}
