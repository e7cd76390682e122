package toolfile

import (
	"path/filepath"
	"time"

	"graph/catalog/yamlfile"
)

// A lookup that had to read more than manyFiles is remembered for recallFor, so that a stream
// of calls doesn't repeat it. Only another file's new claim to the name goes unseen for that long.
const (
	manyFiles = 16
	recallFor = time.Second
)

// A place is where a tool was found, and when.
type place struct {
	folder *folder
	base   string
	at     time.Time
}

// recall reads the file that had the name a moment ago. It returns nil unless that still has it, and is sound.
func (s *source) recall(name string) *file {
	value, _ := s.found.Load(name)
	last, known := value.(place)
	if !known || time.Since(last.at) > recallFor {
		return nil
	}
	data, err := yamlfile.Read(filepath.Join(last.folder.Path, last.base))
	if err != nil {
		return nil
	}
	if f := last.folder.parse(last.base, data); f.name == name && len(f.allProblems()) == 0 {
		return f
	}
	return nil
}
