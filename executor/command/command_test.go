package command_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"graph/catalog"
	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/executor/command"
	"graph/shapes/jsonvalue"
)

func newRunner(tb testing.TB, environ ...string) command.Runner {
	return command.Runner{Dir: tb.TempDir(), Environ: append([]string{"PATH=" + os.Getenv("PATH")}, environ...)}
}

func newCall(input string) executor.Call {
	return executor.Call{Input: []byte(input), Scope: executor.Scope{Secrets: redact.New(redact.Options{}).NewScope()}}
}

func sh(output catalog.Output, script string, args ...string) *catalog.Exec {
	return &catalog.Exec{Command: "sh", Args: append([]string{"-c", script, "sh"}, args...), Output: output, TimeoutSecs: 60}
}

func run(ctx context.Context, r command.Runner, spec *catalog.Exec, input string) executor.Result {
	return r.Run(ctx, &catalog.Definition{Exec: spec}, newCall(input), nil)
}

func expect(t *testing.T, got executor.Result, status events.Status, want string) {
	t.Helper()
	if got.Status != status || string(got.Value) != want {
		t.Errorf("got  %s %.400s\nwant %s %s", got.Status, got.Value, status, want)
	}
}

func TestOutcomes(t *testing.T) {
	const asJSON, asText, ok, failed = catalog.OutputJSON, catalog.OutputText, events.StatusOK, events.StatusError
	const advice = "; if the command prints plain text, set `output: text` in the tool's file"
	r := newRunner(t)
	for _, c := range []struct {
		spec   *catalog.Exec
		status events.Status
		want   string
	}{
		{sh(asJSON, `echo ' [9223372036854775807, 0.10] '; echo noise >&2`), ok, `[9223372036854775807,0.10]`},
		{sh(asText, `cat; printf ' a\n\377b \n'`), ok, `{"text":"a\n` + "\ufffd" + `b"}`},
		{sh(asText, `printf %s "$1"`, "{{input.word}}"), ok, `{"text":"$(echo x); *"}`},
		{sh(asJSON, `echo '[]'; echo fatal >&2; exit 128`), failed, `{"error":"'sh' exited with exit status: 128","stderr":"fatal","stdout":"[]"}`},
		{sh(asJSON, `kill -9 $$`), failed, `{"error":"'sh' exited with signal: 9 (SIGKILL)","stderr":"","stdout":""}`},
		{sh(asJSON, `echo '[1,'`), failed, `{"error":"stdout is not valid JSON: line 1, column 4: unexpected end of text` + advice + `","stdout":"[1,"}`},
		{sh(asJSON, `:`), failed, `{"error":"stdout is not valid JSON: it is empty` + advice + `","stdout":""}`},
		{sh(asText, `:`, "{{input.nul}}"), failed, `{"error":"failed to run 'sh': argument 4 holds a NUL character, which no command can be given"}`},
		{&catalog.Exec{Command: "no-such-command"}, failed, `{"error":"failed to run 'no-such-command': not found in PATH"}`},
		{&catalog.Exec{Command: "ls a/b"}, failed, `{"error":"failed to run 'ls a/b': no program has that name; command takes the program alone, and args its arguments"}`},
		{&catalog.Exec{Command: "./gone"}, failed, `{"error":"failed to run './gone': no such file or directory"}`},
		{&catalog.Exec{Command: "sh", Cwd: "gone"}, failed, `{"error":"failed to run 'sh': its working directory ` + r.Dir + `/gone is missing or not a directory"}`},
	} {
		expect(t, run(t.Context(), r, c.spec, `{"word":"$(echo x); *","nul":"\u0000"}`), c.status, c.want)
	}
}

func TestEnvironmentAndDirectory(t *testing.T) {
	r := newRunner(t, "GRAPH_TOKEN=a", "GRAPH_NATS_CREDS=b", "GRAPH_NATS_URL=nats://one,nats://me:pw@two", "KEPT=kept-value")
	if err := os.Mkdir(filepath.Join(r.Dir, "bin"), 0o755); err != nil {
		t.Fatal(err)
	}
	script := "#!/bin/sh\necho $GRAPH_TOKEN$GRAPH_NATS_CREDS$GRAPH_NATS_URL$KEPT $API_KEY $(ls)"
	if err := os.WriteFile(filepath.Join(r.Dir, "bin", "own"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"own", "bin/own"} {
		spec := &catalog.Exec{Command: name, Cwd: "bin", Output: catalog.OutputText, TimeoutSecs: 60,
			Env: map[string]string{"PATH": "bin:${PATH}", "API_KEY": "${GRAPH_TOKEN:-from}-${KEPT}"}}
		call := newCall(`{}`)
		expect(t, r.Run(t.Context(), &catalog.Definition{Exec: spec}, call, nil), events.StatusOK, `{"text":"kept-value from-kept-value own"}`)
		if got := call.Scope.Secrets.Text("from-kept-value"); got != redact.Placeholder {
			t.Errorf("the secret in env is recorded as %q", got)
		}
	}
	got := run(t.Context(), r, &catalog.Exec{Command: "sh", Env: map[string]string{"A": "${UNSET}"}}, `{}`)
	if !strings.Contains(string(got.Value), "env.A: the environment variable UNSET is not set") {
		t.Errorf("got %s", got.Value)
	}
}

// fifo makes a named pipe in dir. Opening it waits for a writer, and reading it to the end for all writers to be gone.
func fifo(t *testing.T, dir string) string {
	t.Helper()
	path := filepath.Join(dir, "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCancelEndsTheWholeGroup(t *testing.T) {
	for script, want := range map[string]string{
		`(trap '' TERM; exec sleep 600 >fifo) & wait`:                             "",
		`(trap 'echo tidied; exit' TERM; exec >fifo; while :; do :; done) & wait`: "tidied\n",
	} {
		r := newRunner(t)
		path := fifo(t, r.Dir)
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan executor.Result)
		go func() { result <- run(ctx, r, sh(catalog.OutputText, script), `{}`) }()
		child, err := os.Open(path)
		cancel()
		if err != nil {
			t.Fatal(err)
		}
		expect(t, <-result, events.StatusCancelled, `{"error":"context canceled"}`)
		if said, err := io.ReadAll(child); err != nil || string(said) != want {
			t.Errorf("%s: the child said %q, %v", script, said, err)
		}
		child.Close()
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	got := run(t.Context(), newRunner(t), &catalog.Exec{Command: "sleep", Args: []string{"600"}, TimeoutSecs: 1}, `{}`)
	expect(t, got, events.StatusError, `{"error":"command timed out after 1s"}`)
	if !got.TimedOut {
		t.Error("TimedOut is not set")
	}
}

func TestBackgroundChildDoesNotHoldTheCall(t *testing.T) {
	t.Parallel()
	got := run(t.Context(), newRunner(t), sh(catalog.OutputJSON, `sleep 600 & echo $!`), `{}`)
	var pid int
	if err := jsonvalue.Unmarshal(got.Value, &pid); err != nil || pid == 0 {
		t.Fatalf("got %s, %v", got.Value, err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Errorf("the child was not left running: %v", err)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		`exec yes`:               "its stdout is larger than the limit of 64 MiB",
		`exec yes >&2`:           "its stderr is larger than the limit of 64 MiB",
		`yes [ | head -n 100000`: "limit of 1000 levels",
	} {
		got := run(t.Context(), newRunner(t), sh(catalog.OutputJSON, script), `{}`)
		if got.Status != events.StatusError || !strings.Contains(string(got.Value), want) || len(got.Value) > 8<<10 {
			t.Errorf("%s: got %s, %d bytes: %.200s", script, got.Status, len(got.Value), got.Value)
		}
	}
}

func largeResult(tb testing.TB, r command.Runner) (*catalog.Exec, string) {
	text := `["` + strings.Repeat(strings.Repeat("x", 1021)+`","`, 20<<10) + `"]`
	if err := os.WriteFile(filepath.Join(r.Dir, "large.json"), []byte(text), 0o600); err != nil {
		tb.Fatal(err)
	}
	return &catalog.Exec{Command: "cat", Args: []string{"large.json"}, TimeoutSecs: 60}, text
}

func TestLargeResultIsWhole(t *testing.T) {
	r := newRunner(t)
	spec, want := largeResult(t, r)
	if got := run(t.Context(), r, spec, `{}`); string(got.Value) != want {
		t.Errorf("got %d bytes of %d: %.200s", len(got.Value), len(want), got.Value)
	}
}

func BenchmarkRun(b *testing.B) {
	r := newRunner(b)
	large, _ := largeResult(b, r)
	for _, spec := range []*catalog.Exec{{Command: "echo", Args: []string{"1"}, TimeoutSecs: 60}, large} {
		b.Run(fmt.Sprintf("%s/os-exec", spec.Command), func(b *testing.B) {
			for b.Loop() {
				cmd := exec.Command(spec.Command, spec.Args...)
				cmd.Dir = r.Dir
				if _, err := cmd.Output(); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(fmt.Sprintf("%s/runner", spec.Command), func(b *testing.B) {
			for b.Loop() {
				if got := run(b.Context(), r, spec, `{}`); got.Status != events.StatusOK {
					b.Fatal(string(got.Value))
				}
			}
		})
	}
}
