package workbench_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"graph/cmd/internal/graphtest"
)

func TestTheListHasTheFiltersOfTheCommandLine(t *testing.T) {
	w := newWorld(t)
	b := enter(t, w)
	b.get("").has("No calls yet")
	w.WithEnv("GRAPH_ACTOR=ci", "GRAPH_LABELS=job=7").Graph("tool", "test", "user__echo", `{"say":9223372036854775807,"password":"open sesame"}`)
	good := latestCall(w).ID.String()
	w.Graph("tool", "test", "user__touch", "--input", "path=no/such/folder")
	bad := latestCall(w).ID.String()
	for _, query := range []string{"tool=*echo", "status=ok", "actor=ci", "label=job%3D7&project=.&since=1h", "grep=92233"} {
		b.get("calls/list?" + query).has(good).lacks(bad)
	}
	b.get("calls?status=eror").has("did you mean error")
	b.get("calls/chart").has("2 calls", "1 error")
	w.Graph("log", "checkpoint")
	b.get("calls/"+good).has("input.password", "<dd>sealed", "Sealed")
	b.get("calls/"+good+"/input").has("9223372036854775807", ">redacted<").lacks("sesame")
	b.get("calls/01ARZ3NDEKTSV4RRFFQ69G5FAV").is(http.StatusNotFound)
	b.get("catalog?q=echo&source=user").has("user__echo").lacks("user__touch")

	live := b.with("Graph-Seen", b.get("calls/list").header.Get("Graph-Seen"))
	live.get("calls/list").is(http.StatusNoContent)
	w.Graph("tool", "test", "user__echo", `{"say":"news"}`)
	live.get("calls/list").has("news")
}

func TestEachToolHasAPage(t *testing.T) {
	w := newWorld(t)
	w.Write(".graph/config.toml", "[mcp.up]\ncommand = 'mcptest'\n")
	b := enter(t, w)
	for _, name := range []string{"up__draft07", "up__remote_ref", "builtin__jq", "plan__mark", "map", "plan_and_execute"} {
		b.get("tool?name=" + name).is(http.StatusOK).has("Schemas")
	}
	b.result(b.post("runs", "tool", "up__echo", "in.id", "007", "in.limit", "9223372036854775807")).has(`{"id":"007","limit":9223372036854775807}`)
	b.post("runs", "tool", "up__echo", "json", "{").is(http.StatusBadRequest).has("line 1")
	b.get("tool/activity?name=up__echo").has("Median")

	w.Graph("tool", "test", "user__echo", `{"say":1}`)
	w.Graph("tool", "test", "user__echo", `{"say":"one"}`)
	w.Write(".graph/tools/echo.yaml", echoTool+"description: Reworded.\n")
	b.get("tool?name=user__echo").has("in 2 results", `data-copy="said"`, `<ins>"Reworded."</ins>`)
}

func TestWorkersAndTheirCalls(t *testing.T) {
	w := newWorld(t)
	w.Write(".graph/tools/wait.yaml", "name: wait\nkind: exec\ncommand: sleep\nargs: ['100']\n")
	b := enter(t, w)
	w.Graph("call", "submit", "user__wait", "--queue", "unserved")
	w.Graph("call", "submit", "user__wait", "--queue", "reports")
	b.get("workers/live").has("reports", "no worker")
	worker := w.Start("worker", "run", "--queue", "reports")
	w.WaitFor("the call to run", func() bool { return strings.Count(b.get("workers/live").text, fmt.Sprint("pid ", worker.PID)) == 2 })
	w.Graph("call", "cancel", latestCall(w).ID.String())
}

// callHostile makes a call whose result tries to run a script in each way that it can.
func callHostile(w *graphtest.World) string {
	const script = `<script>window.ran=1</script><img src=x onerror=window.ran=1>`
	svg := base64.StdEncoding.EncodeToString([]byte(`<svg xmlns="http://www.w3.org/2000/svg"><script>window.ran=1</script></svg>`))
	w.Write(".graph/config.toml", "[mcp.up]\ncommand = 'mcptest'\n")
	w.Graph("tool", "test", "up__reply", fmt.Sprintf(`{"a":%[1]q,"result":{"structuredContent":{%[1]q:%[1]q,"svg":"data:image/svg+xml;base64,%[2]s",
		"png":"data:image/png;base64,%[3]s"},"content":[{"type":"image","mimeType":"image/png","data":%[3]q},
		{"type":"image","mimeType":"image/svg+xml","data":%[2]q},{"type":"image","mimeType":"image/png","data":%[2]q}]}}`, script, svg, picture))
	return "calls/" + latestCall(w).ID.String()
}

func TestWhatAToolReturnedIsNeverADocument(t *testing.T) {
	w := newWorld(t)
	call, b := callHostile(w), enter(t, w)
	for _, address := range []string{"calls", call + "/input", call + "/result", "tool?name=up__reply"} {
		b.get(address).has("<script>window.ran").lacks("<script>", "<img src=x")
	}
	result := b.get(call + "/result")
	if images := strings.Count(result.text, "<img "); images != 2 {
		t.Errorf("%d images are shown, want the two PNGs", images)
	}
	for address, want := range map[string]string{
		call + "/result/file?ref=1": "image/png", result.find(`<img src="(.*?/image.*?)"`): "image/png",
		call + "/result/file?ref=2": "application/octet-stream", call + "/result/file?ref=3": "application/octet-stream",
		call + "/result/whole": "application/octet-stream",
	} {
		header := b.get(address).is(http.StatusOK).header
		if header.Get("Content-Type") != want || header.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(header.Get("Content-Security-Policy"), "sandbox") {
			t.Errorf("%s came with %v", address, header)
		}
	}
	for _, at := range []string{"-1", "99999", "x"} {
		b.get(call + "/result?at=" + at).is(http.StatusBadRequest)
	}
}
