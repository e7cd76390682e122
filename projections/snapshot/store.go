// Package snapshot keeps the disposable state of the views as named blobs.
//
// Each blob is a file that is never changed, and a manifest lists them all with
// their checksums. So any damage is noticed on reading, and nothing needs to be
// synced: what a crash tears is rebuilt from the log.
package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"graph/shapes/jsonvalue"
)

const manifestName = "manifest"

// ErrDamaged means that the store must be thrown away.
var ErrDamaged = errors.New("a snapshot is damaged")

// A Store is not safe for concurrent use.
type Store struct {
	dir      string
	memory   map[string][]byte // in place of dir
	manifest manifest
	replaced []uint64 // files that the manifest on disk still names
}

type manifest struct {
	Layout   int             `json:"layout"`
	LastFile uint64          `json:"last_file"`
	Blobs    map[string]blob `json:"blobs"`
}

type blob struct {
	File uint64 `json:"file"`
	Size int    `json:"size"`
	Sum  uint32 `json:"sum"`
}

func checksum(data []byte) uint32 {
	return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
}

// InMemory returns an empty store that touches no file.
func InMemory() *Store {
	return &Store{memory: map[string][]byte{}}
}

// Open returns the last commit in dir. If there is none, it is damaged, or it
// was written for another layout of the views, the store starts empty.
func Open(dir string, layout int) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &Store{dir: dir}
	data, _ := os.ReadFile(filepath.Join(dir, manifestName))
	if len(data) < crc32.Size || binary.BigEndian.Uint32(data) != checksum(data[crc32.Size:]) ||
		jsonvalue.Unmarshal(data[crc32.Size:], &s.manifest) != nil || s.manifest.Layout != layout {
		s.manifest = manifest{Layout: layout, Blobs: map[string]blob{}}
	}
	return s, s.removeStrays()
}

// removeStrays deletes what was written after the last commit.
func (s *Store) removeStrays() error {
	listed := map[string]bool{manifestName: len(s.manifest.Blobs) > 0}
	for _, b := range s.manifest.Blobs {
		listed[strconv.FormatUint(b.File, 10)] = true
	}
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if !listed[entry.Name()] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, entry.Name())))
		}
	}
	return err
}

func (s *Store) path(file uint64) string {
	return filepath.Join(s.dir, strconv.FormatUint(file, 10))
}

// Get returns the blob under key, or nil if none was put. It reads into buffer if that has room.
func (s *Store) Get(key string, buffer []byte) ([]byte, error) {
	if s.memory != nil {
		if data, ok := s.memory[key]; ok {
			return append(buffer[:0], data...), nil
		}
		return nil, nil
	}
	b, ok := s.manifest.Blobs[key]
	if !ok {
		return nil, nil
	}
	file, err := os.Open(s.path(b.File))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	defer file.Close()
	data := slices.Grow(buffer[:0], b.Size)[:b.Size]
	if _, err := io.ReadFull(file, data); err != nil || checksum(data) != b.Sum {
		return nil, fmt.Errorf("%w: %s", ErrDamaged, key)
	}
	return data, nil
}

// Put replaces the blob under key. Get sees it at once, and a later Open after Commit.
func (s *Store) Put(key string, data []byte) error {
	if s.memory != nil {
		s.memory[key] = slices.Clone(data)
		return nil
	}
	s.manifest.LastFile++
	if err := os.WriteFile(s.path(s.manifest.LastFile), data, 0o600); err != nil {
		_ = os.Remove(s.path(s.manifest.LastFile)) // on a full disk, every byte counts
		return err
	}
	if old, ok := s.manifest.Blobs[key]; ok {
		s.replaced = append(s.replaced, old.File)
	}
	s.manifest.Blobs[key] = blob{File: s.manifest.LastFile, Size: len(data), Sum: checksum(data)}
	return nil
}

// Delete removes the blob under key, if there is one.
func (s *Store) Delete(key string) {
	delete(s.memory, key)
	if old, ok := s.manifest.Blobs[key]; ok {
		s.replaced = append(s.replaced, old.File)
		delete(s.manifest.Blobs, key)
	}
}

// GetJSON decodes the blob under key into v, which it leaves alone if there is none.
func (s *Store) GetJSON(key string, v any) error {
	data, err := s.Get(key, nil)
	if data == nil {
		return err
	}
	if err := jsonvalue.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrDamaged, key, err)
	}
	return nil
}

// PutJSON is Put of v's JSON.
func (s *Store) PutJSON(key string, v any) error {
	return s.Put(key, jsonvalue.MustMarshal(v))
}

// Commit makes all the puts so far the state that Open finds.
func (s *Store) Commit() error {
	if s.memory != nil {
		return nil
	}
	body := jsonvalue.MustMarshal(s.manifest)
	next := filepath.Join(s.dir, manifestName+".next")
	if err := os.WriteFile(next, append(binary.BigEndian.AppendUint32(nil, checksum(body)), body...), 0o600); err != nil {
		return err
	}
	if err := os.Rename(next, filepath.Join(s.dir, manifestName)); err != nil {
		return err
	}
	for _, file := range s.replaced {
		_ = os.Remove(s.path(file)) // else the next Open does it
	}
	s.replaced = s.replaced[:0]
	return nil
}

// MoveTo puts the store in place of whatever is in dir.
func (s *Store) MoveTo(dir string) error {
	if s.memory != nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.Rename(s.dir, dir); err != nil {
		return err
	}
	s.dir = dir
	return nil
}

// Discard deletes the store.
func (s *Store) Discard() error {
	return os.RemoveAll(s.dir)
}
