// Package yamlfile reads the YAML files that people write by hand: it keeps
// scalars as they were typed, and reports each problem with its line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 4 << 20

// A Problem is one thing that is wrong with a file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"` // 0 if it concerns the whole file
	Message string `json:"message"`
}

func (p Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Summary is the first few problems, on one line. It names the command that lists them all.
func Summary(problems []Problem, command string) error {
	const shown = 3
	var texts []string
	for _, problem := range problems[:min(len(problems), shown)] {
		texts = append(texts, problem.Error())
	}
	if len(problems) > shown {
		texts = append(texts, fmt.Sprintf("and %d more, which %s lists", len(problems)-shown, command))
	}
	return errors.New(strings.Join(texts, "; "))
}

// A Dir is a folder of YAML files.
type Dir struct {
	Path    string // absolute
	Display string // as configured, such as ./.graph/tools
	Project string // the id of the project that it belongs to; empty if it is global
}

// Show returns the path of one of the folder's files as the user would write it.
func (d Dir) Show(name string) string {
	return strings.TrimSuffix(d.Display, "/") + "/" + name
}

// Files returns the sorted names of the folder's *.yaml and *.yml files, less
// hidden ones such as editors' locks. A missing folder has none.
func (d Dir) Files() ([]string, error) {
	entries, err := os.ReadDir(d.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, Problem{File: d.Display, Message: withoutPath(err).Error()}
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if ext := strings.ToLower(filepath.Ext(name)); name[0] != '.' && (ext == ".yaml" || ext == ".yml") && d.isFile(entry) {
			names = append(names, name)
		}
	}
	return names, nil
}

// isFile keeps a dangling link, so that reading it reports it.
func (d Dir) isFile(entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular()
	}
	target, err := os.Stat(filepath.Join(d.Path, entry.Name()))
	return err != nil || target.Mode().IsRegular()
}

// Read returns a file's bytes. It never waits on a pipe, and its error doesn't repeat the path.
func Read(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, withoutPath(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > MaxBytes:
		return nil, fmt.Errorf("larger than the limit of %d MiB", MaxBytes>>20)
	}
	data := make([]byte, info.Size())
	n, err := io.ReadFull(file, data)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
		return nil, withoutPath(err)
	}
	return data[:n], nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Peek finds the value of a top-level key that is written the usual way, as
// one word on the key's line, or else returns "". It is far cheaper than
// parsing, and works on a file that doesn't parse.
func Peek(data []byte, key string) string {
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		rest, found := bytes.CutPrefix(line, []byte(key+": "))
		if !found {
			continue
		}
		rest, _, _ = bytes.Cut(rest, []byte(" #"))
		word := bytes.Trim(bytes.TrimSpace(rest), `"'`)
		if bytes.ContainsAny(word, " \t\r\\,&*!|>#{[") {
			return ""
		}
		return string(word)
	}
	return ""
}
