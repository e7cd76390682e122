package toolfile

import (
	"context"
	"fmt"
	"strings"

	"graph/catalog"
	"graph/catalog/yamlfile"
)

// A Dir is a folder of tool files.
type Dir = yamlfile.Dir

// NewSource returns the source "user", whose files are found as [yamlfile.Folders] says.
func NewSource(dirs []Dir) catalog.Source {
	return source{newFolders(dirs)}
}

func newFolders(dirs []Dir) *yamlfile.Folders[file] {
	return yamlfile.NewFolders(dirs, "name", func(shown, project string, data []byte, unreadable error) (*file, string) {
		if unreadable != nil {
			problems := []yamlfile.Problem{{File: shown, Message: unreadable.Error()}}
			return &file{shown: shown, tool: &catalog.Definition{}, problems: problems}, yamlfile.Stem(shown)
		}
		f := parse(shown, project, data)
		return f, f.name
	})
}

type source struct {
	folders *yamlfile.Folders[file]
}

func (source) Name() string { return catalog.SourceUser }

// List leaves the schemas uncompiled; Lookup and Validate report a bad one.
func (s source) List(ctx context.Context) (catalog.Listing, error) {
	if err := ctx.Err(); err != nil {
		return catalog.Listing{}, err
	}
	var listing catalog.Listing
	skip := func(path string, err error) {
		listing.Skipped = append(listing.Skipped, catalog.Skipped{Path: path, Error: err.Error(), Source: catalog.SourceUser})
	}
	files, unreadable := s.folders.All()
	for _, problem := range unreadable {
		skip(problem.File, problem)
	}
	for _, standing := range files {
		switch f := standing.File; {
		case len(f.problems) > 0:
			skip(f.shown, summary(f.problems))
		case standing.TakenBy != nil:
			skip(f.shown, duplicate(f, standing.TakenBy))
		case !standing.Overridden:
			listing.Tools = append(listing.Tools, f.tool)
		}
	}
	return listing, nil
}

func (s source) Lookup(_ context.Context, name string) (*catalog.Definition, error) {
	bare, ok := strings.CutPrefix(name, prefix)
	if !ok || !yamlfile.ValidName(bare) {
		return nil, fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
	}
	f, err := s.folders.Find(bare)
	if err != nil {
		return nil, fmt.Errorf("%s was not found, and a folder can't be read: %w", name, err)
	}
	if f == nil {
		return nil, fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
	}
	if problems := f.allProblems(); len(problems) > 0 {
		return nil, fmt.Errorf("%s can't be loaded: %w", name, summary(problems))
	}
	return f.tool, nil
}

// Validate checks every tool file in dirs, overridden ones too, and returns their paths and problems.
func Validate(dirs []Dir) (files []string, problems []yamlfile.Problem) {
	found, problems := newFolders(dirs).All()
	own := make([][]yamlfile.Problem, len(found))
	yamlfile.InParallel(len(found), func(i int) { own[i] = found[i].File.allProblems() })
	for i, standing := range found {
		f := standing.File
		files, problems = append(files, f.shown), append(problems, own[i]...)
		if len(f.problems) == 0 && standing.TakenBy != nil {
			problems = append(problems, duplicate(f, standing.TakenBy))
		}
	}
	return files, problems
}

func summary(problems []yamlfile.Problem) error {
	return yamlfile.Summary(problems, "graph tool validate")
}

func duplicate(f, first *file) yamlfile.Problem {
	return yamlfile.Problem{File: f.shown, Line: f.nameLine, Message: fmt.Sprintf("the name %q is taken by %s", f.name, first.shown)}
}
