package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/executor"
	"graph/projections/callindex"
	"graph/shapes/jsondiff"
	"graph/shapes/jsonvalue"
)

// A Rerun is a recorded call made ready to run again.
type Rerun struct {
	Original callindex.Call
	Call     executor.Call
	// ReadOnly is set if the tool is read-only now, and was then.
	ReadOnly bool
	// Differences say what else than its input will not be as it was.
	Differences []string
}

// PrepareRerun sets the key=value pairs on a call's recorded input. It fails if a redacted value would remain.
func (r *Runtime) PrepareRerun(ctx context.Context, id events.ID, pairs []string, scope executor.Scope) (*Rerun, error) {
	row, err := r.Queries.Row(ctx, id)
	if err != nil {
		return nil, err
	}
	if !row.Call.Status.Ended() {
		return nil, fmt.Errorf("call %s is still %s, so there is no result to compare with", id, row.Call.Status)
	}
	original, err := r.Queries.Whole(ctx, row)
	if err != nil {
		return nil, err
	}
	records, err := r.Log.Fetch(ctx, row.Request)
	if err != nil {
		return nil, err
	}
	then := records[0].Request
	tool, err := r.Catalog.Lookup(ctx, original.Tool)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe call was made in the project %q", err, then.Project)
	}
	secrets, err := replacements(original.Input, records[0].Redacted, pairs)
	if err != nil {
		return nil, fmt.Errorf("call %s can't be run again: %w", id, err)
	}
	input, err := catalog.BuildInput(original.Input, pairs, tool.InputSchema)
	if err != nil {
		return nil, err
	}
	scope.Secrets = r.Log.NewSecrets()
	if then.Definition != "" { // else all was redacted, secret or not
		scope.Secrets.Learn(secrets...)
	}
	rerun := &Rerun{Original: original, Call: executor.Call{Tool: tool.Name, Input: input, Scope: scope}, ReadOnly: then.ReadOnly && tool.ReadOnly}
	if then.Definition != tool.Digest() {
		rerun.Differences = append(rerun.Differences, fmt.Sprintf("the definition of %s has changed since the call", tool.Name))
	}
	if then.Project != scope.Origin.Project {
		rerun.Differences = append(rerun.Differences, fmt.Sprintf("the call was made in the project %q, and this is %q", then.Project, scope.Origin.Project))
	}
	return rerun, nil
}

// replacements returns the values that pairs give in place of redacted ones, and fails unless they replace all.
func replacements(input jsontext.Value, redacted, pairs []string) (values []string, err error) {
	var members map[string]jsontext.Value
	if input.Kind() != '{' || jsonvalue.Unmarshal(input, &members) != nil {
		return nil, errors.New("its input was not a JSON object")
	}
	given := map[string]string{}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		given[key] = value
	}
	var paths, flags []string
	keys := slices.Sorted(maps.Keys(members))
	for _, path := range redacted {
		placed := false
		for _, key := range keys {
			// Keys can hold dots, so a path may lie under several.
			if path != "" && path != key && !strings.HasPrefix(path, key+".") {
				continue
			}
			placed = true
			if value, replaced := given[key]; replaced {
				values = append(values, value)
			} else {
				paths, flags = append(paths, "input."+cmp.Or(path, key)), append(flags, "--input "+key+"=…")
			}
		}
		if !placed {
			return nil, fmt.Errorf("the log doesn't have the real value of input.%s", path)
		}
	}
	if len(paths) > 0 {
		return nil, fmt.Errorf("the log doesn't have the real value of %s; give it with %s",
			strings.Join(slices.Compact(paths), ", "), strings.Join(slices.Compact(flags), " "))
	}
	return values, nil
}

// A Comparison is the JSON of `call rerun`.
type Comparison struct {
	Original callindex.Call `json:"original"`
	Rerun    callindex.Call `json:"rerun"`
	// Same is set if the status and the result are, as recorded.
	Same        bool              `json:"same"`
	Changes     []jsondiff.Change `json:"changes"`
	MoreChanges int               `json:"more_changes"`
	Differences []string          `json:"differences"`
}

// Compare reads the new call back from the log, so that both sides have been redacted alike.
func (r *Runtime) Compare(ctx context.Context, rerun *Rerun, id events.ID) (Comparison, error) {
	again, err := r.Queries.Call(ctx, id)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Original: rerun.Original, Rerun: again, Differences: rerun.Differences}
	c.Changes, c.MoreChanges = jsondiff.Compare(c.Original.Result, again.Result)
	c.Same = len(c.Changes) == 0 && c.Original.Status == again.Status
	return c, nil
}
