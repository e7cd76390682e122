package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"graph/executor/builtin/pack"
	"graph/executor/command"
	"graph/shapes/jsonvalue"
)

func (r repository) grepTool() pack.Tool {
	return pack.Tool{
		Name:        "git_grep",
		Description: "Find the lines that match a pattern in a commit's text files, whatever is checked out. No match gives count 0.",
		Input: pack.Object(
			pack.Required("pattern", pack.NonEmpty, "A POSIX extended regular expression"),
			pack.Default("ref", pack.NonEmpty, "HEAD", "A branch, tag or commit"),
			pathsField(),
			pack.Default("max_matches", pack.NonNegative, 200, "List at most this many")),
		Output: pack.Closed(
			pack.Required("matches", pack.Array(pack.Closed(
				pack.Required("path", pack.String, ""),
				pack.Required("line", pack.Integer, "Counted from 1"),
				pack.Required("text", pack.String, "The whole line"))), ""),
			pack.Required("count", pack.Integer, "How many are listed"),
			pack.Required("truncated", pack.Boolean, "")),
		ReadOnly: true,
		Run:      pack.Typed(r.grep),
	}
}

type grepInput struct {
	Pattern    string `json:"pattern"`
	Ref        string `json:"ref"`
	Paths      string `json:"paths"`
	MaxMatches int    `json:"max_matches"`
}

type match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

type matchList struct {
	Matches   []match `json:"matches"`
	Count     int     `json:"count"`
	Truncated bool    `json:"truncated"`
}

func (r repository) grep(ctx context.Context, in grepInput) (*matchList, error) {
	paths, err := splitPaths(in.Paths)
	if err != nil {
		return nil, err
	}
	v, err := r.open(ctx, in.Ref)
	if err != nil {
		return nil, err
	}
	defer v.close()
	var list matchList
	output := io.LimitedReader{N: jsonvalue.MaxBytes}
	consume := func(stream io.Reader) bool {
		output.R = stream
		list.read(bufio.NewReader(&output), v.commits[0]+":", in.MaxMatches)
		return list.Truncated || output.N == 0
	}
	_, err = v.run(ctx, consume, append([]string{"grep", "-z", "-n", "-I", "-E", "-e", in.Pattern, v.commits[0], "--"}, paths...)...)
	if exit, ok := errors.AsType[*command.ExitError](err); ok && exit.Exit.ExitCode() == 1 && exit.Stderr == "" {
		err = nil // no match
	}
	if output.N == 0 && !list.Truncated {
		err = fmt.Errorf("the matches are %w; narrow paths or lower max_matches", jsonvalue.ErrTooLarge)
	}
	return &list, err
}

// read takes records of the form PREFIX path NUL line NUL text LF.
func (l *matchList) read(output *bufio.Reader, prefix string, limit int) {
	for {
		path, err := output.ReadString(0)
		if err != nil {
			return
		}
		if l.Truncated = l.Count == limit; l.Truncated {
			return
		}
		rest, _ := output.ReadString('\n') // git's exit status tells of a record that is cut
		number, text, _ := strings.Cut(strings.TrimSuffix(rest, "\n"), "\x00")
		line, _ := strconv.Atoi(number)
		l.Matches = append(l.Matches, match{Path: strings.TrimPrefix(path[:len(path)-1], prefix), Line: line, Text: strings.TrimSuffix(text, "\r")})
		l.Count++
	}
}
