package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"graph/catalog"
	"graph/catalog/config"
)

// A ModelUse is a role that a plan asks.
type ModelUse struct {
	Role string // empty if a template gives it
	By   string // the first part of a plan that asks it
	// Prompt is set for a prompt tool, which a run may leave to a worker and its config.
	Prompt bool
}

// noteModels finds the roles of p itself. A tool in a branch of decide doesn't
// count, so that a plan can offer a way through for those who have no model.
func (w *checking) noteModels(p *Plan) {
	note := func(use ModelUse) {
		if !slices.ContainsFunc(w.Models, func(other ModelUse) bool { return other.Role == use.Role && other.Prompt == use.Prompt }) {
			w.Models = append(w.Models, use)
		}
	}
	optional := map[*Step]bool{}
	for step := range p.All() {
		if c, ok := step.Control.(*Decide); ok && !optional[step] {
			walk(slices.Concat(c.Then, c.Else), func(below *Step) bool {
				optional[below] = true
				return true
			})
		}
		roles, tool := step.controlRoles(), w.tools[step.Tool]
		if tool != nil && !optional[step] {
			roles = toolRoles(tool, step.Input)
		}
		for _, role := range roles {
			note(ModelUse{Role: role, By: fmt.Sprintf("the %s step at %s:%d", step.Tool, p.File, step.Line), Prompt: tool != nil && tool.Prompt != nil})
		}
	}
	if p.Solver != nil {
		note(ModelUse{Role: config.RoleSolver, By: "the solver of " + p.Tool()})
	}
}

func (s *Step) controlRoles() []string {
	var gate *Gate
	switch c := s.Control.(type) {
	case *Exit:
		gate = c.Gate
	case *Decide:
		gate = c.Gate
	case *Filter:
		gate = c.Gate
	case *Agent:
		return []string{roleOf(c.Model.tree(), config.RoleChat)}
	}
	if gate == nil || gate.Infer == nil {
		return nil
	}
	return []string{roleOf(gate.Model.tree(), config.RoleJudge)}
}

func toolRoles(tool *catalog.Definition, input *Expr) []string {
	switch {
	case tool.Kind == catalog.KindPlanner:
		return []string{config.RolePlanner, config.RoleSolver}
	case tool.Prompt == nil:
		return nil
	}
	own := cmp.Or(tool.Prompt.Model, config.RoleChat)
	if !tool.Prompt.CallerModel {
		return []string{own}
	}
	given, isWritten := input.tree().(map[string]any)
	if !isWritten {
		return []string{""}
	}
	if given["model"] == nil { // the schema may have a default
		given = defaultsOf(tool)
	}
	return []string{roleOf(given["model"], own)}
}

// roleOf reads a model setting as it is written.
func roleOf(written any, absent string) string {
	role, _ := written.(string)
	if strings.Contains(role, "{{") {
		return ""
	}
	return cmp.Or(role, absent)
}
