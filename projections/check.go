package projections

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"graph/events/broker"
	"graph/projections/callindex"
	"graph/projections/shapecache"
	"graph/projections/snapshot"
	"graph/shapes/jsonvalue"
)

const (
	checkMethod broker.Method[none, Comparison] = "graph.query.check"

	differencesShown = 50
)

// A Comparison is how the live views differ from a fresh fold of the same events.
type Comparison struct {
	Events uint64 `json:"events"`
	// Differences names the first of the answers that differ, and Count is how many do.
	Differences []string `json:"differences"`
	Count       int      `json:"count"`
}

// Check folds the log afresh and compares the answers with the live ones. It changes nothing.
func (c *Client) Check(ctx context.Context) (Comparison, error) {
	return checkMethod.Call(ctx, c.conn, none{})
}

func (s *Service) check(ctx context.Context) (Comparison, error) {
	done, err := s.takeTurn(ctx)
	if err != nil {
		return Comparison{}, err
	}
	defer done()
	fresh, err := s.refold(ctx)
	if err != nil {
		return Comparison{}, err
	}
	defer fresh.store.Discard() //nolint:errcheck // the next start clears what is left
	const rebuilds = 1
	for try := 0; ; try++ {
		current := s.current.Load()
		comparison, err := s.compareWithLive(ctx, fresh)
		if !errors.Is(err, snapshot.ErrDamaged) || try == rebuilds {
			return comparison, err
		}
		// No query would have answered from that snapshot either.
		if err := s.startOver(current); err != nil {
			return Comparison{}, err
		}
	}
}

// compareWithLive compares with a copy of the live views, so that calls need not wait.
func (s *Service) compareWithLive(ctx context.Context, fresh *state) (Comparison, error) {
	live, err := s.fresh(ctx)
	if err != nil {
		return Comparison{}, err
	}
	defer live.store.Discard() //nolint:errcheck // as above
	if err := s.Read(ctx, func(*Views) error { return nil }); err != nil {
		return Comparison{}, err
	}
	if err := s.current.Load().copyTo(live); err != nil {
		return Comparison{}, err
	}
	if err := errors.Join(fresh.fold(ctx, live.views.Position.Message), live.fold(ctx, fresh.views.Position.Message)); err != nil {
		return Comparison{}, err
	}
	fresh.save()
	live.save()
	c := comparer{sides: [2]*Views{&live.views, &fresh.views}}
	c.Events = fresh.views.Position.Seq
	for _, compare := range []func(context.Context) error{c.compareLog, c.compareShapes, c.compareCatalog, c.compareCalls} {
		if err := compare(ctx); err != nil {
			return Comparison{}, err
		}
	}
	return c.Comparison, nil
}

// copyTo makes the empty state twin a copy of s.
func (s *state) copyTo(twin *state) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken == nil {
		s.saveLocked()
	}
	if s.broken != nil {
		return fmt.Errorf("%w: %w", snapshot.ErrDamaged, s.broken)
	}
	var from saved
	if err := errors.Join(s.store.CopyTo(twin.store), twin.store.GetJSON(progressKey, &from)); err != nil {
		return err
	}
	twin.views.Progress, twin.views.Proof = from.Progress, from.Proof
	err := twin.views.Ledger.Restore(twin.store)
	for _, view := range twin.views.all() {
		err = errors.Join(err, view.Restore(twin.store))
	}
	return err
}

// A comparer puts the same questions to two sets of views. It compares whole
// answers, so it needs no change when an answer gains a field.
type comparer struct {
	Comparison
	sides [2]*Views
}

func (c *comparer) differs(name string) {
	if c.Count++; c.Count <= differencesShown {
		c.Differences = append(c.Differences, name)
	}
}

func askBoth[Answer any](c *comparer, ask func(*Views) (Answer, error)) (live, fresh Answer, err error) {
	if live, err = ask(c.sides[0]); err == nil {
		fresh, err = ask(c.sides[1])
	}
	return live, fresh, err
}

// compareNamed compares answers by their names, as the JSON that a client would get.
func (c *comparer) compareNamed(ask func(*Views) (map[string]any, error)) error {
	live, fresh, err := askBoth(c, ask)
	names := slices.AppendSeq(slices.Collect(maps.Keys(live)), maps.Keys(fresh))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !bytes.Equal(jsonvalue.MustMarshal(live[name]), jsonvalue.MustMarshal(fresh[name])) {
			c.differs(name)
		}
	}
	return err
}

func (c *comparer) compareLog(context.Context) error {
	return c.compareNamed(func(v *Views) (map[string]any, error) {
		stats, err := v.Calls.Stats(callindex.Survey{})
		return map[string]any{
			"the count of events":         []uint64{v.Position.Seq, v.Unreadable},
			"the count of calls":          v.Ledger.Calls(),
			"the open calls":              v.Ledger.Open(),
			"the queued calls":            v.Ledger.Backlog(),
			"the tokens":                  v.Tokens.All(),
			"the damage":                  []any{v.Losses, v.Proof.Accepted},
			"the seal tree":               []any{v.Proof.Tree.Root(), v.Proof.Last},
			"the statistics of the tools": stats,
		}, err
	})
}

func (c *comparer) compareShapes(context.Context) error {
	return c.compareNamed(func(v *Views) (map[string]any, error) {
		answers := map[string]any{}
		for _, info := range v.Shapes.Infos() {
			observed, findErr := v.Shapes.Find(shapecache.Ref{Key: info.Key})
			drift, driftErr := v.Shapes.Drift(info.Key)
			saved, savedErr := v.Shapes.Saved(info.Key)
			if err := errors.Join(findErr, driftErr, savedErr); err != nil {
				return nil, err
			}
			answers[fmt.Sprintf("the shape of %s (%s)", info.Tool, info.Key)] = []any{observed, drift, sha256.Sum256(saved)}
		}
		return answers, nil
	})
}

func (c *comparer) compareCatalog(context.Context) error {
	return c.compareNamed(func(v *Views) (map[string]any, error) {
		projects, err := v.Catalog.Histories()
		answers := map[string]any{}
		for project, tools := range projects {
			for tool, history := range tools {
				answers[fmt.Sprintf("the history of %s in %s", tool, project)] = history
			}
		}
		return answers, err
	})
}

// compareCalls stops at the first page whose calls are out of step, as all later ones would be.
func (c *comparer) compareCalls(ctx context.Context) error {
	page := callindex.Page{Limit: callsPerPage, OldestFirst: true}
	for ctx.Err() == nil {
		live, fresh, err := askBoth(c, func(v *Views) ([]callindex.Story, error) {
			packed, err := v.Calls.List(page)
			return packed.Stories(), err
		})
		if err != nil || len(live) == 0 && len(fresh) == 0 {
			return err
		}
		for i := range max(len(live), len(fresh)) {
			if i == len(live) || i == len(fresh) || live[i].Request().Seq != fresh[i].Request().Seq {
				c.differs(fmt.Sprintf("the list of calls after event %d", page.After))
				return nil
			}
			if !reflect.DeepEqual(live[i], fresh[i]) {
				c.differs("call " + fresh[i].Row().Call.ID.String())
			}
			page.After = fresh[i].Request().Seq
		}
		broker.ReportProgress(ctx, broker.Progress{Done: page.After, Total: c.Events})
	}
	return context.Cause(ctx)
}
