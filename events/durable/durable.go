// Package durable writes files that are either whole or absent, whenever the process or the machine stops.
package durable

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Write puts what fill writes in place of path, for its owner alone to read. If fill fails, path is left as it was.
func Write(path string, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	next, err := os.CreateTemp(dir, ".graph-*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	if err = fill(next); err == nil {
		err = next.Sync()
	}
	if err := errors.Join(err, next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), path); err != nil {
		return err
	}
	if parent, err := os.Open(dir); err == nil {
		_ = parent.Sync() // some file systems can't
		parent.Close()
	}
	return nil
}

// WriteFile is [Write] for bytes at hand.
func WriteFile(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
