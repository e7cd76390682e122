package planner

import (
	"context"
	"fmt"
	"strings"

	"gopkg.in/yaml.v3"

	"graph/catalog/plan"
	"graph/catalog/yamlfile"
	"graph/executor"
	"graph/executor/agent"
	"graph/executor/model"
)

// A planFile is the planner's steps with all else that a plan needs. Its solver sees the result of every step.
type planFile struct {
	Version     int        `yaml:"version"`
	Identifier  string     `yaml:"identifier"`
	Name        string     `yaml:"name"`
	Description string     `yaml:"description"`
	Steps       *yaml.Node `yaml:"steps"`
	Solver      struct {
		Query string            `yaml:"query_to_answer"`
		Data  map[string]string `yaml:"data"`
	} `yaml:"solver"`
}

// read makes a checked plan of the planner's reply. It returns neither a plan nor problems for an empty list of steps.
func (p *Planner) read(ctx context.Context, reply string, grant executor.Grant) (*plan.Plan, []string) {
	text := model.Unfence(reply)
	doc := yamlfile.Parse(draftFile, []byte(text))
	file := planFile{Version: 2, Identifier: agent.PlannerTool, Name: agent.PlannerTool, Description: "Written by the planner."}
	if doc.Root != nil {
		if keys, ok := doc.Mapping(doc.Root, "the reply"); ok {
			file.Steps = keys.Get("steps")
		}
	}
	switch {
	case len(doc.Problems()) > 0:
		return nil, quoting(text, doc.Problems())
	case file.Steps == nil || file.Steps.Kind != yaml.SequenceNode:
		return nil, []string{"the reply must be YAML with a list under the key steps"}
	case len(file.Steps.Content) == 0:
		return nil, nil
	}
	file.Solver.Query, file.Solver.Data = "{{input.query}}", map[string]string{}
	for _, step := range file.Steps.Content {
		if id := yamlfile.Descend(step, []string{"id"}); id != step {
			file.Solver.Data[id.Value] = "{{" + id.Value + "}}"
		}
	}
	whole, err := yaml.Marshal(file)
	if err != nil {
		return nil, []string{err.Error()}
	}
	drafted, problems := plan.Parse(draftFile, whole)
	if drafted != nil {
		problems = p.check(ctx, drafted, grant).Problems
	}
	return drafted, quoting(string(whole), problems)
}

// quoting gives each problem the text of its line, since the numbers are not those of the reply.
func quoting(text string, problems []yamlfile.Problem) (quoted []string) {
	const lineBudget = 300
	lines := strings.Split(text, "\n")
	for _, problem := range problems {
		if problem.File != draftFile || problem.Line < 1 || problem.Line > len(lines) {
			quoted = append(quoted, problem.Error())
			continue
		}
		quoted = append(quoted, fmt.Sprintf("%s (at `%s`)", problem.Message, model.FitText(strings.TrimSpace(lines[problem.Line-1]), lineBudget)))
	}
	return quoted
}
