package app

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/projections"
)

// A ToolListing is the JSON of `tool list`.
type ToolListing struct {
	Tools   []ToolSummary     `json:"tools"`
	Count   int               `json:"count"`
	Sources []SourceCount     `json:"sources"`
	Skipped []catalog.Skipped `json:"skipped"`
}

// A ToolSummary is one tool of a listing.
type ToolSummary struct {
	Name            string `json:"name"`
	Source          string `json:"source"`
	Description     string `json:"description"`
	ReadOnly        bool   `json:"readOnly"`
	HasOutputSchema bool   `json:"hasOutputSchema"` // a declared one
	SeenCount       int64  `json:"seen_count"`
	AwaitsApproval  bool   `json:"awaits_approval,omitzero"`
}

// A SourceCount is how many tools of a listing come from one source.
type SourceCount struct {
	Source string `json:"source"`
	Count  int    `json:"count"`
}

// NewToolListing keeps the order of tools.
func NewToolListing(tools []projections.Tool, skipped []catalog.Skipped) ToolListing {
	listing := ToolListing{Count: len(tools), Skipped: skipped}
	for _, tool := range tools {
		listing.Tools = append(listing.Tools, ToolSummary{
			Name: tool.Name, Source: tool.Source, Description: tool.Description,
			ReadOnly: tool.ReadOnly, HasOutputSchema: tool.OutputSchema != nil, SeenCount: tool.SeenCount,
			AwaitsApproval: tool.AwaitsApproval,
		})
		i := slices.IndexFunc(listing.Sources, func(s SourceCount) bool { return s.Source == tool.Source })
		if i < 0 {
			i, listing.Sources = len(listing.Sources), append(listing.Sources, SourceCount{Source: tool.Source})
		}
		listing.Sources[i].Count++
	}
	return listing
}

// ToolDetails is the JSON of `tool show`. What a tool doesn't declare is null.
type ToolDetails struct {
	Name           string         `json:"name"`
	Source         string         `json:"source"`
	Description    string         `json:"description"`
	ReadOnly       bool           `json:"readOnly"`
	InputSchema    jsontext.Value `json:"inputSchema"`
	OutputSchema   jsontext.Value `json:"outputSchema"`
	OutputExample  jsontext.Value `json:"outputExample"`
	AwaitsApproval bool           `json:"awaits_approval,omitzero"`
}

// NewToolDetails returns what tool declares.
func NewToolDetails(tool projections.Tool) ToolDetails {
	return ToolDetails{
		Name: tool.Name, Source: tool.Source, Description: tool.Description, ReadOnly: tool.ReadOnly,
		InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema, OutputExample: tool.OutputExample,
		AwaitsApproval: tool.AwaitsApproval,
	}
}
