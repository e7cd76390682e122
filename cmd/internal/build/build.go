// Package build says which graph this is.
package build

import (
	"os"
	"time"

	"golang.org/x/mod/semver"
)

// version is set by the linker in a release.
var version = "0.1.0-dev"

// Version is this program's version, without a leading v.
func Version() string {
	return version
}

// A Stamp orders binaries: by version, and builds of one version by age.
type Stamp struct {
	Version  string    `json:"version"`
	Modified time.Time `json:"modified"`
}

// Current is the stamp of the running binary.
func Current() Stamp {
	stamp := Stamp{Version: version}
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			stamp.Modified = info.ModTime().UTC()
		}
	}
	return stamp
}

// NewerThan reports whether s should take over from other.
func (s Stamp) NewerThan(other Stamp) bool {
	if order := semver.Compare("v"+s.Version, "v"+other.Version); order != 0 {
		return order > 0
	}
	return s.Modified.After(other.Modified)
}
