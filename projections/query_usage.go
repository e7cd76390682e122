package projections

import (
	"context"
	"strings"

	"graph/events"
	"graph/projections/callindex"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

// Usage folds the requests to models that ran inside a call. Each counts for the call's own step that led to it.
func (c *Client) Usage(ctx context.Context, id events.ID) (total usage.Total, err error) {
	root, err := c.Row(ctx, id)
	if err != nil {
		return total, err
	}
	since := callindex.Filter{Tool: usage.RequestTool, Internal: true, Since: callindex.Point{Seq: root.Call.Seq}}
	if some, err := callsQuery.ask(ctx, c, callindex.Page{Filter: since, Limit: 1}); err != nil || len(some) == 0 {
		return total, err // most runs ask no model, and their calls need not be read
	}
	stories, err := insideQuery.ask(ctx, c, id)
	if err != nil {
		return total, err
	}
	steps := map[events.ID]string{}
	var endings []events.Location
	var askers []string
	for _, story := range stories {
		row := story.Row()
		step := steps[*row.Call.Parent]
		if *row.Call.Parent == id && row.Call.Step != nil {
			step, _, _ = strings.Cut(*row.Call.Step, "/")
			step = strings.Trim(step, "()") // the solver has a key that no step can have
		}
		if steps[row.Call.ID] = step; row.Call.Internal && row.Call.Tool == usage.RequestTool && row.Ending != nil {
			endings, askers = append(endings, *row.Ending), append(askers, step)
		}
	}
	records, err := c.log.Fetch(ctx, endings...)
	for i, record := range records {
		var result struct {
			Attempts []usage.Attempt `json:"attempts"`
		}
		if jsonvalue.Unmarshal(record.Payload, &result) == nil { // an ending by the host has no attempts
			total.Add(askers[i], result.Attempts)
		}
	}
	return total, err
}
