package git

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"graph/executor/builtin/pack"
	"graph/executor/command"
)

func (r repository) diffTool() pack.Tool {
	return pack.Tool{
		Name:        "git_diff",
		Description: "Show what head changed since it left base (base...head), as a unified diff. A diff that is cut ends with a line that says so.",
		Input: pack.Object(baseField(), headField(), pathsField(),
			pack.Default("exclude", pack.String, "", "Leave these out; written like paths"), maxBytesField()),
		Output:   pack.Closed(pack.Required("text", pack.String, "Empty if nothing changed")),
		ReadOnly: true,
		Run:      pack.Typed(r.patch),
	}
}

func (r repository) changedFilesTool() pack.Tool {
	return pack.Tool{
		Name: "git_changed_files",
		Description: "List the files that head changed since it left base (base...head), with line counts. " +
			"A deleted file is listed too, and can't be read at head.",
		Input: pack.Object(baseField(), headField(), pack.Default("prefix", pack.String, "", "Only paths that start with this text")),
		Output: pack.Closed(
			pack.Required("files", pack.Array(pack.String), ""),
			pack.Required("count", pack.Integer, ""),
			pack.Required("changes", pack.Array(pack.Closed(
				pack.Required("path", pack.String, ""),
				pack.Required("status", pack.Enum("added", "modified", "deleted", "renamed", "copied", "type_changed"), ""),
				pack.Required("old_path", pack.StringOrNull, "Where a renamed file was"),
				pack.Required("additions", pack.Integer, "Lines; 0 for a binary file"),
				pack.Required("deletions", pack.Integer, "Lines; 0 for a binary file"),
				pack.Required("binary", pack.Boolean, ""))), "")),
		ReadOnly: true,
		Run:      pack.Typed(r.changedFiles),
	}
}

// diff compares head with the merge base.
func (r repository) diff(ctx context.Context, span refRange, consume command.Consumer, options, paths []string) ([]byte, error) {
	v, err := r.open(ctx, span.Base, span.Head)
	if err != nil {
		return nil, err
	}
	defer v.close()
	if err := v.checkMergeBase(ctx, span); err != nil {
		return nil, err
	}
	diff := []string{"-c", "core.quotePath=false", "diff", "--find-renames", "-l5000"}
	return v.run(ctx, consume, slices.Concat(diff, options, []string{v.commits[0] + "..." + v.commits[1], "--"}, paths)...)
}

type diffInput struct {
	refRange
	Paths    string `json:"paths"`
	Exclude  string `json:"exclude"`
	MaxBytes int    `json:"max_bytes"`
}

func (r repository) patch(ctx context.Context, in diffInput) (pack.Text, error) {
	paths, err := splitPaths(in.Paths)
	if err != nil {
		return pack.Text{}, err
	}
	excluded, err := splitPaths(in.Exclude)
	if err != nil {
		return pack.Text{}, err
	}
	for _, path := range excluded {
		paths = append(paths, ":(exclude)"+path)
	}
	patch := excerpt{limit: in.MaxBytes}
	if _, err := r.diff(ctx, in.refRange, patch.consume, nil, paths); err != nil {
		return pack.Text{}, err
	}
	return patch.text("diff"), nil
}

type changesInput struct {
	refRange
	Prefix string `json:"prefix"`
}

// The fields of a change are in the order in which they are printed, which spares sorting thousands.
type change struct {
	Additions int     `json:"additions"`
	Binary    bool    `json:"binary"`
	Deletions int     `json:"deletions"`
	OldPath   *string `json:"old_path"`
	Path      string  `json:"path"`
	Status    string  `json:"status"`
}

type changeList struct {
	Changes []change `json:"changes"`
	Count   int      `json:"count"`
	Files   []string `json:"files"`
}

// changedFiles filters afterwards: limited to the prefix, git would take a file that moved into it for a new one.
func (r repository) changedFiles(ctx context.Context, in changesInput) (*changeList, error) {
	out, err := r.diff(ctx, in.refRange, nil, []string{"-z", "--raw", "--numstat", "--no-abbrev"}, nil)
	if err != nil {
		return nil, err
	}
	changes, err := parseChanges(fields(out))
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(in.Prefix, "./")
	list := &changeList{Changes: slices.DeleteFunc(changes, func(c change) bool { return !strings.HasPrefix(c.Path, prefix) })}
	for _, c := range list.Changes {
		list.Files = append(list.Files, c.Path)
	}
	list.Count = len(list.Files)
	return list, nil
}

// parseChanges reads a raw record for each file, and then their line counts in the same order.
func parseChanges(f []string) ([]change, error) {
	statuses := map[byte]string{'A': "added", 'M': "modified", 'D': "deleted", 'R': "renamed", 'C': "copied", 'T': "type_changed"}
	var changes []change
	for ; len(f) >= 3 && strings.HasPrefix(f[0], ":"); f = f[2:] {
		letter := f[0][strings.LastIndexByte(f[0], ' ')+1]
		c := change{Path: f[1], Status: statuses[letter]}
		if letter == 'R' || letter == 'C' {
			c.OldPath, c.Path, f = new(f[1]), f[2], f[1:]
		}
		changes = append(changes, c)
	}
	for i := range changes {
		c, width := &changes[i], 1
		if c.OldPath != nil {
			width = 3
		}
		if len(f) < width {
			return nil, errors.New("git diff printed fewer line counts than files")
		}
		additions, rest, _ := strings.Cut(f[0], "\t")
		deletions, _, _ := strings.Cut(rest, "\t")
		c.Binary = additions == "-"
		c.Additions, _ = strconv.Atoi(additions) // "-" counts as 0
		c.Deletions, _ = strconv.Atoi(deletions)
		f = f[width:]
	}
	return changes, nil
}
