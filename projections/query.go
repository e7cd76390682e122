package projections

import (
	"context"
	"slices"

	"graph/events"
	"graph/events/broker"
)

// A Client asks the host's [Service]. Each answer covers every call that had returned before it was asked for.
type Client struct {
	conn *broker.Conn
	log  *events.Log
	// OnDamage, if set, is told whenever an answer comes from a damaged log.
	OnDamage func(Loss)
}

// NewClient reads whole payloads from log, and all else through conn.
func NewClient(conn *broker.Conn, log *events.Log) *Client {
	return &Client{conn: conn, log: log}
}

// A served query is one that a service can answer.
type served interface {
	serve(*Service, *broker.Handlers)
}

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

// Serve answers the queries of every [Client].
func (s *Service) Serve(handlers *broker.Handlers) {
	s.serveReplay(handlers)
	for _, q := range slices.Concat(shapeQueries(), catalogQueries(), callQueries()) {
		q.serve(s, handlers)
	}
}
