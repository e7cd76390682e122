package projections

import (
	"context"
	"slices"

	"graph/catalog"
	"graph/events"
	"graph/projections/shapecache"
	"graph/shapes"
)

// shapesPerPage bounds the size of one reply.
const shapesPerPage = 100

var (
	shapeInfosQuery = query[none, []shapecache.Info]{"graph.query.shape.infos",
		func(v *Views, _ none) ([]shapecache.Info, error) { return v.Shapes.Infos(), nil }}

	shapesQuery = query[[]shapecache.Ref, []*shapecache.Observed]{"graph.query.shape.find",
		func(v *Views, refs []shapecache.Ref) (found []*shapecache.Observed, err error) {
			found = make([]*shapecache.Observed, len(refs))
			for i := 0; i < len(refs) && err == nil; i++ {
				found[i], err = v.Shapes.Find(refs[i])
			}
			return found, err
		}}

	savedShapeQuery = query[string, []byte]{"graph.query.shape.saved",
		func(v *Views, key string) ([]byte, error) { return v.Shapes.Saved(key) }}

	driftQuery = query[string, shapecache.Drift]{"graph.query.shape.drift",
		func(v *Views, key string) (shapecache.Drift, error) { return v.Shapes.Drift(key) }}

	breaksQuery = query[shapedCall, Breaks]{"graph.query.shape.breaks", (*Views).breaks}
)

type shapedCall struct {
	Call     events.ID `json:"call"`
	Shape    string    `json:"shape"`
	Declared bool      `json:"declared,omitzero"`
}

// Breaks is how one result broke its tool's shape and its declared schema.
type Breaks struct {
	Changes    []shapecache.Change `json:"changes,omitempty"`
	Violations []events.Violation  `json:"violations,omitempty"`
}

func (v *Views) breaks(asked shapedCall) (breaks Breaks, err error) {
	if asked.Declared {
		if row, err := v.row(asked.Call); err != nil {
			return breaks, err
		} else if row != nil {
			breaks.Violations = row.Call.Violations
		}
	}
	drift, err := v.Shapes.Drift(asked.Shape)
	breaks.Changes = slices.DeleteFunc(drift.Changes, func(c shapecache.Change) bool { return c.Call != asked.Call || !c.Breaking })
	return breaks, err
}

func shapeQueries() []served {
	return []served{shapeInfosQuery, shapesQuery, savedShapeQuery, driftQuery}
}

// ShapeInfos names every shape, without its schema.
func (c *Client) ShapeInfos(ctx context.Context) ([]shapecache.Info, error) {
	return shapeInfosQuery.ask(ctx, c, none{})
}

// Shapes returns a shape for each ref, nil where there is none.
func (c *Client) Shapes(ctx context.Context, refs ...shapecache.Ref) ([]*shapecache.Observed, error) {
	var all []*shapecache.Observed
	for page := range slices.Chunk(refs, shapesPerPage) {
		found, err := shapesQuery.ask(ctx, c, page)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// Shape returns all that is known of the shape with a key, for its fields and its exports.
func (c *Client) Shape(ctx context.Context, key string) (*shapes.Shape, error) {
	saved, err := savedShapeQuery.ask(ctx, c, key)
	if err != nil {
		return nil, err
	}
	shape := new(shapes.Shape)
	return shape, shape.UnmarshalBinary(saved)
}

// Drift returns the changes and violations of the shape with a key.
func (c *Client) Drift(ctx context.Context, key string) (shapecache.Drift, error) {
	return driftQuery.ask(ctx, c, key)
}

// Breaks says what the result of a call of tool broke.
func (c *Client) Breaks(ctx context.Context, tool *catalog.Definition, call events.ID) (Breaks, error) {
	declared := tool.OutputSchema != nil
	if tool.CallerShaped && !declared {
		return Breaks{}, nil
	}
	return breaksQuery.ask(ctx, c, shapedCall{Call: call, Shape: tool.ShapeKey(), Declared: declared})
}
