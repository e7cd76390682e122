package graphtest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

const (
	// patience bounds every wait. Only a failing test uses it up.
	patience     = 2 * time.Minute
	pollInterval = 20 * time.Millisecond
	raceLog      = "race-report"
)

// A World is a user with an empty home and an empty project. When the test ends,
// its processes and hosts are stopped, and a data race in any of them fails it.
type World struct {
	// Root holds all the rest. A host for any data directory under it is stopped.
	Root string
	Home string
	// Dir is the project, where commands run.
	Dir     string
	DataDir string

	t     testing.TB
	env   []string
	stdin string
}

// New makes a world, and marks the test as parallel.
func New(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	return newWorld(t)
}

func newWorld(t testing.TB) *World {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	home, temp := filepath.Join(root, "home"), filepath.Join(root, "tmp")
	w := &World{t: t, Root: root, Home: home, Dir: filepath.Join(root, "project"), DataDir: filepath.Join(home, ".local/share/graph")}
	for _, dir := range []string{home, temp, w.Dir} {
		w.Must(os.Mkdir(dir, 0o755))
	}
	w.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + temp,
		"XDG_CONFIG_HOME=" + filepath.Join(home, ".config"), "XDG_DATA_HOME=" + filepath.Dir(w.DataDir),
		"GORACE=atexit_sleep_ms=0 log_path='" + filepath.Join(root, raceLog) + "'",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=Author", "GIT_AUTHOR_EMAIL=author@example.com",
		"GIT_COMMITTER_NAME=Committer", "GIT_COMMITTER_EMAIL=committer@example.com",
	}
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		w.env = append(w.env, "GOCOVERDIR="+dir)
	}
	t.Cleanup(w.reportRaces)
	t.Cleanup(w.stopHosts)
	return w
}

// WithEnv is the same world with more KEY=value variables.
func (w *World) WithEnv(env ...string) *World {
	changed := *w
	changed.env = slices.Concat(w.env, env)
	return &changed
}

// WithDataDir is the same world with GRAPH_DATA_DIR set to name, under Root.
func (w *World) WithDataDir(name string) *World {
	dir := filepath.Join(w.Root, name)
	changed := w.WithEnv("GRAPH_DATA_DIR=" + dir)
	changed.DataDir = dir
	return changed
}

// WithStdin is the same world, where commands read text.
func (w *World) WithStdin(text string) *World {
	changed := *w
	changed.stdin = text
	return &changed
}

// In is the same world, seen from another project. It makes dir if need be.
func (w *World) In(dir string) *World {
	changed := *w
	changed.Dir = w.Path(dir)
	w.Must(os.MkdirAll(changed.Dir, 0o755))
	return &changed
}

// Must ends the test if err is not nil.
func (w *World) Must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Path resolves name against the project.
func (w *World) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, name)
}

// Write makes a file and its folders.
func (w *World) Write(name, text string) {
	w.t.Helper()
	w.Must(os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	w.Must(os.WriteFile(w.Path(name), []byte(text), 0o644))
}

// WriteGlobalConfig writes the user's own config.toml.
func (w *World) WriteGlobalConfig(text string) {
	w.t.Helper()
	w.Write(filepath.Join(w.Home, ".config/graph/config.toml"), text)
}

// Read returns a file's text, or "" if there is no such file.
func (w *World) Read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(name))
	if !os.IsNotExist(err) {
		w.Must(err)
	}
	return string(data)
}

// Files lists the regular files under dir.
func (w *World) Files(dir string) (paths []string) {
	_ = filepath.WalkDir(w.Path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // a running host may remove a file at any time
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// WaitFor returns once holds does. what completes "waiting for".
func (w *World) WaitFor(what string, holds func() bool) {
	w.t.Helper()
	for start := time.Now(); !holds(); {
		if time.Since(start) > patience {
			w.t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pollInterval + time.Since(start)/10) // a long wait leaves the processors to other tests
	}
}

func (w *World) stopHosts() {
	for _, path := range w.Files(w.Root) {
		if filepath.Base(path) == "host.lock" {
			// The test's own config may be broken on purpose.
			stop := w.In(w.Root).WithEnv("GRAPH_DATA_DIR="+filepath.Dir(path), "XDG_CONFIG_HOME="+filepath.Join(w.Root, "none")).Run("stop")
			if stop.Code != 0 {
				w.t.Errorf("a host was left running: %s", stop)
			}
		}
	}
}

func (w *World) reportRaces() {
	reports, _ := filepath.Glob(filepath.Join(w.Root, raceLog+".*")) // fails only on a bad pattern
	for _, report := range reports {
		w.t.Errorf("%s:\n%s", filepath.Base(report), w.Read(report))
	}
}
