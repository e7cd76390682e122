package mcp

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"graph/catalog/config"
	"graph/cmd/internal/app"
	"graph/cmd/internal/graphtest"
	"graph/cmd/internal/host"
	"graph/events"
)

func TestAWarmServerStartsOnceForManyCommands(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "", "")
	var callers []*graphtest.Process
	for range 6 {
		callers = append(callers, w.Start("tool", "test", "s__echo", "--fail"))
	}
	for _, caller := range callers {
		caller.Wait().Exits(0)
	}
	w.WithEnv("UNRELATED=1").Graph("tool", "test", "s__echo", "--fail")
	if pids := s.pids(); len(pids) != 1 || !graphtest.Alive(pids[0]) {
		t.Errorf("the servers were %v, want one that is still running", pids)
	}
}

func TestProjectsAndTokensShareNoServer(t *testing.T) {
	w := graphtest.New(t)
	configure(w, "", "env = { TOKEN = '${TOKEN}' }")
	pid := func(w *graphtest.World) int {
		return graphtest.JSON[struct {
			PID int `json:"pid"`
		}](w.Graph("tool", "test", "s__self", "--fail")).PID
	}
	one := w.WithEnv("TOKEN=one")
	pids := []int{pid(one), pid(w.WithEnv("TOKEN=two")), pid(one.In("other"))}
	if again := pid(one); again != pids[0] || len(slices.Compact(slices.Sorted(slices.Values(pids)))) != 3 {
		t.Errorf("the servers were %v and then %d, want three and then the first", pids, again)
	}
}

func TestACommandsOwnServerEndsWithIt(t *testing.T) {
	for name, c := range map[string]struct{ env, settings string }{
		"keep_warm": {"GRAPH_STORAGE=file", "keep_warm = false"},
		"memory":    {"GRAPH_STORAGE=memory", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t).WithEnv(c.env)
			s := configure(w, "-stubborn", c.settings)
			w.Graph("tool", "test", "s__echo", "--fail")
			w.WaitGone(s.pids()[0])

			caller := s.startWaiting()
			caller.Signal(syscall.SIGKILL)
			caller.Wait()
			w.WaitGone(s.pids()[1])
		})
	}
}

func TestCtrlCCancelsUpstreamAndLeavesNoServer(t *testing.T) {
	for _, settings := range []string{"keep_warm = true", "keep_warm = false"} {
		t.Run(settings, func(t *testing.T) {
			w := graphtest.New(t)
			s := configure(w, "-stubborn", settings)
			caller := s.startWaiting()
			caller.Signal(syscall.SIGINT)
			caller.Wait().Exits(1)
			s.waitFor("cancelled")
			w.WaitGone(s.pids()[0])
			wantStatuses(t, w, events.StatusCancelled)
		})
	}
}

func TestCtrlCEndsAServerThatIsStillStarting(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "-hang", "")
	caller := w.Start("tool", "test", "s__echo")
	s.waitFor("start")
	caller.Signal(syscall.SIGINT)
	caller.Wait().Exits(1)
	w.WaitGone(s.pids()[0])
}

func TestCtrlCSparesAnotherCallersCall(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "", "")
	patient := s.startWaiting()
	impatient := w.Start("tool", "test", "s__wait")
	w.WaitFor("both calls", func() bool { return s.count("call wait") == 2 })
	impatient.Signal(syscall.SIGINT)
	s.waitFor("cancelled")
	w.Write("open", "")
	patient.Wait().Exits(0)
}

func TestTimeoutIsRenewedByProgressAndLeavesNoServer(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "-stubborn", "timeout_secs = 3")
	w.Graph("tool", "test", "s__wait", `{"ms": 3500, "progress": true}`, "--fail")
	w.Graph("tool", "test", "s__wait").Prints("timed out after 3s")
	s.waitFor("cancelled")
	w.WaitGone(s.pids()[0])
	wantStatuses(t, w, events.StatusOK, events.StatusError)
}

func TestAKilledHostLeavesNoServerAndAnUnknownCall(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "-stubborn", "")
	caller := s.startWaiting()
	w.Must(syscall.Kill(w.HostPID(), syscall.SIGKILL))
	caller.Wait().Exits(1).Prints("may have had its effect")
	w.WaitGone(s.pids()[0])
	wantStatuses(t, w, events.StatusUnknown)
	if runs := s.count("call wait"); runs != 1 {
		t.Errorf("the tool ran %d times", runs)
	}
}

func TestStopLetsACallFinish(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "", "")
	caller := w.Start("tool", "test", "s__wait", `{"ms": 2000}`, "--fail")
	s.waitFor("call wait")
	w.Graph("stop")
	if graphtest.Alive(s.pids()[0]) {
		t.Error("the server outlived graph stop")
	}
	caller.Wait().Exits(0)
	wantStatuses(t, w, events.StatusOK)
}

func TestStopCutsOffACallThatNeverEnds(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "-stubborn", "")
	caller := s.startWaiting()
	w.Graph("stop")
	w.WaitGone(s.pids()[0])
	caller.Wait().Exits(1).Prints("may have had its effect")
	wantStatuses(t, w, events.StatusUnknown)
}

func TestHandoverLosesNoCall(t *testing.T) {
	for name, takeOver := range map[string]func(*graphtest.World){
		"serve": func(w *graphtest.World) {
			serve := w.Start("serve")
			w.WaitFor("graph serve", func() bool { return serve.Stderr() != "" })
		},
		"newer binary": func(w *graphtest.World) {
			installed, err := exec.LookPath("graph")
			w.Must(err)
			w.StartProgram("cp", installed, "graph").Wait().Exits(0)
			tomorrow := time.Now().Add(24 * time.Hour)
			w.Must(os.Chtimes(w.Path("graph"), tomorrow, tomorrow))
			w.StartProgram(w.Path("graph"), "call", "list").Wait().Exits(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := graphtest.New(t)
			s := configure(w, "", "")
			caller := s.startWaiting()
			old := w.HostPID()
			stream := w.StartProgram("sh", "-ec", "until [ -e open ]; do graph tool test s__draft07 --fail; done")
			s.waitFor("call draft07")

			takeOver(w)
			if w.HostPID() == old {
				t.Fatal("the old host still has the log")
			}
			w.Graph("tool", "test", "s__echo", "--fail")
			w.Write("open", "")
			caller.Wait().Exits(0)
			stream.Wait().Exits(0)
			w.WaitGone(old)
			w.WaitGone(s.pids()[0])
			wantStatuses(t, w, slices.Repeat([]events.Status{events.StatusOK}, s.count("call "))...)
		})
	}
}

func TestStopReachesAHostThatWasTakenOver(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "-stubborn", "")
	caller := s.startWaiting()
	old := w.HostPID()
	serve := w.Start("serve")
	w.WaitFor("graph serve", func() bool { return serve.Stderr() != "" })
	w.Graph("stop")
	w.WaitGone(s.pids()[0])
	w.WaitGone(old)
	caller.Wait().Exits(1).Prints("may have had its effect")
	wantStatuses(t, w, events.StatusUnknown)
}

func TestCtrlCSparesACallerThatIsBetweenCalls(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "", "")
	other, err := app.Load(config.Env{Dir: w.Dir, Environ: w.Command("graph").Env})
	w.Must(err)
	defer other.Pool.Close()
	impatient := s.startWaiting()
	_, err = other.Catalog.Lookup(t.Context(), "s__echo")
	w.Must(err)
	impatient.Signal(syscall.SIGINT)
	impatient.Wait().Exits(1)
	s.waitFor("cancelled")

	w.Graph("tool", "test", "s__echo", "--fail")
	if pids := s.pids(); len(pids) != 1 {
		t.Errorf("the servers were %v, want the one that was in use", pids)
	}
	other.Pool.Close()
	w.WaitGone(s.pids()[0])
}

func TestAHangingServerCostsOnlyItsOwnTools(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "-hang", `
[mcp.a]
command = "mcptest"
[mcp.b]
command = "mcptest"
[mcp.down]
command = "false"
`)
	w.Graph("tool", "list").Prints("a__echo", "b__echo", "builtin__jq").Says("skipped s: no answer in 8s", "skipped down: it exited")
	w.Graph("tool", "test", "b__echo", "--fail")
	w.Graph("stop")
	w.WaitGone(s.pids()[0])
}

func TestWhatNeedsNoServerStartsNone(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "", "keep_warm = false")
	w.ShellTool("x", "echo {}")
	w.Graph("mcp", "list").Prints("stdio")
	w.Graph("__complete", "tool", "test", "s__").Is(":4\n")
	if w.Status().Running {
		t.Error("a host was started")
	}
	w.Graph("tool", "test", "s__echo", "--fail")
	w.Graph("tool", "test", "s__typed", `{"result": {"structuredContent": {"n": 1}}}`, "--fail")

	w.Graph("shape", "check")
	w.Graph("shape", "fields", "s__typed").Says("declared output schema")
	w.In("elsewhere").Graph("shape", "fields", "s__typed").Says("declared output schema")
	w.Graph("tool", "test", "user__x", "--fail")
	w.Run("tool", "test", "user__y").Exits(1)
	w.Run("tool", "test", "nowhere__y").Exits(1)
	w.Graph("shape", "show", "s__echo").Prints(`"seen_count": 1`)
	w.Graph("__complete", "tool", "test", "s__").Prints("s__echo")
	w.Graph("__complete", "tool", "test", "s__echo", "--input", "").Prints("limit=")
	if pids := s.pids(); len(pids) != 2 {
		t.Errorf("the server was started %d times, want only for its two calls", len(pids))
	}
}

func TestAWarmServerKeepsNoIdleHostAlive(t *testing.T) {
	w := graphtest.New(t)
	s := configure(w, "", "")
	project, err := app.Load(config.Env{Dir: w.Dir, Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.Home}})
	w.Must(err)
	defer project.Pool.Close()
	w.Must(host.Serve(t.Context(), host.Options{Dir: host.Dir(w.DataDir), IdleExit: time.Millisecond, Ready: func() {
		if _, err := project.Catalog.Lookup(t.Context(), "s__echo"); err != nil {
			t.Error(err)
		}
	}}))
	if graphtest.Alive(s.pids()[0]) {
		t.Error("the server outlived the host")
	}
}
