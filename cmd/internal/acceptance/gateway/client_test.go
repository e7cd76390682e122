package gateway_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

const patience = 2 * time.Minute

func text(v any) string { return string(jsonvalue.MustMarshal(v)) }

// A message is whatever the gateway sent, with its JSON left as it came.
type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params jsontext.Value `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  jsontext.Value `json:"error"`

	t    *testing.T
	text string
}

func (m message) has(parts ...string) message {
	m.t.Helper()
	for _, part := range parts {
		if !strings.Contains(m.text, part) {
			m.t.Errorf("want %.300s in %.3000s", part, m.text)
		}
	}
	return m
}

func (m message) lacks(parts ...string) message {
	m.t.Helper()
	for _, part := range parts {
		if strings.Contains(m.text, part) {
			m.t.Errorf("want no %s in %.3000s", part, m.text)
		}
	}
	return m
}

// A client writes its own JSON, so that no library rounds or tidies it.
type client struct {
	t            *testing.T
	version      string
	capabilities string
	greeting     message
	write        func(message, method, name string)

	lastID  atomic.Int64
	waiting sync.Map // id → chan message
	others  chan message

	// Of stdio.
	cmd   *exec.Cmd
	stdin io.Closer
	// Of HTTP.
	session string
	hangUps sync.Map // the tool's name → context.CancelFunc
	listen  func()
}

func newClient(t *testing.T) *client {
	return &client{t: t, capabilities: "{}", others: make(chan message, 4096), listen: func() {}}
}

func (c *client) read(from io.Reader) {
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadBytes('\n')
		line = bytes.TrimPrefix(line, []byte("data: "))
		if m := (message{t: c.t, text: string(line)}); jsonvalue.Unmarshal(line, &m) == nil {
			if answer, ok := c.waiting.Load(string(m.ID)); ok && m.Method == "" {
				answer.(chan message) <- m
			} else {
				c.others <- m
			}
		}
		if err != nil {
			return
		}
	}
}

func (w world) stdio(flags ...string) *client {
	w.t.Helper()
	c := newClient(w.t)
	c.cmd = w.Command("graph", append([]string{"mcp", "serve"}, flags...)...)
	stdin, err := c.cmd.StdinPipe()
	w.Must(err)
	stdout, err := c.cmd.StdoutPipe()
	w.Must(err)
	w.Must(c.cmd.Start())
	go c.read(stdout)
	c.stdin, c.write = stdin, func(message, _, _ string) { _, _ = io.WriteString(stdin, message+"\n") }
	w.t.Cleanup(func() {
		stdin.Close()
		_ = c.cmd.Wait() // some tests kill it
	})
	return c
}

// send makes one HTTP request. header holds names and values.
func (s site) send(ctx context.Context, method, path, body string, header ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(header); i += 2 {
		if header[i] == "Host" {
			request.Host = header[i+1]
		} else if header[i+1] != "" {
			request.Header.Set(header[i], header[i+1])
		}
	}
	return http.DefaultClient.Do(request)
}

func (s site) status(want int, method, path, body string, header ...string) message {
	s.t.Helper()
	response, err := s.send(s.t.Context(), method, path, body, header...)
	s.Must(err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != want {
		s.t.Errorf("%s %s with %q: got %s, want %d: %.300s", method, path, header, response.Status, want, answer)
	}
	return message{t: s.t, text: string(answer)}
}

func (s site) client(token string) *client {
	c := newClient(s.t)
	exchange := func(ctx context.Context, verb, body, method, name string, begun func()) {
		response, err := s.send(ctx, verb, "/mcp", body, "Authorization", "Bearer "+token, "Mcp-Session-Id", c.session,
			"Mcp-Protocol-Version", c.version, "Mcp-Method", method, "Mcp-Name", name)
		if begun(); err != nil {
			return
		}
		defer response.Body.Close()
		if method == "initialize" {
			c.session = response.Header.Get("Mcp-Session-Id")
		}
		if c.read(response.Body); verb == http.MethodGet {
			c.others <- message{t: s.t, Method: "stream ended"}
		}
	}
	c.write = func(body, method, name string) {
		ctx, cancel := context.WithCancel(s.t.Context())
		c.hangUps.Store(name, cancel)
		go exchange(ctx, http.MethodPost, body, method, name, func() {})
	}
	c.listen = func() {
		open := make(chan struct{})
		go exchange(s.t.Context(), http.MethodGet, "", "", "", func() { close(open) })
		<-open
	}
	return c
}

func (c *client) hello(version string) *client {
	c.t.Helper()
	if c.version = version; version == stateless {
		c.greeting = c.request("server/discover", "")
		return c
	}
	c.greeting = c.request("initialize", fmt.Sprintf(`"protocolVersion":%q,"capabilities":%s,"clientInfo":{"name":"tester","version":"1"}`, version, c.capabilities))
	c.write(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, "", "")
	return c
}

// start sends a request. members are those of its params, and meta those of its _meta.
func (c *client) start(method, name, members string, meta ...string) (id int64, wait func() message) {
	id = c.lastID.Add(1)
	answer := make(chan message, 1)
	c.waiting.Store(fmt.Sprint(id), answer)
	if c.version == stateless {
		meta = append(meta, fmt.Sprintf(`"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":%s,`+
			`"io.modelcontextprotocol/clientInfo":{"name":"tester","version":"1"}`, stateless, c.capabilities))
	}
	if members != "" {
		members += ","
	}
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s"_meta":{%s}}}`, id, method, members, strings.Join(meta, ",")), method, name)
	return id, func() message {
		c.t.Helper()
		select {
		case m := <-answer:
			return m
		case <-time.After(patience):
			c.t.Fatalf("no answer to %s %s", method, name)
			return message{}
		}
	}
}

func (c *client) request(method, members string) message {
	c.t.Helper()
	_, wait := c.start(method, "", members)
	return wait()
}

func (c *client) list() message {
	c.t.Helper()
	return c.request("tools/list", "")
}

func (c *client) startCall(name, arguments string, meta ...string) (id int64, wait func() message) {
	return c.start("tools/call", name, fmt.Sprintf(`"name":%q,"arguments":%s`, name, arguments), meta...)
}

func (c *client) call(name, arguments string) message {
	c.t.Helper()
	_, wait := c.startCall(name, arguments)
	return wait()
}

// next passes over the messages of other methods.
func (c *client) next(method string) message {
	c.t.Helper()
	for {
		select {
		case m := <-c.others:
			if m.Method == method {
				return m
			}
		case <-time.After(patience):
			c.t.Fatalf("no %s came", method)
		}
	}
}

func (c *client) subscribe() {
	c.t.Helper()
	if c.version != stateless {
		c.listen()
		return
	}
	c.start("subscriptions/listen", "", `"notifications":{"toolsListChanged":true}`)
	c.next("notifications/subscriptions/acknowledged")
}

// hangUp closes the last request to a tool, and reports whether there was one, as there is over HTTP.
func (c *client) hangUp(name string) bool {
	cancel, found := c.hangUps.Load(name)
	if found {
		cancel.(context.CancelFunc)()
	}
	return found
}

func (c *client) cancel(id int64, name string) {
	if c.version == stateless && c.hangUp(name) {
		return
	}
	c.write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id), "", "")
}

// callAnswering makes a call that asks one question, and gives it answer.
func (c *client) callAnswering(name, answer string) (question, result message) {
	c.t.Helper()
	_, wait := c.startCall(name, `{"method":"elicitation/create"}`)
	if c.version != stateless {
		question = c.next("elicitation/create")
		c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, question.ID, answer), "", "")
		return question, wait()
	}
	question = wait()
	var asked struct {
		State string `json:"requestState"`
	}
	if err := jsonvalue.Unmarshal(question.Result, &asked); err != nil || asked.State == "" {
		c.t.Fatalf("no question in %s", question.text)
	}
	_, wait = c.start("tools/call", name, fmt.Sprintf(`"name":%q,"requestState":%q,"inputResponses":{"question":%s}`, name, asked.State, answer))
	return question, wait()
}
