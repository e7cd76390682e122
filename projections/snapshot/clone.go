package snapshot

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// CopyTo gives the empty store to all of s's blobs. It is quick, since they are never changed and so can be shared.
func (s *Store) CopyTo(to *Store) error {
	if s.memory != nil {
		maps.Copy(to.memory, s.memory)
		return nil
	}
	to.manifest.LastFile, to.manifest.Blobs = s.manifest.LastFile, maps.Clone(s.manifest.Blobs)
	for key, b := range s.manifest.Blobs {
		if os.Link(s.path(b.File), to.path(b.File)) == nil {
			continue
		}
		data, err := s.Get(key, nil) // not every file system has links
		if err == nil {
			err = os.WriteFile(to.path(b.File), data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("copy the snapshots: %w", err)
		}
	}
	return nil
}

// Names returns, sorted, what follows prefix in each key that has it.
func (s *Store) Names(prefix string) (names []string) {
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(s.memory)), maps.Keys(s.manifest.Blobs)) {
		if name, ok := strings.CutPrefix(key, prefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
