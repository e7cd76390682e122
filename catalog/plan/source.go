package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"graph/catalog"
	"graph/catalog/yamlfile"
)

// Files are the folders of plan files, which are found as [yamlfile.Folders] says.
type Files struct {
	Dirs []yamlfile.Dir
	// Servers are the MCP servers that are configured.
	Servers []string

	draft  *File
	once   sync.Once
	opened *yamlfile.Folders[File]
}

func (s *Files) folders() *yamlfile.Folders[File] {
	s.once.Do(func() {
		s.opened = yamlfile.NewFolders(s.Dirs, "identifier", func(shown, project string, data []byte, unreadable error) (*File, string) {
			f := s.newFile(shown, project, data, unreadable)
			return f, f.Identifier
		})
	})
	return s.opened
}

// A File is a plan file as it was read: a plan, or else its problems.
type File struct {
	Path       string
	Identifier string // a broken file claims one too
	Plan       *Plan
	Problems   []yamlfile.Problem
	// Missing are the servers that the plan requires and that aren't configured. They hide it.
	Missing []string
	Text    []byte
}

// Err says why the file's plan can't be run, if it can't.
func (f *File) Err() error {
	switch {
	case f.Plan == nil:
		return fmt.Errorf("the plan %s can't be loaded: %w", f.Identifier, Summary(f.Problems))
	case len(f.Missing) > 0:
		return fmt.Errorf("the plan %s requires MCP servers that are not configured: %s; add [mcp.%s] to the config",
			f.Identifier, strings.Join(f.Missing, ", "), f.Missing[0])
	}
	return nil
}

// Summary is the first few problems, on one line.
func Summary(problems []yamlfile.Problem) error {
	return yamlfile.Summary(problems, "graph plan validate")
}

// Load reads a file that may lie anywhere.
func (s *Files) Load(path string) *File {
	data, err := yamlfile.Read(path)
	return s.newFile(path, "", data, err)
}

// WithDraft reads text that is not saved, and returns files in which a lookup finds it first.
func (s *Files) WithDraft(shown, project string, text []byte) (*Files, *File) {
	draft := s.newFile(shown, project, text, nil)
	return &Files{Dirs: s.Dirs, Servers: s.Servers, draft: draft}, draft
}

func (s *Files) newFile(shown, project string, data []byte, unreadable error) *File {
	f := &File{Path: shown, Identifier: yamlfile.Peek(data, "identifier"), Text: data}
	if unreadable != nil {
		f.Problems = []yamlfile.Problem{{File: shown, Message: unreadable.Error()}}
	} else if f.Plan, f.Problems = parse(shown, project, data); f.Plan != nil {
		f.Identifier = f.Plan.Identifier
		f.Missing = slices.DeleteFunc(slices.Clone(f.Plan.RequiresServers), func(name string) bool { return slices.Contains(s.Servers, name) })
	}
	if !yamlfile.ValidName(f.Identifier) {
		f.Identifier = yamlfile.Stem(shown)
	}
	return f
}

// Find returns the file that claims an identifier, or nil.
func (s *Files) Find(identifier string) *File {
	if s.draft != nil && s.draft.Identifier == identifier {
		return s.draft
	}
	f, _ := s.folders().Find(identifier) // All reports a folder that can't be read
	return f
}

// All returns the plans that load and count, hidden ones too, sorted by identifier.
func (s *Files) All() (plans []*File, skipped []catalog.Skipped) {
	skip := func(path string, err error) {
		skipped = append(skipped, catalog.Skipped{Path: path, Error: err.Error(), Source: catalog.SourcePlan})
	}
	files, unreadable := s.folders().All()
	for _, problem := range unreadable {
		skip(problem.File, problem)
	}
	for _, standing := range files {
		switch f := standing.File; {
		case f.Plan == nil:
			skip(f.Path, Summary(f.Problems))
		case standing.TakenBy != nil:
			skip(f.Path, fmt.Errorf("%s: the identifier %q is taken by %s", f.Path, f.Identifier, standing.TakenBy.Path))
		case !standing.Overridden:
			plans = append(plans, f)
		}
	}
	slices.SortFunc(plans, func(a, b *File) int { return strings.Compare(a.Identifier, b.Identifier) })
	return plans, skipped
}

// Source offers the plans as tools.
func (s *Files) Source() catalog.Source {
	return source{files: s, tools: catalog.New()}
}

type source struct {
	files *Files
	tools *catalog.Catalog
}

func (source) Name() string { return catalog.SourcePlan }

func (s source) Within(tools *catalog.Catalog) catalog.Source {
	return source{files: s.files, tools: tools}
}

func (s source) List(ctx context.Context) (catalog.Listing, error) {
	files, skipped := s.files.All()
	listing := catalog.Listing{Skipped: skipped}
	for _, f := range files {
		if f.Err() == nil {
			listing.Tools = append(listing.Tools, s.define(ctx, f.Plan))
		}
	}
	return listing, nil
}

func (s source) Lookup(ctx context.Context, name string) (*catalog.Definition, error) {
	p, err := s.plan(name)
	if err != nil {
		return nil, err
	}
	return s.define(ctx, p), nil
}

func (s source) plan(name string) (*Plan, error) {
	f := s.files.Find(strings.TrimPrefix(name, Prefix))
	if f == nil {
		return nil, fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
	}
	return f.Plan, f.Err()
}

// define asks a server about its tools only while no other tool has shown that the plan writes.
func (s source) define(ctx context.Context, p *Plan) *catalog.Definition {
	reached := map[string]bool{p.Tool(): true}
	if !s.reach(p, reached) {
		return p.writes
	}
	for _, costly := range []bool{false, true} {
		for _, name := range sortedKeys(reached) {
			if strings.HasPrefix(name, Prefix) || s.tools.IsCostly(name) != costly {
				continue
			}
			if !s.tools.IsReadOnly(ctx, name) {
				return p.writes
			}
		}
	}
	return p.reading
}

// reach adds all that p can call to tools. It reports false if that can't be told.
func (s source) reach(p *Plan, tools map[string]bool) bool {
	for step := range p.All() {
		var names []string
		switch c := step.Control.(type) {
		case nil:
			names = []string{step.Tool}
		case *Agent:
			if names = c.Tools.Value; names == nil || slices.ContainsFunc(names, IsGlob) {
				return false
			}
		}
		for _, name := range names {
			if tools[name] {
				continue
			}
			if tools[name] = true; !strings.HasPrefix(name, Prefix) {
				continue
			}
			if called, err := s.plan(name); err != nil || !s.reach(called, tools) {
				return false
			}
		}
	}
	return true
}
