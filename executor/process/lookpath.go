package process

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

var errWholeLine = errors.New("no program has that name; command takes the program alone, and args its arguments")

// LookPath finds a command in path, the PATH that the child will have;
// [exec.LookPath] would search our own. What is relative starts at dir, which is absolute.
func LookPath(command, path, dir string) (string, error) {
	if strings.Contains(command, "/") {
		found := Resolve(dir, command)
		if _, err := os.Stat(found); errors.Is(err, fs.ErrNotExist) && strings.Contains(command, " ") {
			return "", errWholeLine
		}
		return found, nil
	}
	for _, entry := range filepath.SplitList(cmp.Or(path, defaultPath)) {
		if entry == "" {
			continue // a stray colon must not put the project's files on the PATH
		}
		if found, err := exec.LookPath(filepath.Join(Resolve(dir, entry), command)); err == nil {
			return found, nil
		}
	}
	if strings.Contains(command, " ") {
		return "", errWholeLine
	}
	return "", errors.New("not found in PATH")
}

// Resolve returns path as seen from dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
