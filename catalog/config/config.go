// Package config reads the global and the project's TOML files and the
// environment into one effective configuration.
package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"graph/shapes/jsonvalue"
)

// Env is all that [Load] knows of the process.
type Env struct {
	// Dir is the project's absolute directory; "" loads no project.
	Dir string
	// WorkDir is where a relative GRAPH_DATA_DIR starts: by default Dir, else $PWD.
	WorkDir string
	Environ []string
}

// Config is the effective configuration, with defaults filled in.
type Config struct {
	Dir       string // the project's directory, or ""
	ProjectID string // [project] id, else Dir with symlinks resolved
	DataDir   string // absolute
	Storage   Storage
	Log       Log

	ToolDirs []SearchDir
	PlanDirs []SearchDir
	Packs    []string // as configured, without those that are always on

	MaxAgentIterations int
	PlanningAttempts   int

	// MCP and Providers hold ${VAR} unexpanded; see [Config.Server] and [Config.Provider].
	MCP       map[string]MCPServer
	Providers map[string]Provider
	Models    map[string]Model
	Pricing   map[string]Price
	User      User
	Prompts   Prompts

	Files []File   // the global file, then the project's
	Notes []string // keys that were ignored, each with its file and line

	env       Env
	layers    []*layer
	values    table             // the merged layers
	variables map[string]string // those that were expanded at load
}

// A File is a place where a layer of config is looked for.
type File struct {
	Path    string `json:"path"`
	Exists  bool   `json:"exists"`
	Project bool   `json:"project"`
}

// Load reads the global file, then the project's, then the environment. Neither file has to exist.
func Load(env Env) (*Config, error) {
	return load(env, readLayer)
}

func load(env Env, read func(File) (*layer, error)) (*Config, error) {
	c := &Config{
		Dir:       env.Dir,
		env:       env,
		variables: map[string]string{},
		values:    table{"settings": table{"max_agent_iterations": int64(15), "planning_attempts": int64(2)}},
	}
	for _, file := range env.Files() {
		l, err := read(file)
		if err != nil {
			return nil, err
		}
		if err := c.addLayer(l); err != nil {
			return nil, err
		}
	}
	fillDefaults(c.values)
	merged, err := jsonvalue.Marshal(c.values)
	if err != nil {
		return nil, fmt.Errorf("merge config: %w", err)
	}
	var doc document
	if err := jsonvalue.Unmarshal(merged, &doc); err != nil {
		return nil, fmt.Errorf("merge config: %w", err)
	}
	if err := c.adopt(&doc); err != nil {
		return nil, err
	}
	return c, nil
}

// Files returns the places of the global file and the project's without reading
// them, so that a broken file can still be found.
func (e Env) Files() []File {
	var files []File
	var global os.FileInfo
	if dir := e.globalDir(); dir != "" {
		path := filepath.Join(dir, "config.toml")
		global, _ = os.Stat(path) // reading it reports why it can't be read
		files = append(files, File{Path: path, Exists: global != nil})
	}
	if e.Dir != "" {
		path := filepath.Join(e.Dir, ".graph", "config.toml")
		if info, _ := os.Stat(path); !os.SameFile(info, global) {
			files = append(files, File{Path: path, Exists: info != nil, Project: true})
		}
	}
	return files
}

func (c *Config) addLayer(l *layer) error {
	check := checker{layer: l, lookup: func(name string) (string, bool) {
		value, set := c.env.Lookup(name)
		c.variables[name] = value
		return value, set
	}}
	if err := check.run(); err != nil {
		return err
	}
	withdrawInherited(c.values, l.values)
	merge(c.values, l.values)
	c.layers = append(c.layers, l)
	c.Files = append(c.Files, l.File)
	c.Notes = append(c.Notes, check.notes...)
	return nil
}

func (c *Config) adopt(doc *document) (err error) {
	c.Packs = doc.Tools.Packs
	c.MaxAgentIterations, c.PlanningAttempts = doc.Settings.MaxAgentIterations, doc.Settings.PlanningAttempts
	c.MCP, c.Providers, c.Models, c.Pricing = doc.MCP, doc.Providers, doc.Models, doc.Pricing
	c.User, c.Prompts = doc.User, doc.Prompts

	c.Log = doc.Log
	c.Log.URL = cmp.Or(c.env.get("GRAPH_NATS_URL"), doc.Log.URL)
	c.Storage = cmp.Or(Storage(c.env.get("GRAPH_STORAGE")), doc.Storage.Backend, StorageFile)
	if err := c.Storage.check(); err != nil {
		return fmt.Errorf("GRAPH_STORAGE %w", err)
	}
	if c.DataDir, err = c.env.dataDir(doc.Settings.DataDir); err != nil && c.Storage == StorageFile && c.Log.URL == "" {
		return err
	}

	c.ProjectID = c.projectID(doc.Project.ID)
	c.ToolDirs = c.searchDirs("tools", doc.Tools.Paths)
	c.PlanDirs = c.searchDirs("plans", doc.Plans.Paths)
	return c.finishServers()
}

func (c *Config) projectID(configured string) string {
	if c.Dir == "" {
		return ""
	}
	// An id in the global file would make one project of all.
	if path := (keyPath{"project", "id"}); configured != "" {
		if c.setByProject(path) {
			return configured
		}
		c.Notes = append(c.Notes, c.errorAt(path, "counts only in a project's config file, and is ignored here").Error())
	}
	if resolved, err := filepath.EvalSymlinks(c.Dir); err == nil {
		return resolved
	}
	return c.Dir
}
