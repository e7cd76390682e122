package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"graph/events/redact"
)

// An ImportReport says what became of each server of another program's file. It holds no secret.
type ImportReport struct {
	Path    string           `json:"path"` // of the config file
	Servers []ImportedServer `json:"servers"`
	Count   int              `json:"count"`
	Skipped []SkippedServer  `json:"skipped"`
}

// An ImportedServer was added to the config.
type ImportedServer struct {
	Name string `json:"name"`
	From string `json:"from"` // its name in the other file
	// Exports are the variables that have to be set before it is used.
	Exports []Export `json:"exports"`
	Notes   []string `json:"notes"`
}

// An Export is a variable, and where its value is to be found.
type Export struct {
	Variable string `json:"variable"`
	Value    string `json:"value"` // in words
}

// A SkippedServer was left out.
type SkippedServer struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Import appends servers to target, one of env's files. It changes nothing that
// is there, and writes only a file that loads. A project's file gets no secret.
func Import(env Env, target File, servers ClientServers) (ImportReport, error) {
	if !target.Project {
		env = Env{WorkDir: cmp.Or(env.WorkDir, env.Dir), Environ: env.Environ}
	}
	path, unlock, err := lockFile(target.Path)
	if err != nil {
		return ImportReport{}, fmt.Errorf("write config: %w", err)
	}
	defer unlock()
	present, err := Load(env)
	if err != nil {
		return ImportReport{}, err
	}
	text, err := readFile(path)
	if err != nil {
		return ImportReport{}, err
	}
	im := importer{
		present: present, hideSecrets: target.Project, report: ImportReport{Path: target.Path}, variables: map[string]string{},
		redactor: redact.New(redact.Options{Redact: present.Log.Redact, Keep: present.Log.Keep}),
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		if err := im.add(name, servers); err != nil {
			im.report.Skipped = append(im.report.Skipped, SkippedServer{Name: name, Reason: err.Error()})
		}
	}
	if im.report.Count = len(im.report.Servers); im.report.Count == 0 {
		return im.report, nil
	}
	text = appendLines(text, im.tables)
	if err := checkLoads(env, target, text); err != nil {
		return ImportReport{}, fmt.Errorf("nothing was imported, since the config would not load with the servers appended: %w", err)
	}
	if err := replaceFile(path, text, im.holdsSecrets); err != nil {
		return ImportReport{}, fmt.Errorf("write config: %w", err)
	}
	return im.report, nil
}

type importer struct {
	present     *Config
	redactor    *redact.Redactor
	hideSecrets bool

	report       ImportReport
	tables       []byte
	variables    map[string]string // those that stand for secrets, with their values
	holdsSecrets bool
}

// add returns the reason for leaving a server out.
func (im *importer) add(from string, servers ClientServers) error {
	name := serverName(from)
	path := keyPath{"mcp", name}
	if l := im.present.origin(path); l != nil {
		return fmt.Errorf("[%s] is in %s already", path, l.Path)
	}
	if servers[name] != nil && name != from || slices.ContainsFunc(im.report.Servers, func(s ImportedServer) bool { return s.Name == name }) {
		return fmt.Errorf("it would be called %s, as another server is; rename one", name)
	}
	server, notes, err := readClientServer(servers[from])
	if err != nil {
		return err
	}
	t := translation{importer: im, ImportedServer: ImportedServer{Name: name, From: from, Notes: notes}}
	if t.server(&server); t.err != nil {
		return t.err
	}
	var body bytes.Buffer
	if err := toml.NewEncoder(&body).SetTablesInline(true).Encode(server); err != nil {
		return err
	}
	im.tables = fmt.Appendf(im.tables, "\n[%s]\n%s", path, &body)
	im.report.Servers = append(im.report.Servers, t.ImportedServer)
	return nil
}

// appendLines ends the new lines as text ends its own. They start with an empty one.
func appendLines(text, lines []byte) []byte {
	switch {
	case len(text) == 0:
		return lines[1:]
	case !bytes.HasSuffix(text, []byte("\n")):
		lines = append([]byte("\n"), lines...)
	}
	if bytes.Contains(text, []byte("\r\n")) {
		lines = bytes.ReplaceAll(lines, []byte("\n"), []byte("\r\n"))
	}
	return append(text, lines...)
}

func checkLoads(env Env, target File, text []byte) error {
	if len(text) > maxFileBytes {
		return tooLarge(target.Path)
	}
	_, err := load(env, func(file File) (*layer, error) {
		if file.Path == target.Path {
			return parseLayer(file, text)
		}
		return readLayer(file)
	})
	return err
}

// lockFile makes imports take turns, by a lock on the folder that leaves no file behind.
// It follows a link, so that a config kept elsewhere stays where it is.
func lockFile(path string) (resolved string, unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", nil, err
	}
	if resolved, err = filepath.EvalSymlinks(path); errors.Is(err, fs.ErrNotExist) {
		resolved = path
	} else if err != nil {
		return "", nil, err
	}
	dir, err := os.Open(filepath.Dir(resolved))
	if err != nil {
		return "", nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return "", nil, errors.Join(err, dir.Close())
	}
	return resolved, func() { _ = dir.Close() }, nil
}

// replaceFile keeps the file's permissions, unless it is to be private. A new one is.
func replaceFile(path string, text []byte, private bool) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".config-*.toml")
	if err != nil {
		return err
	}
	_, err = temp.Write(text)
	if info, _ := os.Stat(path); info != nil && !private {
		err = errors.Join(err, temp.Chmod(info.Mode().Perm()))
	}
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return nil
}
