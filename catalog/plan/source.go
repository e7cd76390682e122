package plan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"graph/catalog"
	"graph/catalog/yamlfile"
)

// Files are the folders of plan files. Each change to a file is seen at once.
// The first folder that has an identifier wins, and within it the file named after the plan.
type Files struct {
	Dirs []yamlfile.Dir
	// Servers are the MCP servers that are configured.
	Servers []string

	parsed sync.Map // path → *File, reused while its bytes are the same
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
	const shown = 3
	var text strings.Builder
	for _, problem := range problems[:min(len(problems), shown)] {
		text.WriteString("; " + problem.Error())
	}
	if len(problems) > shown {
		fmt.Fprintf(&text, "; and %d more, which graph plan validate lists", len(problems)-shown)
	}
	return errors.New(strings.TrimPrefix(text.String(), "; "))
}

// Load reads a file that may lie anywhere.
func (s *Files) Load(path string) *File {
	data, err := yamlfile.Read(path)
	return s.newFile(path, "", data, err)
}

func (s *Files) newFile(shown, project string, data []byte, unreadable error) *File {
	f := &File{Path: shown, Identifier: yamlfile.Peek(data, "identifier"), Text: data}
	if unreadable != nil {
		f.Problems = []yamlfile.Problem{{File: shown, Message: unreadable.Error()}}
	} else if f.Plan, f.Problems = parse(shown, project, data); f.Plan != nil {
		f.Identifier = f.Plan.Identifier
		f.Missing = slices.DeleteFunc(slices.Clone(f.Plan.RequiresServers), func(name string) bool { return slices.Contains(s.Servers, name) })
	}
	if !validIdentifier(f.Identifier) {
		f.Identifier = stem(shown)
	}
	return f
}

func stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// read returns nil for a file that plainly declares another identifier than the wanted one, if one is wanted.
func (s *Files) read(dir yamlfile.Dir, base, wanted string) *File {
	path := filepath.Join(dir.Path, base)
	data, err := yamlfile.Read(path)
	if declared := yamlfile.Peek(data, "identifier"); wanted != "" && declared != wanted && validIdentifier(declared) {
		return nil
	}
	if cached, ok := s.parsed.Load(path); ok && err == nil && bytes.Equal(cached.(*File).Text, data) {
		return cached.(*File)
	}
	f := s.newFile(dir.Show(base), dir.Project, data, err)
	s.parsed.Store(path, f)
	return f
}

// Find returns the file that claims an identifier, or nil.
func (s *Files) Find(identifier string) *File {
	for _, dir := range s.Dirs {
		bases, _ := dir.Files() // All reports a folder that can't be read
		if i := slices.IndexFunc(bases, func(base string) bool { return stem(base) == identifier }); i > 0 {
			bases = append([]string{bases[i]}, bases...)
		}
		for _, base := range bases {
			if f := s.read(dir, base, identifier); f != nil && f.Identifier == identifier {
				return f
			}
		}
	}
	return nil
}

// All returns the plans that load and count, hidden ones too, sorted by identifier.
func (s *Files) All() (plans []*File, skipped []catalog.Skipped) {
	skip := func(path string, err error) {
		skipped = append(skipped, catalog.Skipped{Path: path, Error: err.Error(), Source: catalog.SourcePlan})
	}
	taken := map[string]bool{}
	for _, dir := range s.Dirs {
		bases, err := dir.Files()
		if err != nil {
			skip(dir.Display, err)
		}
		files, first := make([]*File, len(bases)), map[string]*File{}
		for i, base := range bases {
			f := s.read(dir, base, "")
			if earlier := first[f.Identifier]; earlier == nil || stem(base) == f.Identifier && stem(earlier.Path) != f.Identifier {
				first[f.Identifier] = f
			}
			files[i] = f
		}
		for _, f := range files {
			switch winner := first[f.Identifier]; {
			case f.Plan == nil:
				skip(f.Path, Summary(f.Problems))
			case winner != f:
				skip(f.Path, fmt.Errorf("%s: the identifier %q is taken by %s", f.Path, f.Identifier, winner.Path))
			case !taken[f.Identifier]:
				plans = append(plans, f)
			}
		}
		for identifier := range first {
			taken[identifier] = true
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
			if names = c.Tools.Value; names == nil || strings.ContainsAny(strings.Join(names, ""), `*?[\`) {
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
