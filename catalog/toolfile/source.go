package toolfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"graph/catalog"
	"graph/catalog/yamlfile"
)

// A Dir is a folder of tool files.
type Dir = yamlfile.Dir

// NewSource returns the source "user", which sees each change to the files at
// once. The first folder that has a name wins. Within a folder the file named
// after the tool comes first, which spares most lookups from reading any other.
func NewSource(dirs []Dir) catalog.Source {
	s := &source{}
	for _, dir := range dirs {
		s.folders = append(s.folders, &folder{Dir: dir})
	}
	return s
}

type source struct {
	folders []*folder
	found   sync.Map // bare name → place
}

func (*source) Name() string { return catalog.SourceUser }

// List leaves the schemas uncompiled; Lookup and Validate report a bad one.
func (s *source) List(ctx context.Context) (catalog.Listing, error) {
	var listing catalog.Listing
	skip := func(path string, err error) {
		listing.Skipped = append(listing.Skipped, catalog.Skipped{Path: path, Error: err.Error(), Source: catalog.SourceUser})
	}
	taken := map[string]bool{}
	for _, folder := range s.folders {
		if err := ctx.Err(); err != nil {
			return catalog.Listing{}, err
		}
		files, err := folder.scan("")
		if err != nil {
			skip(folder.Display, err)
		}
		first := winners(files)
		for _, f := range files {
			switch {
			case len(f.problems) > 0:
				skip(f.shown, report(f.problems))
			case first[f.name] != f:
				skip(f.shown, duplicate(f, first[f.name]))
			case !taken[f.name]:
				listing.Tools = append(listing.Tools, f.tool)
			}
		}
		for name := range first {
			taken[name] = true
		}
	}
	return listing, nil
}

func (s *source) Lookup(_ context.Context, name string) (*catalog.Definition, error) {
	unknown := fmt.Errorf("%w %s", catalog.ErrUnknownTool, name)
	bare, ok := strings.CutPrefix(name, prefix)
	if !ok || !validName(bare) {
		return nil, unknown
	}
	if f := s.recall(bare); f != nil {
		return f.tool, nil
	}
	var scanned int64
	for _, folder := range s.folders {
		before := folder.scanned.Load()
		f, err := folder.find(bare)
		scanned += folder.scanned.Load() - before
		if err != nil {
			unknown = fmt.Errorf("%s was not found, and a folder can't be read: %w", name, err)
		}
		if f == nil {
			continue
		}
		if problems := f.allProblems(); len(problems) > 0 {
			return nil, fmt.Errorf("%s can't be loaded: %w", name, report(problems))
		}
		if scanned > manyFiles {
			s.found.Store(bare, place{folder: folder, base: filepath.Base(f.shown), at: time.Now()})
		}
		return f.tool, nil
	}
	return nil, unknown
}

// Validate checks every tool file in dirs, overridden ones too, and returns their paths and problems.
func Validate(dirs []Dir) (files []string, problems []yamlfile.Problem) {
	seen := map[string]bool{}
	for _, dir := range dirs {
		if seen[dir.Path] {
			continue
		}
		seen[dir.Path] = true
		found, err := (&folder{Dir: dir}).scan("")
		if problem, ok := errors.AsType[yamlfile.Problem](err); ok {
			problems = append(problems, problem)
		}
		own := make([][]yamlfile.Problem, len(found))
		inParallel(len(found), func(i int) { own[i] = found[i].allProblems() })
		first := winners(found)
		for i, f := range found {
			files, problems = append(files, f.shown), append(problems, own[i]...)
			if len(f.problems) == 0 && first[f.name] != f {
				problems = append(problems, duplicate(f, first[f.name]))
			}
		}
	}
	return files, problems
}

// A report is a file's problems on one line.
type report []yamlfile.Problem

func (r report) Error() string {
	const shown = 3
	var texts []string
	for _, problem := range r[:min(len(r), shown)] {
		texts = append(texts, problem.Error())
	}
	if len(r) > shown {
		texts = append(texts, fmt.Sprintf("and %d more, which graph tool validate lists", len(r)-shown))
	}
	return strings.Join(texts, "; ")
}

func duplicate(f, first *file) yamlfile.Problem {
	return yamlfile.Problem{File: f.shown, Line: f.nameLine, Message: fmt.Sprintf("the name %q is taken by %s", f.name, first.shown)}
}

// winners picks, for each name in one folder's sorted files, the file that defines it.
func winners(files []*file) map[string]*file {
	first := make(map[string]*file, len(files))
	for _, f := range files {
		if earlier := first[f.name]; earlier == nil || f.namedAfterTool() && !earlier.namedAfterTool() {
			first[f.name] = f
		}
	}
	return first
}

func (f *file) namedAfterTool() bool {
	base := filepath.Base(f.shown)
	return base == f.name+".yaml" || base == f.name+".yml"
}

type folder struct {
	Dir
	scanned atomic.Int64 // counts the files that scans have read
	parsed  sync.Map     // file name → *file, reused while its bytes are the same
}

// find returns nil if no file in the folder claims the name.
func (d *folder) find(name string) (*file, error) {
	for _, base := range []string{name + ".yaml", name + ".yml"} {
		data, err := yamlfile.Read(filepath.Join(d.Path, base))
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			break // the scan knows what to make of it
		}
		if f := d.parse(base, data); f.name == name {
			return f, nil
		}
	}
	files, err := d.scan(name)
	return winners(files)[name], err
}

// scan reads the folder's files in order. Given a name, it leaves out those that plainly declare another.
func (d *folder) scan(name string) ([]*file, error) {
	bases, err := d.Files()
	d.scanned.Add(int64(len(bases)))
	read := make([]*file, len(bases))
	inParallel(len(bases), func(i int) {
		data, err := yamlfile.Read(filepath.Join(d.Path, bases[i]))
		if err != nil {
			read[i] = unreadable(d.Show(bases[i]), err)
			return
		}
		if name != "" {
			if declared := yamlfile.Peek(data, "name"); declared != name && validName(declared) {
				return
			}
		}
		read[i] = d.parse(bases[i], data)
	})
	d.parsed.Range(func(base, _ any) bool {
		if _, exists := slices.BinarySearch(bases, base.(string)); !exists {
			d.parsed.Delete(base)
		}
		return true
	})
	return slices.DeleteFunc(read, func(f *file) bool { return f == nil }), err
}

func unreadable(shown string, err error) *file {
	problems := []yamlfile.Problem{{File: shown, Message: err.Error()}}
	return &file{shown: shown, name: stem(shown), tool: &catalog.Definition{}, problems: problems}
}

func (d *folder) parse(base string, data []byte) *file {
	if cached, ok := d.parsed.Load(base); ok && bytes.Equal(cached.(*file).data, data) {
		return cached.(*file)
	}
	f := parse(d.Show(base), d.Project, data)
	d.parsed.Store(base, f)
	return f
}

func inParallel(n int, do func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	wg.Wait()
}
