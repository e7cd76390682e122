//go:build node

package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// withModules lets scripts find the packages that were installed with the conformance suite.
func (w world) withModules() (_ world, modules string) {
	program, err := exec.LookPath("conformance")
	w.Must(err)
	modules = filepath.Dir(filepath.Dir(program))
	return world{World: w.WithEnv("NODE_PATH=" + modules), t: w.t}, modules
}

func (w world) script(name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	w.Must(err)
	return path
}

func TestTheTypeScriptSDKListsAndCalls(t *testing.T) {
	w, _ := newWorld(t).withModules()
	w.Write(".graph/tools/typed.yaml", "name: typed\ndescription: Typed.\nkind: reshape\nshape: {n: '{{input.n}}'}\n"+
		"input_schema: {properties: {n: {type: integer, default: 1}, any: true}}\noutput_schema: {type: object, required: [n]}\n")
	for _, args := range [][]string{nil, {w.serve().url + "/mcp", rootToken}} {
		w.StartProgram("node", append([]string{w.script("client.cjs")}, args...)...).Wait().Exits(0).
			Prints("builtin__jq ", "up__remote_ref ", `up__echo {"id":"a"}`, `user__typed {"n":1}`, "user__typed failed")
	}
	w.wantCalls(4, "--status", "ok")
}

// forSuite is the gateway as the suite needs it, which sends no token and knows its tools by names without a prefix.
func (s site) forSuite() string {
	target, err := url.Parse(s.url)
	s.Must(err)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
			r.Out.Header.Set("Authorization", "Bearer "+rootToken)
			body, _ := io.ReadAll(r.In.Body)
			body = bytes.Replace(body, []byte(`"name":"test_`), []byte(`"name":"up__test_`), 1)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Header.Get("Content-Type") != "application/json" {
				return nil
			}
			defer r.Body.Close()
			body, err := io.ReadAll(r.Body)
			r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"name":"up__`), []byte(`"name":"`)))), -1
			r.Header.Del("Content-Length")
			return err
		},
	})
	s.t.Cleanup(front.Close)
	return front.URL + "/mcp"
}

func TestConformance(t *testing.T) {
	w, modules := newWorld(t).withModules()
	w.Write(".graph/config.toml", fmt.Sprintf("[mcp.up]\ncommand = 'node'\nargs = [%q]\nenv = { NODE_PATH = %q }\n", w.script("upstream.cjs"), modules))
	address := w.serve().forSuite()
	for scenario := range strings.FieldsSeq(`server-initialize ping tools-list tools-call-simple-text tools-call-image tools-call-audio
		tools-call-embedded-resource tools-call-mixed-content tools-call-error tools-call-with-progress tools-call-elicitation
		json-schema-2020-12 dns-rebinding-protection`) {
		w.StartProgram("conformance", "server", "--url", address, "--scenario", scenario).Wait().Exits(0).Prints(" 0 failed")
	}
	w.wantCalls(7, "--status", "ok")
}
