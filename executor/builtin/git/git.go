// Package git holds the tools of the github pack that need only git.
package git

import (
	"errors"
	"strings"
	"unicode"

	"graph/executor/builtin/pack"
	"graph/executor/command"
)

// Tools read the repository around the directory of programs.
func Tools(programs command.Runner) []pack.Tool {
	r := repository{programs}
	return []pack.Tool{r.logTool(), r.diffTool(), r.changedFilesTool(), r.fileTool(), r.grepTool()}
}

type refRange struct {
	Base string `json:"base"`
	Head string `json:"head"`
}

func baseField() pack.Field {
	return pack.Required("base", pack.NonEmpty, "The branch, tag or commit to start from")
}

func headField() pack.Field {
	return pack.Default("head", pack.NonEmpty, "HEAD", "The branch, tag or commit to end at")
}

func pathsField() pack.Field {
	return pack.Default("paths", pack.String, "",
		"Only these paths or globs, from the repository's root and separated by spaces; put one that has a space in double quotes")
}

func maxBytesField() pack.Field {
	return pack.Default("max_bytes", pack.NonNegative, 200_000, "Cut the text after this many bytes")
}

// splitPaths splits at spaces, except within double quotes.
func splitPaths(list string) ([]string, error) {
	var paths []string
	for list = strings.TrimSpace(list); list != ""; list = strings.TrimSpace(list) {
		path := list
		if quoted, ok := strings.CutPrefix(list, `"`); ok {
			if path, list, ok = strings.Cut(quoted, `"`); !ok {
				return nil, errors.New("a list of paths opens a double quote and never closes it")
			}
		} else if end := strings.IndexFunc(list, isSeparator); end >= 0 {
			path, list = list[:end], list[end:]
		} else {
			list = ""
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func isSeparator(r rune) bool { return r <= unicode.MaxASCII && unicode.IsSpace(r) }

// fields splits output in which each field ends with a NUL.
func fields(out []byte) []string {
	all := strings.Split(string(out), "\x00")
	return all[:len(all)-1]
}
