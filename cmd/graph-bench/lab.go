package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A lab is a temporary home and project, in which graph is run.
type lab struct {
	root   string
	binary string
	rounds int
	data   string // the data directory's name
}

func newLab(rounds int) (*lab, error) {
	root, err := os.MkdirTemp("", "graph-bench")
	if err != nil {
		return nil, err
	}
	l := &lab{root: root, rounds: rounds, data: "data"}
	return l, os.Mkdir(l.projectDir(), 0o755)
}

func (l *lab) projectDir() string { return filepath.Join(l.root, "project") }
func (l *lab) dataDir() string    { return filepath.Join(l.root, l.data) }

// withData is the same lab with another data directory, whose host the caller must stop.
func (l *lab) withData(name string) *lab {
	other := *l
	other.data = name
	return &other
}

// install takes the given binary, or builds one as a release is built.
func (l *lab) install(ctx context.Context, given string) (err error) {
	if given != "" {
		if given, err = exec.LookPath(given); err == nil {
			l.binary, err = filepath.Abs(given)
		}
		return err
	}
	built := filepath.Join(l.root, "graph")
	build := exec.CommandContext(ctx, "go", "build", "-o", built, "graph/cmd/graph")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build graph (run this in its checkout, or give --graph): %w\n%s", err, output)
	}
	l.binary = built
	return nil
}

// close stops the host, even after an interrupt, and removes the lab.
func (l *lab) close() (err error) {
	if l.binary != "" {
		err = l.graph(context.Background(), "stop")
	}
	return errors.Join(err, os.RemoveAll(l.root))
}

// write makes a file in the project.
func (l *lab) write(name, text string) error {
	path := filepath.Join(l.projectDir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// command is graph with the given arguments, not yet started.
func (l *lab) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, l.binary, args...)
	cmd.Dir = l.projectDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"),
		"HOME=" + filepath.Join(l.root, "home"), "GRAPH_DATA_DIR=" + l.dataDir(),
	}
	return cmd
}

// graph runs one command, which must succeed.
func (l *lab) graph(ctx context.Context, args ...string) error {
	return succeed(l.command(ctx, args...))
}

// graphJSON runs one command with --json, and decodes what it prints.
func graphJSON[T any](ctx context.Context, l *lab, args ...string) (printed T, err error) {
	var stdout bytes.Buffer
	cmd := l.command(ctx, append(args, "--json")...)
	cmd.Stdout = &stdout
	if err := succeed(cmd); err != nil {
		return printed, err
	}
	return printed, json.Unmarshal(stdout.Bytes(), &printed)
}

func succeed(cmd *exec.Cmd) error {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return nil
}

func timed(run func() error) (time.Duration, error) {
	start := time.Now()
	err := run()
	return time.Since(start), err
}

// A trial is something to time. prepare, if set, runs off the clock before each sample.
type trial struct {
	prepare func() error
	run     func() error
}

// medians times the trials in turns, so that a busy moment costs them all alike. The first round only warms up.
func (l *lab) medians(trials ...trial) ([]time.Duration, error) {
	samples := make([][]time.Duration, len(trials))
	for range 1 + l.rounds {
		for i, t := range trials {
			if t.prepare != nil {
				if err := t.prepare(); err != nil {
					return nil, err
				}
			}
			took, err := timed(t.run)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], took)
		}
	}
	medians := make([]time.Duration, len(trials))
	for i, taken := range samples {
		slices.Sort(taken[1:])
		medians[i] = taken[1+l.rounds/2]
	}
	return medians, nil
}
