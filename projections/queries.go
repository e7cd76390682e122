package projections

import (
	"context"

	"graph/events"
	"graph/events/broker"
	"graph/projections/callindex"
	"graph/projections/catalogview"
	"graph/projections/shapecache"
)

// An answer carries word of damage, so that no query passes a damaged log off as a healthy one.
type answer[T any] struct {
	Value  T     `json:"value"`
	Damage *Loss `json:"damage,omitzero"`
}

// A query joins the name of a question to how the views answer it.
type query[Question, Answer any] struct {
	method broker.Method[Question, answer[Answer]]
	answer func(*Views, Question) (Answer, error)
}

func (q query[Question, Answer]) serve(s *Service, handlers *broker.Handlers) {
	q.method.Handle(handlers, func(ctx context.Context, question Question) (reply answer[Answer], err error) {
		err = s.Read(ctx, func(v *Views) (err error) {
			reply.Damage = s.damage(v)
			reply.Value, err = q.answer(v, question)
			return err
		})
		return reply, err
	})
}

func (q query[Question, Answer]) ask(ctx context.Context, c *Client, question Question) (Answer, error) {
	reply, err := q.method.Call(ctx, c.conn, question)
	if reply.Damage != nil && c.OnDamage != nil {
		c.OnDamage(*reply.Damage)
	}
	return reply.Value, err
}

type none struct{}

const replayMethod broker.Method[none, Progress] = "graph.query.replay"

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

	definitionsQuery = query[catalogview.Selection, map[string]catalogview.Revision]{"graph.query.catalog.current",
		func(v *Views, selection catalogview.Selection) (map[string]catalogview.Revision, error) {
			return v.Catalog.Current(selection)
		}}

	callsQuery = query[callindex.Page, []callindex.Row]{"graph.query.call.list",
		func(v *Views, page callindex.Page) ([]callindex.Row, error) {
			page.Limit = min(page.Limit, callsPerPage)
			return v.Calls.List(page)
		}}

	callQuery = query[events.ID, *callindex.Row]{"graph.query.call.find",
		func(v *Views, id events.ID) (*callindex.Row, error) {
			number, found, err := v.Ledger.Number(id)
			if !found {
				return nil, err
			}
			row, err := v.Calls.Call(number)
			return &row, err
		}}
)

// Serve answers the queries of every [Client].
func (s *Service) Serve(handlers *broker.Handlers) {
	replayMethod.Handle(handlers, func(ctx context.Context, _ none) (Progress, error) { return s.Replay(ctx) })
	shapeInfosQuery.serve(s, handlers)
	shapesQuery.serve(s, handlers)
	definitionsQuery.serve(s, handlers)
	callsQuery.serve(s, handlers)
	callQuery.serve(s, handlers)
}
