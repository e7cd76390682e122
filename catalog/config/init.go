package config

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed starter.toml
var starter string

// Init writes a commented starter file at path. It overwrites nothing.
func Init(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return fmt.Errorf("create config: %w", err)
	}
	// People put keys in this file, so it starts private.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and was left as it is", path)
	}
	if err != nil {
		return fmt.Errorf("create config: %w", err)
	}
	_, err = file.WriteString(starter)
	if err = errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("write config: %w", errors.Join(err, os.Remove(path)))
	}
	return nil
}
