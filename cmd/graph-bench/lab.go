package main

import (
	"bytes"
	"context"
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
}

func newLab(rounds int) (*lab, error) {
	root, err := os.MkdirTemp("", "graph-bench")
	if err != nil {
		return nil, err
	}
	l := &lab{root: root, rounds: rounds}
	return l, os.Mkdir(l.projectDir(), 0o755)
}

func (l *lab) projectDir() string { return filepath.Join(l.root, "project") }
func (l *lab) dataDir() string    { return filepath.Join(l.root, "data") }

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

// graph runs one command, which must succeed.
func (l *lab) graph(ctx context.Context, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, l.binary, args...)
	cmd.Dir, cmd.Stderr = l.projectDir(), &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"),
		"HOME=" + filepath.Join(l.root, "home"), "GRAPH_DATA_DIR=" + l.dataDir(),
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("graph %q: %w\n%s", args, err, &stderr)
	}
	return nil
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
			start := time.Now()
			if err := t.run(); err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], time.Since(start))
		}
	}
	medians := make([]time.Duration, len(trials))
	for i, taken := range samples {
		slices.Sort(taken[1:])
		medians[i] = taken[1+l.rounds/2]
	}
	return medians, nil
}
