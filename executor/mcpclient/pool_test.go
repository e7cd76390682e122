package mcpclient

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"graph/catalog/config"
	"graph/events"
	"graph/events/redact"
	"graph/executor"
	"graph/executor/mcpclient/mcptest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"mcptest": mcptest.Main})
}

// A fixture is a process that stays, as a gateway does, with a pool of its own and the server s.
type fixture struct {
	testing.TB
	dir     string
	pool    *Pool
	servers Servers
}

func newFixture(t testing.TB, settings string) fixture {
	f := fixture{TB: t, dir: t.TempDir(), pool: &Pool{}}
	t.Cleanup(f.pool.Close)
	f.must(os.Mkdir(filepath.Join(f.dir, ".graph"), 0o755))
	f.must(os.WriteFile(filepath.Join(f.dir, ".graph/config.toml"), []byte("[mcp.s]\n"+settings), 0o644))
	env := config.Env{Dir: f.dir, Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.dir}}
	loaded, err := config.Load(env)
	f.must(err)
	f.servers = NewServers(f.pool, loaded, env, redact.New(redact.Options{}))
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) call(name, input string) string {
	f.Helper()
	tool, err := f.servers["s"].Lookup(f.Context(), name)
	if err != nil {
		f.Error(err)
		return ""
	}
	result := f.servers.Run(f.Context(), tool, executor.Call{Input: []byte(input)}, nil)
	if result.Status != events.StatusOK {
		f.Errorf("%s ended as %s: %s", name, result.Status, result.Value)
	}
	return string(result.Value)
}

func (f fixture) echoAtOnce(callers int) {
	var wg sync.WaitGroup
	for i := range callers {
		wg.Go(func() {
			input := fmt.Sprintf(`{"n":%d}`, i)
			if got := f.call("s__echo", input); got != input {
				f.Errorf("sent %s and got %s", input, got)
			}
		})
	}
	wg.Wait()
}

func (f fixture) noted(line string) int {
	journal, err := os.ReadFile(filepath.Join(f.dir, "journal"))
	f.must(err)
	return strings.Count(string(journal), line)
}

func TestManyCallersStartOneServer(t *testing.T) {
	f := newFixture(t, "command = 'mcptest'\nargs = ['-journal', 'journal']")
	f.echoAtOnce(200)
	if starts := f.noted("start"); starts != 1 {
		t.Errorf("it was started %d times", starts)
	}
}

func TestAnIdleServerExpiresAndComesBack(t *testing.T) {
	f := newFixture(t, "command = 'mcptest'")
	f.pool.expiry = 50 * time.Millisecond
	first := f.call("s__self", "{}")
	<-f.servers["s"].current.Load().list.session.stopped
	if f.call("s__self", "{}") == first {
		t.Error("the same process answered")
	}
}

func TestAnUnannouncedChangeIsSeenAndKeepsOtherDefinitions(t *testing.T) {
	f := newFixture(t, "command = 'mcptest'\nargs = ['-quiet']")
	s := f.servers["s"]
	before, err := s.Lookup(t.Context(), "s__echo")
	f.must(err)
	if members := before.MCP.Members; string(members["title"]) != `"Echo"` || string(members["annotations"]) != `{"readOnlyHint":true}` {
		t.Errorf("the tool's other members are %s", members)
	}
	f.call("s__change", "{}")
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := s.Lookup(t.Context(), "s__added"); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	if after, _ := s.Lookup(t.Context(), "s__echo"); after != before {
		t.Error("an unchanged tool got a new definition")
	}
}

func TestAForgottenSessionIsReplacedUnderManyCalls(t *testing.T) {
	upstream := mcptest.New(mcptest.Options{})
	web := httptest.NewServer(upstream)
	t.Cleanup(web.Close)
	f := newFixture(t, fmt.Sprintf("url = %q", web.URL))
	upstream.Journal = filepath.Join(f.dir, "journal")
	f.echoAtOnce(1)
	upstream.ForgetSessions()
	f.echoAtOnce(20)
	if calls := f.noted("call echo"); calls != 21 {
		t.Errorf("the tool ran %d times, want 21", calls)
	}
}

func BenchmarkLookupAndRun(b *testing.B) {
	f := newFixture(b, "command = 'mcptest'")
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			f.call("s__echo", `{"text":"hello"}`)
		}
	})
}
