package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/catalog/plan"
	"graph/catalog/suggest"
	"graph/catalog/yamlfile"
	"graph/executor"
	"graph/projections"
)

// ErrUnknownPlan means that no plan file has that identifier.
var ErrUnknownPlan = errors.New("unknown plan")

func (p *Project) planFiles() *plan.Files {
	files := &plan.Files{Servers: p.Servers.Names()}
	for _, dir := range p.Config.PlanDirs {
		files.Dirs = append(files.Dirs, yamlfile.Dir(dir))
	}
	return files
}

// FindPlan finds a plan by its identifier or its name as a tool. The file may be broken.
func (p *Project) FindPlan(name string) (*plan.File, error) {
	for _, identifier := range []string{name, strings.TrimPrefix(name, plan.Prefix)} {
		if f := p.Plans.Find(identifier); f != nil && identifier != "" {
			return f, nil
		}
	}
	if isPlanPath(name) {
		return nil, fmt.Errorf("%w %s; a plan is run by its identifier, from a folder such as ./.graph/plans (see graph plan list)", ErrUnknownPlan, name)
	}
	files, _ := p.Plans.All()
	var known []string
	for _, f := range files {
		known = append(known, f.Identifier)
	}
	return nil, fmt.Errorf("%w %s%s", ErrUnknownPlan, name, suggest.Hint(strings.TrimPrefix(name, plan.Prefix), known))
}

func isPlanPath(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml" || strings.Contains(name, "/")
}

// FindPlanOrFile takes a name with a slash or a YAML extension for a path.
func (p *Project) FindPlanOrFile(name string) (*plan.File, error) {
	if isPlanPath(name) {
		return p.Plans.Load(name), nil
	}
	return p.FindPlan(name)
}

// A PlanListing is the JSON of `plan list`.
type PlanListing struct {
	Plans   []PlanSummary     `json:"plans"`
	Count   int               `json:"count"`
	Skipped []catalog.Skipped `json:"skipped"`
	Hidden  []HiddenPlan      `json:"hidden"`
}

// A PlanSummary is one plan of a listing.
type PlanSummary struct {
	Identifier  string         `json:"identifier"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Steps       int            `json:"steps"`
	Finish      string         `json:"finish"`
	InputSchema jsontext.Value `json:"input_schema"`
	Path        string         `json:"path"`
}

// A HiddenPlan requires servers that aren't configured.
type HiddenPlan struct {
	Identifier     string   `json:"identifier"`
	MissingServers []string `json:"missing_servers"`
}

// ListPlans reads only the plan files.
func (p *Project) ListPlans() PlanListing {
	files, skipped := p.Plans.All()
	listing := PlanListing{Skipped: skipped}
	for _, f := range files {
		if len(f.Missing) > 0 {
			listing.Hidden = append(listing.Hidden, HiddenPlan{f.Identifier, f.Missing})
			continue
		}
		listing.Count++
		listing.Plans = append(listing.Plans, PlanSummary{
			Identifier: f.Identifier, Name: f.Plan.Name, Description: f.Plan.Description,
			Steps: len(f.Plan.Steps), Finish: f.Plan.Finish(), InputSchema: f.Plan.InputSchema, Path: f.Path,
		})
	}
	return listing
}

// A PlanVerdict is the JSON of `plan validate`.
type PlanVerdict struct {
	Plan     string   `json:"plan"`
	Steps    int      `json:"steps"`
	OK       bool     `json:"ok"`
	Problems []string `json:"problems"`
	Notes    []string `json:"notes"`
}

// ValidatePlan holds a plan against the catalog and the recorded shapes. It starts no server.
func (r *Runtime) ValidatePlan(ctx context.Context, f *plan.File) (PlanVerdict, error) {
	verdict, found := PlanVerdict{Plan: f.Identifier}, plan.Findings{Problems: f.Problems}
	var unread error
	if f.Plan != nil {
		verdict.Steps = len(f.Plan.Steps)
		found, unread = r.checkPlan(ctx, f.Plan, nil)
	}
	if len(f.Missing) > 0 {
		verdict.Problems = []string{f.Err().Error()}
	}
	for _, problem := range found.Problems {
		verdict.Problems = append(verdict.Problems, problem.Error())
	}
	for _, note := range found.Notes {
		verdict.Notes = append(verdict.Notes, note.Error())
	}
	verdict.OK = len(verdict.Problems) == 0
	return verdict, unread
}

func (r *Runtime) checkPlan(ctx context.Context, p *plan.Plan, grant executor.Grant) (found plan.Findings, unread error) {
	found = plan.Checker{Catalog: r.Catalog, Lookup: grant.Lookup, Shape: func(name string, tool *catalog.Definition) plan.Shape {
		shape, err := r.bestShape(ctx, name, tool)
		unread = errors.Join(unread, err)
		return shape
	}}.Check(ctx, p).Findings
	return found, unread
}

// bestShape takes a server's tool, for which tool is nil, as it was last recorded.
func (r *Runtime) bestShape(ctx context.Context, name string, tool *catalog.Definition) (plan.Shape, error) {
	if tool == nil {
		if tool, _ = r.Queries.RecordedTool(ctx, r.Config.ProjectID, name); tool == nil { // it may never have been listed
			return plan.Shape{}, nil
		}
	}
	described, err := r.Queries.Describe(ctx, []*catalog.Definition{tool}, projections.WithShapes)
	if err != nil {
		return plan.Shape{}, err
	}
	schema, declared := described[0].BestSchema()
	return plan.Shape{Schema: schema, Declared: declared}, nil
}
