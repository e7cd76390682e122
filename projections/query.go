package projections

import (
	"context"

	"graph/events"
	"graph/events/broker"
	"graph/projections/callindex"
)

// A Client asks the host's [Service]. Each answer covers every call that had returned before it was asked for.
type Client struct {
	conn *broker.Conn
	log  *events.Log
	at   callindex.Point
	// OnDamage, if set, is told whenever an answer comes from a damaged log.
	OnDamage func(Loss)
}

// NewClient reads whole payloads from log, and all else through conn.
func NewClient(conn *broker.Conn, log *events.Log) *Client {
	return &Client{conn: conn, log: log}
}

// A served query is one that a service can answer.
type served interface {
	serve(s *Service, handlers *broker.Handlers, reads func(*Views) []View)
}

// A dated question is about the present, or about a past point.
type dated[T any] struct {
	Question T               `json:"question"`
	At       callindex.Point `json:"at,omitzero"`
}

// An answer carries word of damage, so that no query passes a damaged log off as a healthy one.
type answer[T any] struct {
	Value  T     `json:"value"`
	Damage *Loss `json:"damage,omitzero"`
}

// A query joins the name of a question to how the views answer it.
type query[Question, Answer any] struct {
	method broker.Method[dated[Question], answer[Answer]]
	answer func(*Views, Question) (Answer, error)
}

func (q query[Question, Answer]) serve(s *Service, handlers *broker.Handlers, reads func(*Views) []View) {
	q.method.Handle(handlers, func(ctx context.Context, asked dated[Question]) (reply answer[Answer], err error) {
		read := func(v *Views) (err error) {
			reply.Damage = s.damage(v)
			reply.Value, err = q.answer(v, asked.Question)
			return err
		}
		if asked.At == (callindex.Point{}) {
			err = s.Read(ctx, read)
		} else {
			err = s.readPast(ctx, asked.At, reads, read)
		}
		return reply, err
	})
}

func (q query[Question, Answer]) ask(ctx context.Context, c *Client, question Question) (Answer, error) {
	reply, err := q.method.Call(ctx, c.conn, dated[Question]{Question: question, At: c.at})
	if reply.Damage != nil && c.OnDamage != nil {
		c.OnDamage(*reply.Damage)
	}
	return reply.Value, err
}

type none struct{}

// Serve answers the queries of every [Client].
func (s *Service) Serve(handlers *broker.Handlers) {
	s.serveReplay(handlers)
	s.serveQueues(handlers)
	tokensQuery.serve(s, handlers, func(v *Views) []View { return []View{&v.Tokens} })
	for _, q := range shapeQueries() {
		q.serve(s, handlers, func(v *Views) []View { return []View{&v.Shapes} })
	}
	for _, q := range catalogQueries() {
		q.serve(s, handlers, func(v *Views) []View { return []View{&v.Shapes, &v.Catalog} })
	}
	for _, q := range callQueries() {
		q.serve(s, handlers, (*Views).all)
	}
}
