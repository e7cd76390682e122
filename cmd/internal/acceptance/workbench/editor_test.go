package workbench_test

import (
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
)

const newTool = "name: fresh\nkind: reshape\nshape: {n: 1}\n"

func TestASaveOverwritesOnlyWhatWasOpened(t *testing.T) {
	w := newWorld(t)
	const path = ".graph/tools/echo.yaml"
	w.Write(path, strings.ReplaceAll(echoTool, "\n", "\r\n"))
	w.Must(os.Chmod(w.Path(path), 0o600))
	b := enter(t, w)
	save := func(version, text string) page {
		return b.post("edit/tool/save", "file", "tools/echo.yaml", "version", version, "text", text)
	}
	opened := b.get("edit/tool?file=tools/echo.yaml").find(`data-version="(.*?)"`)
	saved := save(opened, echoTool+"# mine\n").is(http.StatusOK).find(`"version":"(.*?)"`)
	if info, _ := os.Stat(w.Path(path)); w.Read(path) != strings.ReplaceAll(echoTool+"# mine\n", "\n", "\r\n") || info.Mode().Perm() != 0o600 {
		t.Errorf("saved %q with the mode %s", w.Read(path), info.Mode())
	}
	save(saved, touchTool).is(http.StatusConflict).has("user__touch is defined by")
	save(saved, "kind: [").is(http.StatusConflict).has("not saved")

	w.Write(path, echoTool+"# theirs\n")
	for _, version := range []string{opened, saved, ""} {
		save(version, echoTool).is(http.StatusConflict).has("changed on disk")
	}
	b.post("edit/tool/save", "text", echoTool).is(http.StatusConflict).has("already exists")
	w.Write(".graph/tools/fresh.yaml", "name: another\nkind: reshape\nshape: {}\n")
	b.post("edit/tool/save", "text", newTool).is(http.StatusConflict).has("fresh.yaml already exists")
	if w.Read(path) != echoTool+"# theirs\n" || len(w.Files(".graph/tools")) != 3 {
		t.Errorf("left %q among %q", w.Read(path), w.Files(".graph/tools"))
	}
}

func TestASaveStaysInsideTheFolder(t *testing.T) {
	w := newWorld(t)
	w.Write("outside/fresh.yaml", newTool)
	w.Must(os.Symlink("../../outside/fresh.yaml", w.Path(".graph/tools/link.yaml")))
	b := enter(t, w)
	for _, file := range []string{"../outside/fresh.yaml", w.Path("outside/fresh.yaml"), "config.toml", "tools/link.yaml"} {
		if opened := b.get("edit/tool?file=" + file); opened.status == http.StatusOK {
			t.Errorf("%s was opened", file)
		}
		b.post("edit/tool/save", "file", file, "text", newTool+"# changed\n").is(http.StatusConflict)
	}
	b.post("edit/tool/save", "text", strings.Replace(newTool, "fresh", "../../up", 1)).is(http.StatusConflict)
	for _, folder := range []string{".graph/tools", ".graph"} {
		w.Must(os.RemoveAll(w.Path(folder)))
		w.Must(os.Symlink(w.Path("outside"), w.Path(folder)))
		b.post("edit/tool/save", "text", echoTool).is(http.StatusConflict)
	}
	if files := w.Files("outside"); len(files) != 1 || w.Read(files[0]) != newTool {
		t.Errorf("outside are %q", files)
	}
	w.Must(os.Remove(w.Path(".graph")))
	b.post("edit/tool/save", "text", echoTool).is(http.StatusOK).has("./.graph/tools/echo.yaml")
}

func TestADraftRunsUnsavedAndItsShapeCarriesOver(t *testing.T) {
	w := newWorld(t)
	b := enter(t, w)
	for _, kind := range []string{"tool", "plan"} {
		text := b.get("edit/"+kind).has("No problems", "With a model configured").find(`(?s)data-version="">\n(.*?)</textarea>`)
		b.post("edit/"+kind+"/adopt", "text", text).is(http.StatusBadRequest).has("run it first")
		b.result(b.post("edit/"+kind+"/run", "text", text)).lacks("error")
		b.post("edit/"+kind+"/adopt", "text", text).has(`"text":`, "output_schema:")
		b.post("edit/"+kind+"/adopt", "text", text+"output_schema: {}\n").has(`"paste":"output_schema:`).lacks(`"text":"`)
		b.post("edit/"+kind+"/save", "text", text).is(http.StatusOK)
	}
	w.Graph("shape", "fields", "plan__total").Prints("sum")
	b.get("tool?name=user__greet").has(`data-copy="text"`, "in 1 result")

	b.result(b.post("edit/tool/run", "text", strings.Replace(echoTool, "said", "draft", 1), "json", `{"say":1}`)).has(`{"draft":1}`)
	if call := latestCall(w); call.Labels["draft"] != "true" {
		t.Errorf("the labels are %v", call.Labels)
	}
	b.result(b.post("runs", "tool", "user__echo", "json", `{"say":1}`)).has(`{"said":1}`)
	b.post("edit/plan/check", "text", strings.Replace(askPlan, "user__echo", "user__ecko", 1)).has("Line 5", "did you mean user__echo")
}

func TestARunWaitsForItsPerson(t *testing.T) {
	w := newWorld(t)
	process, link := startWorkbench(w)
	b := newBrowser(t, link)
	b = b.welcomed(b.get(link))
	const promptURL = `class="card prompt" data-post="(.*?)"`
	paused := func() (run page) {
		run = b.until(b.post("runs", "tool", "plan__mark", "pause", "on"), "Which file?")
		b.post(run.find(promptURL), "choice", "yes", "in.path", "x").is(http.StatusBadRequest).has("path")
		b.post(run.find(promptURL), "choice", "yes", "in.path", "made").is(http.StatusOK)
		b.post(run.find(promptURL), "choice", "no").is(http.StatusConflict)
		return b.until(run, "Run it").has("user__touch", `"path": "made"`)
	}
	run := paused()
	b.get("calls").has("A run waits for you")
	b.post(run.find(promptURL), "choice", "no")
	b.result(run).has("refused in the workbench")
	if _, err := os.Stat(w.Path("made")); err == nil {
		t.Fatal("the refused call ran")
	}
	run = paused()
	b.post(run.find(promptURL), "choice", "all")
	b.result(run).has(`{"made":"made"}`)
	b.get("calls/"+latestCall(w, "--tool", "plan__mark").ID.String()).has("Timeline", "user__echo", "(ask)", "user__touch")

	paused()
	process.Signal(syscall.SIGINT)
	process.Wait().Exits(0)
	if call := latestCall(w, "--tool", "plan__mark"); call.Status != "cancelled" {
		t.Errorf("the run that was left is %s", call.Status)
	}
}

func TestEveryPageLeadsBackToARunningCall(t *testing.T) {
	w := newWorld(t)
	gate := w.GateTool("slow")
	b := enter(t, w)
	b.post("runs", "tool", "user__slow")
	gate.WaitRuns(1)
	b.get(b.get("workers").find(`href="(runs/[^"]*)">user__slow is running`)).has("Stop")
	gate.Open()
}

func TestAServersFormIsPutToThePerson(t *testing.T) {
	w := newWorld(t)
	w.Write(".graph/config.toml", "[mcp.up]\ncommand = 'mcptest'\n")
	b := enter(t, w)
	const secret = "typed-into-the-form"
	const form = `{"method":"elicitation/create","params":{"message":"Which size?","requestedSchema":{"type":"object","required":["size"],
		"properties":{"size":{"type":"string","oneOf":[{"const":"s","title":"Small"}]},"pin":{"type":"string","format":"password"}}}}}`
	asked := func() (run page, prompt string) {
		run = b.until(b.post("runs", "tool", "up__ask", "json", form), "Which size?").has(`The server "up" asks`, ">Small<")
		return run, run.find(`class="card prompt" data-post="(.*?)"`)
	}
	run, prompt := asked()
	b.post(prompt, "choice", "yes").is(http.StatusBadRequest).has("size")
	b.post(prompt, "choice", "yes", "in.size", `"s"`, "in.pin", secret).is(http.StatusOK)
	b.result(run).has(`"action":"accept"`, `"size":"s"`).lacks(secret)
	run, prompt = asked()
	b.post(prompt, "choice", "no").is(http.StatusOK)
	b.result(run).has(`"action":"decline"`)
}
