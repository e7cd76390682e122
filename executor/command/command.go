// Package command runs exec tools, and the programs under built-in tools.
package command

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/template"
	"graph/executor"
	"graph/executor/process"
	"graph/shapes/jsonvalue"
)

// Runner runs a tool's command with no shell and an empty stdin.
type Runner struct {
	Dir     string   // absolute; where tools run, and where a relative command or cwd starts
	Environ []string // the caller's environment
}

// Run implements [executor.Runner].
func (r Runner) Run(ctx context.Context, tool *catalog.Definition, call executor.Call, _ executor.Invoker) executor.Result {
	if ctx.Err() != nil {
		return executor.Cancelled(ctx)
	}
	spec := tool.Exec
	cmd, err := r.command(spec, call)
	if err != nil {
		return cannotStart(spec, err)
	}
	running, err := start(cmd, nil)
	if err != nil {
		return cannotStart(spec, err)
	}
	switch out, how := running.wait(ctx, time.Duration(spec.TimeoutSecs)*time.Second); how {
	case exited:
		return finished(spec, out, running.group.Wait())
	case overflowed:
		return tooMuchOutput(spec, out)
	case timedOut:
		result := executor.Failed(fmt.Errorf("command timed out after %ds", spec.TimeoutSecs))
		result.TimedOut = true
		return result
	default:
		return executor.Cancelled(ctx)
	}
}

func (r Runner) command(spec *catalog.Exec, call executor.Call) (*exec.Cmd, error) {
	args, err := renderArgs(spec.Args, call.Input)
	if err != nil {
		return nil, err
	}
	caller := config.Env{Environ: r.Environ}
	dir := process.Resolve(r.Dir, caller.ExpandHome(spec.Cwd))
	if err := checkDir(dir); err != nil {
		return nil, err
	}
	environ, err := r.environ(spec, dir, call)
	if err != nil {
		return nil, err
	}
	searchPath, _ := config.Env{Environ: environ}.Lookup("PATH")
	path, err := process.LookPath(caller.ExpandHome(spec.Command), searchPath, r.Dir)
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{Path: path, Args: append([]string{spec.Command}, args...), Dir: dir, Env: environ}, nil
}

// checkDir tells a missing directory from a missing command, which the system reports alike.
func checkDir(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return fmt.Errorf("its working directory %s is missing or not a directory", dir)
	}
	return err
}

func renderArgs(templates []string, input jsontext.Value) ([]string, error) {
	decoded, err := jsonvalue.Decode(input)
	if err != nil {
		return nil, fmt.Errorf("read input: %w", err)
	}
	roots := template.Roots{"input": decoded}
	args := make([]string, len(templates))
	for i, text := range templates {
		parsed, err := template.Parse(text)
		if err == nil {
			args[i], err = parsed.Render(roots)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
		if strings.Contains(args[i], "\x00") {
			return nil, fmt.Errorf("argument %d holds a NUL character, which no command can be given", i+1)
		}
	}
	return args, nil
}

// environ may repeat a name; [exec.Cmd] keeps the last.
func (r Runner) environ(spec *catalog.Exec, dir string, call executor.Call) ([]string, error) {
	inherited := config.Env{Environ: r.inherited(dir)}
	environ := inherited.Environ
	for _, name := range slices.Sorted(maps.Keys(spec.Env)) {
		value, err := config.Expand(spec.Env[name], inherited.Lookup)
		if err != nil {
			return nil, fmt.Errorf("env.%s: %w", name, err)
		}
		call.Scope.Secrets.LearnEnv(name, value)
		environ = append(environ, name+"="+value)
	}
	return environ, nil
}

func (r Runner) inherited(dir string) []string {
	return append(slices.DeleteFunc(slices.Clone(r.Environ), process.IsOwnCredential), "PWD="+dir)
}
