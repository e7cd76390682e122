package app

import (
	"context"
	"errors"
	"sync"

	"graph/catalog"
	"graph/catalog/config"
	"graph/cmd/internal/host"
	"graph/events"
	"graph/executor"
	"graph/executor/builtin"
	"graph/executor/command"
	"graph/executor/planner"
	"graph/executor/planrun"
	"graph/projections"
	"graph/projections/shapecache"
)

// A Runtime is a project with its log: all that it takes to make calls and to ask about them.
type Runtime struct {
	*Project
	Host       *host.Client
	Log        *events.Log
	Queries    *projections.Client
	Executor   *executor.Executor
	PlanRunner *planrun.Runner
	Planner    *planner.Planner
}

// Connect reaches the host, starting one if need be. warn is told of a log that is damaged or nearly full, and of a server's tool that has changed.
func (p *Project) Connect(ctx context.Context, warn func(string)) (*Runtime, error) {
	client, err := p.connectHost(ctx)
	if err != nil {
		return nil, err
	}
	return p.Attach(client, warn), nil
}

// Attach is Connect for a host that has been reached already. The runtime owns client.
func (p *Project) Attach(client *host.Client, warn func(string)) *Runtime {
	r := &Runtime{Project: p, Host: client}
	r.Log = events.Open(client.Conn, events.Options{
		Redactor: p.Redactor, Admit: client.Admission(p.Config.Log.MaxBytes, warn), OnDamage: projections.ReportDamage(client.Conn),
	})
	r.Queries = projections.NewClient(client.Conn, r.Log)
	var warned sync.Once
	r.Queries.OnDamage = func(loss projections.Loss) {
		warned.Do(func() { warn(loss.Reason + "; answers may be incomplete") })
	}
	r.PlanRunner = &planrun.Runner{Catalog: p.Catalog, Conn: client.Conn, Log: r.Log, Queries: r.Queries}
	r.Executor = &executor.Executor{
		Catalog:     p.Catalog,
		Log:         r.Log,
		Queries:     r.Queries,
		Definitions: &executor.Definitions{Project: p.Config.ProjectID, Log: r.Log, Queries: r.Queries, Warn: warn},
		Presence:    executor.NewPresence(client.Conn),
		Runners: map[catalog.Kind]executor.Runner{
			catalog.KindExec:    command.Runner{Dir: p.Env.Dir, Environ: p.Env.Environ},
			catalog.KindPlan:    r.PlanRunner,
			catalog.KindReshape: builtin.ReshapeRunner{},
			catalog.KindBuiltin: p.Packs,
			catalog.KindMCP:     p.Servers,
		},
	}
	r.addModels()
	return r
}

func (p *Project) connectHost(ctx context.Context) (*host.Client, error) {
	switch {
	case p.Config.Log.URL != "":
		return host.RemoteAt(p.Config.Log.URL, p.Env.Lookup).Client(ctx)
	case p.Config.Storage == config.StorageMemory:
		return host.InMemory(ctx)
	default:
		return host.Connect(ctx, host.Dir(p.Config.DataDir))
	}
}

// Close hangs up, and stops the servers that this process runs itself.
func (r *Runtime) Close() error {
	r.Pool.Close()
	r.Executor.Presence.Close()
	return r.Host.Close()
}

// ListTools lists the catalog with its counts, and records how it has changed.
func (r *Runtime) ListTools(ctx context.Context) ([]projections.Tool, []catalog.Skipped, error) {
	listing := r.Catalog.List(ctx)
	return r.describeListing(ctx, listing, r.Executor.Definitions.Sync(ctx, listing))
}

// ListServerTools is ListTools for the listing of some MCP servers.
func (r *Runtime) ListServerTools(ctx context.Context, servers []string, listing catalog.Listing) ([]projections.Tool, []catalog.Skipped, error) {
	return r.describeListing(ctx, listing, r.Executor.Definitions.SyncSources(ctx, servers, listing))
}

func (r *Runtime) describeListing(ctx context.Context, listing catalog.Listing, unrecorded error) ([]projections.Tool, []catalog.Skipped, error) {
	if unrecorded != nil && !errors.Is(unrecorded, events.ErrRefused) { // a full or damaged log still lists its tools
		return nil, nil, unrecorded
	}
	tools, err := r.Queries.Describe(ctx, listing.Tools, projections.CountsOnly)
	if err == nil {
		err = r.Queries.MarkUnapproved(ctx, r.Config.ProjectID, tools)
	}
	return tools, listing.Skipped, err
}

// DescribeTool returns one tool with its shape, and whether it awaits approval.
func (r *Runtime) DescribeTool(ctx context.Context, name string) (projections.Tool, error) {
	definition, err := r.Catalog.Lookup(ctx, name)
	if err != nil {
		return projections.Tool{}, err
	}
	tools, err := r.Queries.Describe(ctx, []*catalog.Definition{definition}, projections.WithShapes)
	if err != nil {
		return projections.Tool{}, err
	}
	tools[0].AwaitsApproval, err = r.reviewTool(ctx, definition)
	return tools[0], err
}

// ShapeRef picks the shape of the tool that is visible from here, else the latest one called under that name.
func (r *Runtime) ShapeRef(ctx context.Context, name string) shapecache.Ref {
	ref := shapecache.Ref{Tool: name}
	if server := r.Servers.Of(name); server != nil {
		ref.Key = server.ShapeKey(name)
	} else if definition, err := r.Catalog.Lookup(ctx, name); err == nil {
		ref.Key = definition.ShapeKey()
	}
	return ref
}
