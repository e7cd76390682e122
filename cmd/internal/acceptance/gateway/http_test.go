package gateway_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"x","version":"1"}}}`

func bearer(token string, more ...string) []string {
	return append([]string{"Authorization", "Bearer " + token}, more...)
}

func TestHTTPChecksTokenHostAndOrigin(t *testing.T) {
	s := newWorld(t).serve("--allow-host", "graph.example.com", "--allow-origin", "https://app.example.com")
	s.status(401, "POST", "/mcp", initialize)
	s.status(401, "POST", "/mcp", initialize, bearer("wrong")...)
	s.status(401, "GET", "/metrics", "")
	if health := s.status(200, "GET", "/healthz", ""); health.text != "ok\n" {
		t.Errorf("/healthz says %q", health.text)
	}
	for want, headers := range map[int][][]string{
		200: {{}, {"Host", "localhost:1"}, {"Host", "Graph.Example.com"}, {"Origin", s.url}, {"Origin", "https://app.example.com"}},
		403: {
			{"Host", "other.example.com"}, {"Host", "other.example.com", "Origin", "http://other.example.com"},
			{"Origin", "https://other.example.com"}, {"Origin", "null"}, {"Origin", "http://localhost:1"},
		},
	} {
		for _, header := range headers {
			s.status(want, "POST", "/mcp", initialize, bearer(rootToken, header...)...)
		}
	}
	s.status(204, "OPTIONS", "/mcp", "", "Origin", "https://app.example.com")

	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"up__echo"}}`
	c := s.client(rootToken).hello(legacy)
	s.status(400, "POST", "/mcp", call, bearer(rootToken)...)
	s.status(404, "POST", "/mcp", call, bearer(s.token("other"), "Mcp-Session-Id", c.session)...)
	s.status(400, "POST", "/mcp", call, bearer(rootToken, "Mcp-Session-Id", c.session, "Content-Type", "text/plain")...)
	s.status(400, "POST", "/mcp", call, bearer(rootToken, "Mcp-Session-Id", c.session, "Mcp-Protocol-Version", "1999-01-01")...)
	s.status(200, "POST", "/mcp", call, bearer(rootToken, "Mcp-Session-Id", c.session)...)
	s.status(200, "DELETE", "/mcp", "", bearer(rootToken, "Mcp-Session-Id", c.session)...)
	s.status(404, "POST", "/mcp", call, bearer(rootToken, "Mcp-Session-Id", c.session)...)
	s.wantCalls(1)
	s.status(200, "GET", "/metrics", "", bearer(rootToken)...).
		has(`graph_calls_total{tool="up__echo",status="ok"} 1`, `graph_call_duration_seconds_count{tool="up__echo"} 1`)
}

func TestOffLoopbackNeedsTLS(t *testing.T) {
	w := newWorld(t)
	w.Run("serve", "--http", ":0").Exits(1).Says("needs TLS", "--behind-proxy")
	w.Run("serve", "--lazy").Exits(2).Says("needs --http")

	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.Must(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"graph.example.com"}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	w.Must(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	w.Must(err)
	w.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	w.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE" + " KEY", Bytes: private})))
	s := w.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(w.Read("cert.pem")))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/healthz", nil)
	w.Must(err)
	request.Host, request.Close = "graph.example.com", true
	response, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}).Do(request)
	w.Must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.TLS == nil {
		t.Errorf("got %s from %s", response.Status, s.url)
	}
}

func TestTokensAreKeptAsHashes(t *testing.T) {
	w := newWorld(t)
	secret := w.token("ci", "--tools", "up__*", "--read-only")
	if !regexp.MustCompile(`^graph_pat_[A-Za-z0-9]{32,}$`).MatchString(secret) {
		t.Errorf("the token is %q", secret)
	}
	w.Run("token", "create", "ci").Exits(1).Says("there is a token named ci")
	w.Run("token", "create", "x", "--tools", "[").Exits(2).Says("not a pattern")
	w.Run("token", "create", "x", "--tools", "").Exits(2).Says("not a pattern")
	w.Run("token", "revoke", "cj").Exits(1).Says("no live token")
	w.Graph("tokens", "list", "--json").Prints(`"count": 1`, `"up__*"`, `"read_only": true`)
	if found := w.Recorded(secret); found != nil {
		t.Error("the secret is on disk")
	}
	old := w.token("old")
	w.Graph("token", "revoke", old)
	listed := w.Graph("token", "list", "--all", "--json").Prints(`"count": 2`, "revoked_at").Stdout

	w.Graph("log", "export", "log.jsonl")
	moved := world{World: w.WithDataDir("moved"), t: t}
	moved.Graph("log", "import", "log.jsonl")
	moved.Graph("token", "list", "--all", "--json").Is(listed)
	s := moved.serve()
	s.status(200, "POST", "/mcp", initialize, bearer(secret)...)
	s.status(401, "POST", "/mcp", initialize, bearer(old)...)
}

func TestATokensLimitsHold(t *testing.T) {
	w := newWorld(t)
	w.ShellTool("payroll", "echo 1")
	w.Write(".graph/tools/broken.yaml", "name: broken\nsalary: 1\n")
	s := w.serve()
	full := s.client(rootToken).hello(legacy)
	full.call("up__echo", `{"id":"somebody's data"}`)
	full.call("user__payroll", "{}")

	token := w.token("ci", "--tools", "up__*", "--read-only")
	c := s.client(token).hello(legacy)
	c.list().has("up__echo").lacks("up__reply", "user__", "builtin__")
	c.call("graph_tools_list", "{}").has("up__echo").lacks("up__reply", "payroll", "broken", "builtin__")
	c.call("graph_tools_show", `{"name":"up__echo"}`).has(`"observedSchema":{`).lacks("somebody")
	c.call("graph_tools_show", `{"name":"up__reply"}`).has("not permitted").lacks("Answers with")
	c.call("graph_tools_show", `{"name":"up__repli"}`).lacks("up__reply")
	s.status(200, "GET", "/metrics", "", bearer(token)...).has("up__echo").lacks("payroll")

	c.call("up__echo", "{}").lacks("isError")
	c.call("up__reply", "{}").has("not permitted")
	c.call("up__repli", "{}").has("unknown tool").lacks("up__reply")
	c.call("user__payrol", "{}").has("not permitted").lacks("payroll")
	c.call("user__broken", "{}").has("not permitted").lacks("salary")
	c.call("graph_tools_test", `{"name":"user__payroll"}`).has("not permitted")
	w.wantCalls(5, "--actor", "ci", "--status", "rejected")
	if ok := w.Calls("--actor", "ci", "--status", "ok"); len(ok) != 1 || ok[0].ActorKind != "token" {
		t.Errorf("ci's calls: %s", text(ok))
	}
	if strings.Contains(w.Read("journal"), "call reply") {
		t.Error("a forbidden tool ran")
	}
}

func TestARevokedTokenStopsAtOnce(t *testing.T) {
	w := newWorld(t)
	gate := w.GateTool("slow")
	s := w.serve()
	token := w.token("ci")
	c := s.client(token).hello(legacy)
	c.subscribe()
	_, wait := c.startCall("user__slow", "{}")
	gate.WaitRuns(1)

	w.Graph("token", "revoke", "ci")
	s.status(401, "POST", "/mcp", initialize, bearer(token)...)
	wait().has("the token was revoked")
	c.next("stream ended")
	w.wantCalls(1, "--status", "cancelled")
	s.status(200, "POST", "/mcp", initialize, bearer(w.token("ci"))...)
	s.status(401, "POST", "/mcp", initialize, bearer(token)...)
}

func TestTerminationLetsCallsFinish(t *testing.T) {
	w := newWorld(t)
	gate := w.GateTool("slow")
	s := w.serve()
	c := s.client(rootToken).hello(legacy)
	c.subscribe()
	_, wait := c.startCall("user__slow", "{}")
	gate.WaitRuns(1)
	s.process.Signal(syscall.SIGTERM)
	c.next("stream ended")
	gate.Open()
	wait().has(`"passed":true`)
	s.process.Wait().Exits(0)
	w.wantCalls(1, "--status", "ok")
}

func TestAGatewayAtItsOwnURLFailsClearly(t *testing.T) {
	w := newWorld(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.Must(err)
	address := free.Addr().String()
	w.Write(".graph/config.toml", "[mcp.self]\nurl = 'http://"+address+"/mcp'\nheaders = { Authorization = 'Bearer "+rootToken+"' }\n")
	w.Must(free.Close())
	c := w.serve("--http", address).client(rootToken).hello(legacy)
	c.list().has("builtin__jq").lacks("self__")
	c.call("self__builtin__jq", "{}").has("its own upstream")
}

func TestABatchIsRefusedAsOne(t *testing.T) {
	const batch, refusal = `[{"jsonrpc":"2.0","id":1,"method":"ping"}]`, `"code":-32600,"message":"graph takes no JSON-RPC batches`
	w := newWorld(t)
	w.serve().status(http.StatusBadRequest, "POST", "/mcp", batch, bearer(rootToken)...).has(refusal)
	w.WithStdin(batch).Graph("mcp", "serve").Prints(refusal)
}
