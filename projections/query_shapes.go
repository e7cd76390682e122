package projections

import (
	"context"
	"slices"

	"graph/projections/shapecache"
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
)

func shapeQueries() []served {
	return []served{shapeInfosQuery, shapesQuery}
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
