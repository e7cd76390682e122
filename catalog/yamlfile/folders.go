package yamlfile

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A lookup that had to read more than manyFiles is remembered for recallFor, so that a stream
// of calls doesn't repeat it. Only another file's new claim to the name goes unseen for that long.
const (
	manyFiles = 16
	recallFor = time.Second
)

// ValidName reports whether a tool or a plan may have this name.
func ValidName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}

// Stem is a file's name without its folder and extension.
func Stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

// A Parser reads one file, and says which name it claims. A broken or unreadable file claims one too.
type Parser[T any] func(shown, project string, data []byte, unreadable error) (file *T, name string)

// Folders hold files that each claim a name, and see each change to them at once. The first folder that has
// a name wins. Within a folder the file named after it comes first, which spares most lookups from reading any other.
type Folders[T any] struct {
	folders []*folder[T]
	found   sync.Map // name → place[T]
}

// NewFolders takes the top-level key under which a file states its name.
func NewFolders[T any](dirs []Dir, key string, parse Parser[T]) *Folders[T] {
	s := &Folders[T]{}
	for _, dir := range dirs {
		if !slices.ContainsFunc(s.folders, func(d *folder[T]) bool { return d.Path == dir.Path }) {
			s.folders = append(s.folders, &folder[T]{Dir: dir, key: key, parse: parse})
		}
	}
	return s
}

// A Standing is a file, and how its claim has fared.
type Standing[T any] struct {
	File *T
	// TakenBy is the file of the same folder that has the name, if that is another.
	TakenBy *T
	// Overridden is set if an earlier folder has the name.
	Overridden bool
}

// All reads every file, in order, and reports the folders that can't be read.
func (s *Folders[T]) All() (files []Standing[T], unreadable []Problem) {
	taken := map[string]bool{}
	for _, folder := range s.folders {
		claims, err := folder.scan("")
		if problem, ok := errors.AsType[Problem](err); ok {
			unreadable = append(unreadable, problem)
		}
		first := winners(claims)
		for _, c := range claims {
			standing := Standing[T]{File: c.file, Overridden: taken[c.name]}
			if winner := first[c.name]; winner != c {
				standing.TakenBy = winner.file
			}
			files = append(files, standing)
		}
		for name := range first {
			taken[name] = true
		}
	}
	return files, unreadable
}

// A place is where a name was found, and when.
type place[T any] struct {
	folder *folder[T]
	base   string
	at     time.Time
}

// Find returns the file that has a name. If there is none, the error is that of a folder that can't be read.
func (s *Folders[T]) Find(name string) (_ *T, unreadable error) {
	value, _ := s.found.Load(name)
	if last, known := value.(place[T]); known && time.Since(last.at) <= recallFor {
		if c := last.folder.read(last.base, name); c != nil && c.name == name && c.unreadable == nil {
			return c.file, nil
		}
	}
	var scanned int64
	for _, folder := range s.folders {
		before := folder.scanned.Load()
		c, err := folder.find(name)
		scanned += folder.scanned.Load() - before
		if c != nil {
			if scanned > manyFiles {
				s.found.Store(name, place[T]{folder: folder, base: c.base, at: time.Now()})
			}
			return c.file, nil
		}
		if err != nil {
			unreadable = err
		}
	}
	return nil, unreadable
}

type claim[T any] struct {
	file       *T
	base, name string
	data       []byte
	unreadable error
}

// winners picks, for each name in one folder's sorted files, the file that has it.
func winners[T any](claims []*claim[T]) map[string]*claim[T] {
	first := make(map[string]*claim[T], len(claims))
	for _, c := range claims {
		if earlier := first[c.name]; earlier == nil || Stem(c.base) == c.name && Stem(earlier.base) != c.name {
			first[c.name] = c
		}
	}
	return first
}

type folder[T any] struct {
	Dir
	key     string
	parse   Parser[T]
	scanned atomic.Int64 // counts the files that scans have read
	parsed  sync.Map     // file name → *claim[T], reused while its bytes are the same
}

func (d *folder[T]) find(name string) (*claim[T], error) {
	if ValidName(name) { // another could lead out of the folder
		for _, base := range []string{name + ".yaml", name + ".yml"} {
			switch c := d.read(base, name); {
			case c == nil || errors.Is(c.unreadable, fs.ErrNotExist):
			case c.unreadable != nil:
				return d.search(name) // the scan knows what to make of it
			case c.name == name:
				return c, nil
			}
		}
	}
	return d.search(name)
}

func (d *folder[T]) search(name string) (*claim[T], error) {
	claims, err := d.scan(name)
	return winners(claims)[name], err
}

// scan reads the folder's files in order, as read does.
func (d *folder[T]) scan(wanted string) ([]*claim[T], error) {
	bases, err := d.Files()
	d.scanned.Add(int64(len(bases)))
	claims := make([]*claim[T], len(bases))
	InParallel(len(bases), func(i int) { claims[i] = d.read(bases[i], wanted) })
	d.parsed.Range(func(base, _ any) bool {
		if _, exists := slices.BinarySearch(bases, base.(string)); !exists {
			d.parsed.Delete(base)
		}
		return true
	})
	return slices.DeleteFunc(claims, func(c *claim[T]) bool { return c == nil }), err
}

// read returns nil for a file that plainly states another name than the wanted one, if one is wanted.
func (d *folder[T]) read(base, wanted string) *claim[T] {
	data, err := Read(filepath.Join(d.Path, base))
	if wanted != "" {
		if stated := Peek(data, d.key); stated != wanted && ValidName(stated) {
			return nil
		}
	}
	if cached, ok := d.parsed.Load(base); ok && err == nil && bytes.Equal(cached.(*claim[T]).data, data) {
		return cached.(*claim[T])
	}
	c := &claim[T]{base: base, data: data, unreadable: err}
	if c.file, c.name = d.parse(d.Show(base), d.Project, data, err); err == nil {
		d.parsed.Store(base, c)
	}
	return c
}

// InParallel does the work on each of n files, on all cores.
func InParallel(n int, do func(i int)) {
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
