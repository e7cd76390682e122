// Package plan reads plan files, checks them, and offers them as the tools named plan__ID.
package plan

import (
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
)

// Prefix starts the name of a plan as a tool.
const Prefix = catalog.SourcePlan + catalog.Separator

// A Plan is a plan file that has loaded. It is never changed afterwards.
type Plan struct {
	File                          string
	Version                       int
	Identifier, Name, Description string
	Exemplars, RequiresServers    []string
	InputSchema, OutputSchema     jsontext.Value
	Steps                         []*Step
	// At most one of Output and Solver is set. With neither, the plan is silent.
	Output *Expr
	Solver *Solver
	// Document is the whole file as JSON.
	Document jsontext.Value

	written         catalog.Plan
	reading, writes *catalog.Definition
}

// A Solver has a model write the plan's answer.
type Solver struct {
	Query, System *Expr
	Data          map[string]*Expr
}

// A Step calls a tool with Input, or else is a control step.
type Step struct {
	ID        string // empty in a body of one step
	Tool      string
	Reasoning string
	Line      int
	Input     *Expr
	Control   Control
}

// A Control is one of [Exit], [Decide], [Filter], [Map], [Reduce], [Ask] and [Agent].
type Control interface{ control() }

// A Body is a list of steps, whose last result is its own.
type Body []*Step

// A Gate is a comparison or, if Infer is set, a question for a model.
type Gate struct {
	Value, To    *Expr
	Op           Field[Op]
	Infer, Model *Expr
}

// Exit ends the plan if its gate holds, or if it has none.
type Exit struct {
	Gate            *Gate
	Status          Field[string]
	Message, Output *Expr
}

// Decide runs one of two bodies.
type Decide struct {
	Gate       *Gate
	Then, Else Body
}

// Filter parts an array by a gate.
type Filter struct {
	Over        Field[[]any]
	Gate        *Gate
	Concurrency Field[int]
}

// Map runs a body for each item.
type Map struct {
	Over        Field[[]any]
	Do          Body
	Concurrency Field[int]
	OnError     Field[string]
}

// Reduce folds an array with a body.
type Reduce struct {
	Over    Field[[]any]
	Do      Body
	Initial *Expr
}

// Ask puts a question to a person.
type Ask struct {
	Prompt, Default *Expr
	Schema          Field[*Answer]
	WhenUnanswered  Field[string]
}

// Agent has a model call tools until it can answer.
type Agent struct {
	Prompt, Model, System *Expr
	Schema                Field[*Answer]
	Tools                 Field[[]string] // nil for all
	MaxIterations         Field[int]
}

func (*Exit) control()   {}
func (*Decide) control() {}
func (*Filter) control() {}
func (*Map) control()    {}
func (*Reduce) control() {}
func (*Ask) control()    {}
func (*Agent) control()  {}

// Of returns the plan behind a definition, or nil if it is another kind of tool.
func Of(tool *catalog.Definition) *Plan {
	if tool.Plan == nil {
		return nil
	}
	p, _ := tool.Plan.Parsed.(*Plan)
	return p
}

// Tool is the plan's name in the catalog.
func (p *Plan) Tool() string {
	return Prefix + p.Identifier
}

// Finish is output, solver or silent.
func (p *Plan) Finish() string {
	switch {
	case p.Output != nil:
		return "output"
	case p.Solver != nil:
		return "solver"
	default:
		return "silent"
	}
}

func (p *Plan) define(project string, readOnly bool) *catalog.Definition {
	description := p.Description
	if len(p.Exemplars) > 0 {
		description = strings.TrimSpace(description) + "\n\nSample requests:\n- " + strings.Join(p.Exemplars, "\n- ")
	}
	return &catalog.Definition{
		Name: p.Tool(), Source: catalog.SourcePlan, Kind: catalog.KindPlan, Description: description,
		InputSchema: p.InputSchema, OutputSchema: p.OutputSchema, ReadOnly: readOnly,
		Plan: &p.written, Project: project, File: p.File,
	}
}

// All yields every step, those in bodies too.
func (p *Plan) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { walk(p.Steps, yield) }
}

func walk(body Body, yield func(*Step) bool) bool {
	for _, step := range body {
		if !yield(step) {
			return false
		}
		for _, branch := range step.Branches() {
			if !walk(branch.Body, yield) {
				return false
			}
		}
	}
	return true
}

// A Branch is a body under its key.
type Branch struct {
	Key  string
	Body Body
}

// Branches returns the step's bodies.
func (s *Step) Branches() []Branch {
	switch c := s.Control.(type) {
	case *Decide:
		return []Branch{{"then", c.Then}, {"else", c.Else}}
	case *Map:
		return []Branch{{"do", c.Do}}
	case *Reduce:
		return []Branch{{"do", c.Do}}
	}
	return nil
}
