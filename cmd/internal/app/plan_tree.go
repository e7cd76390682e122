package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"graph/projections"
	"graph/projections/callindex"
	"graph/shapes/jsonvalue"
)

// WithControlSteps returns a call's children as a person reads them: each
// control step stands as a call of its own, over the calls that it made.
func WithControlSteps(run *projections.Tree) (rows []*projections.Tree) {
	if len(run.Steps) == 0 {
		return run.Children
	}
	all, controls := slices.Clone(run.Children), map[string]*projections.Tree{}
	for _, step := range run.Steps {
		var facts []string
		if step.Verdict != nil {
			facts = append(facts, fmt.Sprintf(`"verdict":%t`, *step.Verdict))
		}
		if step.Items != nil {
			facts = append(facts, fmt.Sprintf(`"items":%d`, *step.Items))
		}
		input, _ := jsonvalue.Parse([]byte("{" + strings.Join(facts, ",") + "}")) // valid as it is built
		controls[step.Key] = &projections.Tree{Call: callindex.Call{
			ID: step.ID, Tool: "(" + step.Control + ")", Status: step.Status, Step: &step.Key, Input: input,
			DurationMS: new((time.Duration(step.DurationUS) * time.Microsecond).Milliseconds()),
		}}
	}
	for _, control := range controls {
		all = append(all, control)
	}
	slices.SortFunc(all, func(a, b *projections.Tree) int { return a.ID.Compare(b.ID) })
	for _, row := range all {
		into := &rows
		for key := *cmp.Or(row.Step, new("")); key != ""; key = key[:max(strings.LastIndexByte(key, '/'), 0)] {
			if control := controls[key]; control != nil && control != row {
				into = &control.Children
				break
			}
		}
		*into = append(*into, row)
	}
	return rows
}
