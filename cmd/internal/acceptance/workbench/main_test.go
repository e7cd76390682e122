package workbench_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
	"graph/executor/mcpclient/mcptest"
	"graph/projections/callindex"
)

func TestMain(m *testing.M) {
	graphtest.Main(m, map[string]func(){"mcptest": mcptest.Main})
}

const (
	rootToken = "root-" + "token-for-the-tests"
	echoTool  = "name: echo\nkind: reshape\nshape: {said: '{{input.say}}'}\n"
	touchTool = "name: touch\nkind: exec\ncommand: touch\nargs: ['{{input.path}}']\noutput: text\n"
	askPlan   = `identifier: mark
name: Mark
description: Makes the file that it is told to.
steps:
  - {id: first, tool_name: user__echo, input: {say: hello}}
  - id: which
    tool_name: ask
    input: {prompt: 'Which file?', output_schema: {type: object, required: [path], properties: {path: {type: string, minLength: 3}}}}
  - {id: write, tool_name: user__touch, input: {path: '{{which.answer.path}}'}}
output: {made: '{{which.answer.path}}'}
`
	// picture is a PNG of one pixel.
	picture = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)

func newWorld(t *testing.T) *graphtest.World {
	w := graphtest.New(t)
	w.Write(".graph/tools/echo.yaml", echoTool)
	w.Write(".graph/tools/touch.yaml", touchTool)
	w.Write(".graph/plans/mark.yaml", askPlan)
	return w
}

func startWorkbench(w *graphtest.World, args ...string) (p *graphtest.Process, link string) {
	p = w.Start(append([]string{"workbench"}, args...)...)
	w.WaitFor("the link", func() bool { return strings.HasSuffix(p.Stdout(), "\n") })
	return p, strings.TrimSpace(p.Stdout())
}

// startServe returns the address of the workbench.
func startServe(w *graphtest.World) string {
	p, announced := w.WithEnv("GRAPH_TOKEN="+rootToken).Start("serve", "--http", "127.0.0.1:0", "--dir", "."), regexp.MustCompile(`Workbench at (\S+)\n`)
	w.WaitFor("the server", func() bool { return announced.MatchString(p.Stderr()) })
	return announced.FindStringSubmatch(p.Stderr())[1]
}

func latestCall(w *graphtest.World, filters ...string) callindex.Call {
	return graphtest.JSON[struct {
		Calls []callindex.Call `json:"calls"`
	}](w.Graph(append([]string{"call", "list", "--json"}, filters...)...)).Calls[0]
}

// A browser keeps cookies, and what the pages' script would keep.
type browser struct {
	t      *testing.T
	client *http.Client
	base   string
	header http.Header
}

func newBrowser(t *testing.T, base string) browser {
	jar, _ := cookiejar.New(nil)
	return browser{t: t, client: &http.Client{Jar: jar}, base: base, header: http.Header{}}
}

func enter(t *testing.T, w *graphtest.World) browser {
	_, link := startWorkbench(w)
	b := newBrowser(t, link)
	return b.welcomed(b.get(link))
}

func (b browser) welcomed(welcome page) browser {
	b.t.Helper()
	b.base = b.resolve(welcome.is(http.StatusOK).find(`data-base="(.*?)"`))
	return b.with("Graph-Csrf", welcome.find(`data-csrf="(.*?)"`))
}

func (b browser) with(name, value string) browser {
	b.header = b.header.Clone()
	b.header.Set(name, value)
	return b
}

func (b browser) resolve(address string) string {
	base, _ := url.Parse(b.base)
	resolved, err := base.Parse(address)
	if err != nil {
		b.t.Fatal(err)
	}
	return resolved.String()
}

func (b browser) get(address string) page {
	b.t.Helper()
	return b.do(http.MethodGet, address, nil)
}

func (b browser) post(address string, pairs ...string) page {
	b.t.Helper()
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return b.with("Content-Type", "application/x-www-form-urlencoded").do(http.MethodPost, address, strings.NewReader(form.Encode()))
}

func (b browser) do(method, address string, body io.Reader) page {
	b.t.Helper()
	request, _ := http.NewRequestWithContext(b.t.Context(), method, b.resolve(address), body)
	request.Header, request.Host = b.header.Clone(), b.header.Get("Host")
	response, err := b.client.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return page{b.t, address, response.StatusCode, response.Header, string(text)}
}

// until follows a run until it shows text.
func (b browser) until(run page, text string) page {
	b.t.Helper()
	for !strings.Contains(run.is(http.StatusOK).text, text) {
		run = b.get(run.find(`data-next="(.*?)"`))
	}
	return run
}

// result follows a run to its end, and returns its result as JSON.
func (b browser) result(run page) page {
	b.t.Helper()
	return b.get(b.until(run, "data-load").find(`data-load="(.*?)"`) + "/whole")
}

type page struct {
	t       *testing.T
	address string
	status  int
	header  http.Header
	text    string
}

func (p page) is(status int) page {
	p.t.Helper()
	if p.status != status {
		p.t.Fatalf("%s: got %d, want %d: %.2000s", p.address, p.status, status, p.text)
	}
	return p
}

func (p page) has(parts ...string) page {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(html.UnescapeString(p.text), part) {
			p.t.Errorf("%s lacks %q: %.4000s", p.address, part, p.text)
		}
	}
	return p
}

func (p page) lacks(parts ...string) page {
	p.t.Helper()
	for _, part := range parts {
		if strings.Contains(p.text, part) {
			p.t.Errorf("%s has %q: %.4000s", p.address, part, p.text)
		}
	}
	return p
}

func (p page) find(pattern string) string {
	p.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(p.text)
	if found == nil {
		p.t.Fatalf("%s lacks %s: %.4000s", p.address, pattern, p.text)
	}
	return html.UnescapeString(found[1])
}
