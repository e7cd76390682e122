package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A SearchDir is a folder of tool or plan files. It need not exist.
type SearchDir struct {
	Path    string // absolute
	Display string // as configured
	Project string // the project's id if the folder belongs to the project, else ""
}

// searchDirs resolves [section] paths. It leaves out what has no meaning here: a
// relative path without a project, and ~ without a home.
func (c *Config) searchDirs(section string, paths []string) []SearchDir {
	global := c.env.globalDir()
	if paths == nil {
		paths = []string{"./.graph/" + section}
		if global != "" {
			paths = append(paths, c.env.abbreviate(filepath.Join(global, section)))
		}
	}
	fromProject := c.setByProject(keyPath{section, "paths"})
	var dirs []SearchDir
	for _, display := range paths {
		path, ok := c.env.absolute(display, c.Dir)
		if !ok || slices.ContainsFunc(dirs, func(d SearchDir) bool { return d.Path == path }) {
			continue
		}
		dir := SearchDir{Path: path, Display: display}
		// Lying inside the project is not enough: the project may be the home directory.
		relative := !filepath.IsAbs(display) && !startsAtHome(display)
		if (relative || fromProject && filepath.IsAbs(display) && within(c.Dir, path)) && !within(global, path) {
			dir.Project = c.ProjectID
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func (e Env) dataDir(configured string) (string, error) {
	path, base := configured, e.globalDir() // never the project, which would then hold the log
	if fromEnv := e.get("GRAPH_DATA_DIR"); fromEnv != "" {
		path, base = fromEnv, cmp.Or(e.WorkDir, e.Dir, e.get("PWD"))
	}
	if path == "" {
		if dir := e.xdgDir("XDG_DATA_HOME", "~/.local/share"); dir != "" {
			return dir, nil
		}
		return "", errors.New("no place for the log: HOME is not set; set it, or set GRAPH_DATA_DIR")
	}
	dir, ok := e.absolute(path, base)
	if !ok {
		return "", fmt.Errorf("can't tell where the data directory %s is; give an absolute path", path)
	}
	return dir, nil
}

func (e Env) globalDir() string { return e.xdgDir("XDG_CONFIG_HOME", "~/.config") }

// xdgDir returns graph's folder in an XDG base directory, or "" if there is no
// home. A relative value doesn't count, as the XDG specification asks.
func (e Env) xdgDir(variable, fallback string) string {
	base := e.get(variable)
	if !filepath.IsAbs(base) {
		base = fallback
	}
	dir, _ := e.absolute(base+"/graph", "")
	return dir
}

// absolute resolves a leading ~ against HOME, and any other relative path against base.
func (e Env) absolute(path, base string) (string, bool) {
	switch {
	case filepath.IsAbs(path):
		return filepath.Clean(path), true
	case startsAtHome(path):
		base, path = e.get("HOME"), path[1:]
	}
	if !filepath.IsAbs(base) {
		return "", false
	}
	return filepath.Join(base, path), true
}

// ExpandHome replaces a leading ~, as a shell would.
func (e Env) ExpandHome(path string) string {
	if expanded, ok := e.absolute(path, ""); ok && startsAtHome(path) {
		return expanded
	}
	return path
}

func (e Env) abbreviate(path string) string {
	if home := filepath.Clean(e.get("HOME")); strings.HasPrefix(path, home+"/") {
		return "~" + path[len(home):]
	}
	return path
}

func startsAtHome(path string) bool { return path == "~" || strings.HasPrefix(path, "~/") }

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
