package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/shapes/jsonvalue"
)

// MaxLevels is how many plans may run one inside another.
const MaxLevels = 8

// A Shape is the best schema of a tool's results.
type Shape struct {
	Schema   jsontext.Value // nil if none is known
	Declared bool
}

// A Checker holds plans against a catalog. It starts no server.
type Checker struct {
	Catalog *catalog.Catalog
	// Shape, if set, is asked about each tool that declares no output schema, and
	// each that can't be looked up without its server, for which tool is nil.
	Shape func(name string, tool *catalog.Definition) Shape
	// Lookup, if set, stands in for the catalog's own, so that a problem names only what the caller may know of.
	Lookup func(ctx context.Context, tools *catalog.Catalog, name string) (*catalog.Definition, error)
}

// A Report is the outcome of a check.
type Report struct {
	Findings
	// Models has each role that is asked by the plan, or by one that it calls.
	Models []ModelUse
}

// Check finds missing tools, cycles and paths that lead nowhere, in p and in the plans that it calls.
func (c Checker) Check(ctx context.Context, p *Plan) Report {
	w := &checking{Checker: c, tools: map[string]*catalog.Definition{}, results: map[string]form{}, deepest: map[string][]string{}}
	w.visit(ctx, p, nil)
	if chain := w.deepest[p.Tool()]; len(chain) > MaxLevels {
		add(&w.Problems, p, 0, "plans are nested deeper than the limit of %d levels: %s", MaxLevels, showChain(chain))
	}
	return w.Report
}

type checking struct {
	Checker
	Report
	tools   map[string]*catalog.Definition
	results map[string]form
	// deepest has, for each plan that has been visited, the longest chain of plans that starts with it.
	deepest map[string][]string
}

func showChain(tools []string) string {
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = strings.TrimPrefix(tool, Prefix)
	}
	return strings.Join(names, " → ")
}

func (w *checking) visit(ctx context.Context, p *Plan, callers []string) {
	callers = append(slices.Clip(callers), p.Tool())
	var below []string
	for step := range p.All() {
		if agent, ok := step.Control.(*Agent); ok {
			w.noteAbsent(ctx, p, step, agent.Tools.Value)
		}
		if step.Control != nil {
			continue
		}
		if slices.Contains(callers, step.Tool) {
			add(&w.Problems, p, step.Line, "the plans form a cycle: %s", showChain(append(slices.Clip(callers), step.Tool)))
			continue
		}
		if called := w.lookUp(ctx, p, step); called != nil && w.deepest[step.Tool] == nil {
			w.visit(ctx, called, callers)
		}
		w.noteMissingInput(p, step)
		if len(w.deepest[step.Tool]) > len(below) {
			below = w.deepest[step.Tool]
		}
	}
	w.noteModels(p)
	w.deepest[p.Tool()] = append([]string{p.Tool()}, below...)
	found := trace(p, func(tool string) form { return w.results[tool] })
	w.Problems, w.Notes = append(w.Problems, found.Problems...), append(w.Notes, found.Notes...)
}

// noteAbsent is for an agent's tools. It can run without one, but a slip of the pen would leave it to guess.
func (w *checking) noteAbsent(ctx context.Context, p *Plan, step *Step, globs []string) {
	for _, name := range globs {
		if IsGlob(name) || w.Catalog.IsCostly(name) {
			continue
		}
		if _, err := w.find(ctx, name); err != nil {
			add(&w.Notes, p, step.Line, "the agent's tools: %v", err)
		}
	}
}

// noteMissingInput finds a call that would be rejected, after the steps before it have had their effects.
func (w *checking) noteMissingInput(p *Plan, step *Step) {
	tool := w.tools[step.Tool]
	given, isWritten := step.Input.tree().(map[string]any)
	if tool == nil || step.Input != nil && !isWritten {
		return
	}
	var schema struct {
		Required []string `json:"required"`
	}
	_ = jsonvalue.Unmarshal(tool.InputSchema, &schema) // a broken schema is the tool's own problem
	for _, key := range schema.Required {
		if _, ok := given[key]; ok {
			continue
		}
		if _, hasDefault := defaultsOf(tool)[key]; !hasDefault {
			add(&w.Notes, p, step.Line, "%s requires the input %q, which this step doesn't give", step.Tool, key)
		}
	}
}

func defaultsOf(tool *catalog.Definition) map[string]any {
	filled, _ := jsonvalue.Decode(tool.Prepare(nil).Input)
	defaults, _ := filled.(map[string]any)
	return defaults
}

// IsGlob tells a pattern from the name of one tool.
func IsGlob(name string) bool { return strings.ContainsAny(name, `*?[\`) }

func (c Checker) find(ctx context.Context, name string) (*catalog.Definition, error) {
	if c.Lookup != nil {
		return c.Lookup(ctx, c.Catalog.Local(), name)
	}
	return c.Catalog.Local().Lookup(ctx, name)
}

// lookUp learns the shape of a step's tool, and returns the plan if it is one.
func (w *checking) lookUp(ctx context.Context, p *Plan, step *Step) *Plan {
	if _, known := w.results[step.Tool]; known {
		return nil
	}
	var tool *catalog.Definition
	if !w.Catalog.IsCostly(step.Tool) {
		var err error
		if tool, err = w.find(ctx, step.Tool); err != nil {
			add(&w.Problems, p, step.Line, "%v%s", err, serverAdvice(step.Tool))
			return nil
		}
	}
	var shape Shape
	switch {
	case tool != nil && tool.OutputSchema != nil:
		shape = Shape{Schema: tool.OutputSchema, Declared: true}
	case w.Shape != nil && (tool == nil || !tool.CallerShaped):
		shape = w.Shape(step.Tool, tool)
	}
	from := "the observed shape of "
	if shape.Declared {
		from = "the output schema of "
	}
	w.tools[step.Tool], w.results[step.Tool] = tool, schemaForm(shape.Schema, shape.Declared, from+step.Tool)
	if tool == nil {
		return nil
	}
	return Of(tool)
}

func serverAdvice(tool string) string {
	server, _, prefixed := strings.Cut(tool, catalog.Separator)
	if !prefixed || slices.Contains([]string{catalog.SourceUser, catalog.SourceBuiltin, catalog.SourcePlan}, server) {
		return ""
	}
	return " (no server is configured as [mcp." + server + "])"
}
