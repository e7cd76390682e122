package projections

import (
	"context"
	"iter"

	"graph/projections/callindex"
)

// A Search is a listing that may also look into whole inputs and results.
type Search struct {
	callindex.Page
	// Grep, if set, is text that a call's input or result must hold.
	Grep string
}

func (s Search) grep() *callindex.Grep {
	if s.Grep == "" {
		return nil
	}
	return callindex.NewGrep(s.Grep)
}

// Search yields calls as a listing has them.
func (c *Client) Search(ctx context.Context, search Search) iter.Seq2[callindex.Call, error] {
	return func(yield func(callindex.Call, error) bool) {
		for story, err := range c.search(ctx, search) {
			if !yield(story.Row().Call, err) {
				return
			}
		}
	}
}

// WholeCalls yields whole calls. It holds a few pages of them at a time, however many there are.
func (c *Client) WholeCalls(ctx context.Context, search Search) iter.Seq2[callindex.Call, error] {
	return func(yield func(callindex.Call, error) bool) {
		err := c.scan(ctx, search, func(b *batch, story callindex.Story) (bool, error) {
			call, err := b.whole(ctx, story.Row())
			return err == nil && yield(call, nil), err
		})
		if err != nil {
			yield(callindex.Call{}, err)
		}
	}
}

func (c *Client) search(ctx context.Context, search Search) iter.Seq2[callindex.Story, error] {
	return func(yield func(callindex.Story, error) bool) {
		if search.Grep != "" {
			if err := c.scan(ctx, search, func(_ *batch, story callindex.Story) (bool, error) { return yield(story, nil), nil }); err != nil {
				yield(nil, err)
			}
			return
		}
		for page, err := range c.pagesAhead(ctx, search.Page) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, story := range page {
				if !yield(story, nil) {
					return
				}
			}
		}
	}
}

// scan visits the calls that a search finds, each with the batch that has its payloads.
// Listing, reading the log and visiting overlap.
func (c *Client) scan(ctx context.Context, search Search, visit func(*batch, callindex.Story) (more bool, err error)) error {
	all := search.Page
	all.Limit = 0
	batches := func(ctx context.Context) iter.Seq2[*batch, error] {
		return func(yield func(*batch, error) bool) {
			for page, err := range c.pagesAhead(ctx, all) {
				if !yield(c.loadPayloads(ctx, page), err) {
					return
				}
			}
		}
	}
	grep, found := search.grep(), 0
	for b, err := range oneAhead(ctx, batches) {
		if err != nil {
			return err
		}
		b.onLoss = c.OnDamage // one lost payload must not hide all the calls behind it
		for _, story := range b.stories {
			if holds, err := b.holds(ctx, story, grep); err != nil {
				return err
			} else if !holds {
				continue
			}
			found++
			if more, err := visit(b, story); !more || found == search.Limit {
				return err
			}
		}
	}
	return nil
}

// pagesAhead has the host make the next page while the last is in use.
func (c *Client) pagesAhead(ctx context.Context, page callindex.Page) iter.Seq2[[]callindex.Story, error] {
	return oneAhead(ctx, func(ctx context.Context) iter.Seq2[[]callindex.Story, error] { return c.pages(ctx, page) })
}

// oneAhead makes the next item while the last is in use. items must end once its context has.
func oneAhead[T any](ctx context.Context, items func(context.Context) iter.Seq2[T, error]) iter.Seq2[T, error] {
	type made struct {
		item T
		err  error
	}
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		ready := make(chan made)
		go func() {
			defer close(ready)
			for item, err := range items(ctx) {
				ready <- made{item, err}
			}
		}()
		defer func() {
			cancel()
			for range ready { // lets the maker end
			}
		}()
		for next := range ready {
			if !yield(next.item, next.err) {
				return
			}
		}
	}
}
