// Package app wires graph's parts together, once, for every face.
package app

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"graph/catalog"
	"graph/catalog/config"
	"graph/catalog/plan"
	"graph/catalog/toolfile"
	"graph/cmd/internal/build"
	"graph/cmd/internal/host"
	"graph/events"
	"graph/events/redact"
	"graph/executor/builtin"
	"graph/executor/command"
	"graph/executor/mcpclient"
	"graph/executor/planner"
)

// A Project is a directory's config and catalog. Loading one starts nothing.
type Project struct {
	Env      config.Env
	Config   *config.Config
	Catalog  *catalog.Catalog
	Redactor *redact.Redactor
	Packs    *builtin.Packs
	Servers  mcpclient.Servers
	Plans    *plan.Files
	// Pool borrows the host's warm servers. A process that stays, and wants its own, sets Pool.Host to nil before its first call.
	Pool *mcpclient.Pool
}

// Load reads the config for env. Tool files are read when they are needed.
func Load(env config.Env) (*Project, error) {
	loaded, err := config.Load(env)
	if err != nil {
		return nil, err
	}
	p := &Project{Env: env, Config: loaded}
	if p.Packs, err = builtin.New(loaded.Packs, command.Runner{Dir: env.Dir, Environ: env.Environ}); err != nil {
		return nil, err
	}
	p.Redactor = redact.New(redact.Options{
		Redact: loaded.Log.Redact, Keep: loaded.Log.Keep, Environ: env.Environ, Credentials: loaded.Credentials(),
	})
	p.Pool = &mcpclient.Pool{Version: build.Version()}
	if loaded.Storage != config.StorageMemory && loaded.Log.URL == "" {
		p.Pool.Host = host.Dir(loaded.DataDir).DialWarmServers
	}
	p.Servers = mcpclient.NewServers(p.Pool, loaded, env, p.Redactor)
	p.Plans = p.planFiles()
	sources := []catalog.Source{toolfile.NewSource(p.ToolDirs()), p.Packs, p.Plans.Source(), planner.Source(), plan.Controls()}
	for _, name := range p.Servers.Names() {
		sources = append(sources, p.Servers[name])
	}
	p.Catalog = catalog.New(sources...)
	return p, nil
}

// ToolDirs are the folders of tool files, in the order in which they count.
func (p *Project) ToolDirs() []toolfile.Dir {
	dirs := make([]toolfile.Dir, len(p.Config.ToolDirs))
	for i, dir := range p.Config.ToolDirs {
		dirs[i] = toolfile.Dir(dir)
	}
	return dirs
}

// Origin says who is calling through surface in this process.
func (p *Project) Origin(surface events.Surface) (events.Origin, error) {
	origin := events.Origin{ActorKind: events.ActorUser, User: userName(), Project: p.Config.ProjectID, Surface: surface}
	origin.Actor = origin.User
	origin.Machine, _ = os.Hostname()
	if declared, _ := p.Env.Lookup("GRAPH_ACTOR"); declared != "" {
		origin.Actor, origin.ActorKind = declared, events.ActorDeclared
	}
	labels, _ := p.Env.Lookup("GRAPH_LABELS")
	var err error
	if origin.Labels, err = ParseLabels(strings.Split(labels, ",")); err != nil {
		return origin, fmt.Errorf("GRAPH_LABELS: %w", err)
	}
	return origin, nil
}

func userName() string {
	uid := strconv.Itoa(os.Getuid())
	if account, err := user.LookupId(uid); err == nil { // user.Current would take $USER's word for it
		return account.Username
	}
	return uid
}

// ParseLabels reads k=v pairs, passing over blank ones.
func ParseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for i, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		switch name = strings.TrimSpace(name); {
		case ok && name != "":
			labels[name] = strings.TrimSpace(value)
		case ok || name != "":
			return nil, fmt.Errorf("label %d is not of the form key=value", i+1)
		}
	}
	return labels, nil
}
