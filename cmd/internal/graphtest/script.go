package graphtest

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts runs each .txtar transcript in dir, in a world of its own whose
// project is $WORK and whose data directory is $DATA. It adds two commands:
//
//	exits CODE PROGRAM ARG...   runs a program, which must exit with CODE
//	capture NAME REGEXP         sets $NAME to the first group of a match in stdout
//
// With UPDATE_SCRIPTS=1, a failing cmp rewrites the expected file.
func Scripts(t *testing.T, dir string) {
	t.Parallel()
	testscript.RunT(scriptT{t}, testscript.Params{
		Dir:                dir,
		RequireUniqueNames: true,
		UpdateScripts:      os.Getenv("UPDATE_SCRIPTS") != "",
		Cmds:               map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture},
		Setup: func(env *testscript.Env) error {
			w := newWorld(env.T().(scriptT).T)
			env.Vars = append(append(env.Vars, w.env...), "DATA="+w.DataDir)
			return nil
		},
	})
}

// scriptT lets Setup reach the test of its own script.
type scriptT struct{ *testing.T }

func (t scriptT) Run(name string, run func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { run(scriptT{t}) })
}

func (scriptT) Verbose() bool { return testing.Verbose() }

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARG...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func capture(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: capture NAME REGEXP")
	}
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	match := pattern.FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no group of %#q matches in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}
