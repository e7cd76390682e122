package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog"
	"graph/cmd/internal/app"
	"graph/executor"
	"graph/projections"
	"graph/shapes/jsonvalue"
)

// The gateway's own tools. With no double underscore, they can't be those of any source.
const (
	listTool = "graph_tools_list"
	showTool = "graph_tools_show"
	testTool = "graph_tools_test"

	defaultListLimit = 50
)

func ownTools(lazy bool) []mcp.Tool {
	tool := func(name string, readOnly bool, description, schema string) mcp.Tool {
		hints := mcp.ToolAnnotation{ReadOnlyHint: &readOnly}
		return mcp.Tool{Name: name, Description: description, RawInputSchema: json.RawMessage(schema), Annotations: hints}
	}
	const name = `"name":{"type":"string","description":"The tool's name, as ` + listTool + ` gives it."}`
	tools := []mcp.Tool{
		tool(listTool, true, "Lists the tools of the catalog, or searches them by words, best match first.",
			`{"type":"object","properties":{"query":{"type":"string","description":"Words to find in names, descriptions and input names."},`+
				`"limit":{"type":"integer","minimum":1,"description":"How many tools to return; 50 by default."},`+
				`"offset":{"type":"integer","minimum":0,"description":"How many to pass over first."}}}`),
		tool(showTool, true, "Shows one tool: its input schema, and the schema and an example of what it has really returned.",
			`{"type":"object","required":["name"],"properties":{`+name+`}}`),
	}
	if lazy {
		tools = append(tools, tool(testTool, false, "Calls a tool of the catalog and returns its result. The tool really runs, with all its effects.",
			`{"type":"object","required":["name"],"properties":{`+name+`,`+
				`"input":{"type":"object","description":"The tool's input, which `+showTool+` describes."}}}`))
	}
	return tools
}

type listInput struct {
	Query  string `json:"query"`
	Limit  int    `json:"limit"`
	Offset int    `json:"offset"`
}

type showInput struct {
	Name string `json:"name"`
}

type testInput struct {
	showInput
	Input jsontext.Value `json:"input"`
}

func (in listInput) check() error {
	if in.Limit < 0 || in.Offset < 0 {
		return errors.New("limit and offset can't be negative")
	}
	return nil
}

func (in showInput) check() error {
	if in.Name == "" {
		return errors.New("name is missing")
	}
	return nil
}

// withInput refuses a member that it doesn't know, since a tool's input under another name would be lost.
func withInput[Input interface{ check() error }](arguments jsontext.Value, answer func(Input) reply) reply {
	var input Input
	var err error
	if arguments != nil {
		err = jsonv2.Unmarshal(arguments, &input, jsonvalue.Lenient, jsonv2.RejectUnknownMembers(true))
	}
	if misfit, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		err = fmt.Errorf("%q does not fit the input schema", "arguments"+misfit.JSONPointer)
	}
	if err = cmp.Or(err, input.check()); err != nil {
		return failure(executor.ErrInvalidInput.Error() + ": " + err.Error())
	}
	return answer(input)
}

func (g *Gateway) search(ctx context.Context, b *backend, grant executor.Grant, asked listInput) reply {
	listing := b.Catalog.List(ctx)
	tools, err := b.Queries.Describe(ctx, b.visible(ctx, grant, listing.Tools), projections.CountsOnly)
	if err != nil {
		return failure(err.Error())
	}
	if asked.Query != "" {
		tools = app.RankTools(tools, asked.Query)
	}
	if len(grant) > 0 {
		listing.Skipped = nil // they name files and servers
	}
	page := tools[min(asked.Offset, len(tools)):]
	found := app.NewToolListing(page[:min(cmp.Or(asked.Limit, defaultListLimit), len(page))], listing.Skipped)
	for i, tool := range found.Tools {
		found.Tools[i].Name = catalog.PortableName(tool.Name)
	}
	return success(jsonvalue.MustMarshal(struct {
		app.ToolListing
		Total int `json:"total"`
	}{found, len(tools)}), false)
}

type shownTool struct {
	app.ToolDetails
	SeenCount       int64          `json:"seen_count"`
	ObservedSchema  jsontext.Value `json:"observedSchema"`
	ObservedExample jsontext.Value `json:"observedExample"`
}

func (g *Gateway) show(ctx context.Context, b *backend, grant executor.Grant, asked showInput) reply {
	definition, err := grant.Lookup(ctx, b.Catalog, g.realName(ctx, b, asked.Name))
	if err == nil {
		err = grant.Check(definition)
	}
	if err == nil && len(b.invocable(ctx, []*catalog.Definition{definition})) == 0 {
		err = fmt.Errorf("%s is not served: it awaits approval, or can't be called by itself", definition.Name)
	}
	var tools []projections.Tool
	if err == nil {
		tools, err = b.Queries.Describe(ctx, []*catalog.Definition{definition}, projections.WithShapes)
	}
	if err != nil {
		return failure(err.Error())
	}
	shown := shownTool{ToolDetails: app.NewToolDetails(tools[0]), SeenCount: tools[0].SeenCount}
	shown.Name = catalog.PortableName(shown.Name)
	if observed := tools[0].Observed; observed != nil {
		shown.ObservedSchema = observed.Schema
		// An example is somebody's data. A tool that no project defines may have got it in any of them.
		if observed.ExampleFrom == b.Config.ProjectID {
			shown.ObservedExample = observed.Example
		}
	}
	if len(grant) > 0 {
		shown.OutputExample, shown.ObservedExample = nil, nil
	}
	return success(jsonvalue.MustMarshal(shown), false)
}
