package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/events"
	"graph/projections/catalogview"
	"graph/shapes/jsondiff"
)

// A ToolApproval is the JSON of `tool approve`.
type ToolApproval struct {
	Tool   string `json:"tool"`
	Digest string `json:"digest"`
	// Already is set if there was nothing to approve.
	Already bool `json:"already_approved"`
	// Difference is from the definition that was trusted until now.
	Difference
}

// reviewTool reports whether a tool awaits approval. It records a pinned one, so that
// what a person has been shown is what a first call trusts.
func (r *Runtime) reviewTool(ctx context.Context, tool *catalog.Definition) (bool, error) {
	if !tool.Pinned {
		return false, nil
	}
	standings, err := r.Executor.Definitions.Record(ctx, r.Catalog, tool)
	if errors.Is(err, events.ErrRefused) { // a full or damaged log still shows its tools
		err = nil
	}
	return standings.AwaitsApproval(tool), err
}

// ApproveTool trusts the definition that a pinned server offers now. If digest is given, it must be that one.
func (r *Runtime) ApproveTool(ctx context.Context, name, digest string, by events.Origin) (ToolApproval, error) {
	tool, err := r.Catalog.Lookup(ctx, name)
	if err != nil {
		return ToolApproval{}, err
	}
	if !tool.Pinned {
		return ToolApproval{}, fmt.Errorf("%s needs no approval: only the tools of an MCP server with pin = true do", name)
	}
	standings, err := r.Executor.Definitions.Record(ctx, r.Catalog, tool)
	if err != nil {
		return ToolApproval{}, err
	}
	if digest != "" && digest != tool.Digest() {
		return ToolApproval{}, fmt.Errorf("the definition of %s is now %s, not %s, and was not approved; see `graph tool history %[1]s`",
			name, tool.Digest(), digest)
	}
	approval := ToolApproval{Tool: name, Digest: tool.Digest(), Already: !standings.AwaitsApproval(tool)}
	if approval.Already {
		return approval, nil
	}
	history, err := r.Queries.History(ctx, r.Config.ProjectID, name)
	if err != nil {
		return ToolApproval{}, err
	}
	if history.Latest().Definition != tool.Digest() {
		return ToolApproval{}, fmt.Errorf("%s has just changed again, and was not approved; see `graph tool history %[1]s`", name)
	}
	if approval.Difference, err = r.sinceTrusted(ctx, history); err != nil {
		return ToolApproval{}, err
	}
	return approval, r.Executor.Definitions.Approve(ctx, tool, by)
}

// sinceTrusted compares two recorded definitions, so that both are redacted alike. Of a new tool, every member is added.
func (r *Runtime) sinceTrusted(ctx context.Context, history catalogview.History) (difference Difference, err error) {
	revisions := []catalogview.Revision{history.Latest()}
	if trusted := history.Trusted(); trusted.Trusted() {
		revisions = append(revisions, trusted)
	}
	definitions, err := r.Queries.ReadDefinitions(ctx, revisions...)
	if err != nil {
		return difference, err
	}
	definitions = append(definitions, jsontext.Value("{}"))
	difference.Changes, difference.MoreChanges = jsondiff.Compare(definitions[1], definitions[0])
	return difference, nil
}
