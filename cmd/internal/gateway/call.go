package gateway

import (
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/executor"
)

// An exchange is one call request, and the way back to its client.
type exchange struct {
	*message
	client *client
	// aside sends a message ahead of the response.
	aside func(message []byte)
	// closed and detach are set for a call that can outlive its request. closed says when the request
	// has ended, which cancels the call only if that is before detach.
	closed <-chan struct{}
	detach func() bool
}

func idInUse() []byte {
	return reply{code: mcp.INVALID_REQUEST, message: "Request ID is already in use"}.to(nil)
}

// respond passes deliver the response to a call, or nil if its client has cancelled it.
func (g *Gateway) respond(ctx context.Context, x exchange, deliver func(response []byte)) {
	var r reply
	switch who := x.client.identityIn(x.message); {
	case x.misfit != "":
		r = reply{code: mcp.INVALID_PARAMS, message: string(x.misfit) + " has the wrong type"}
	case x.Params.Name == "":
		r = reply{code: mcp.INVALID_PARAMS, message: "/params/name is missing"}
	case x.client.loop != nil:
		r = failure(x.client.loop.Error())
	case x.isStateless() && x.Params.RequestState != "":
		r = g.resume(ctx, x)
	case who.answers || x.wantsProgress():
		r = g.attend(ctx, x, g.launch(x, who))
	default:
		r = g.call(ctx, x, who, executor.Person{})
	}
	defer x.client.share.delivered(r.reserved)
	if errors.Is(context.Cause(ctx), errCancelled) {
		deliver(nil)
		return
	}
	if x.isStateless() {
		r = r.stateless()
	} else if r.nonObject {
		r.result = withOnlyAnObject(r.result)
	}
	deliver(r.to(x.ID))
}

func (g *Gateway) call(ctx context.Context, x exchange, who *identity, person executor.Person) reply {
	b, err := g.backend(ctx)
	if err != nil {
		return failure(unavailable(err))
	}
	if err := x.client.share.start(ctx); err != nil {
		return notStarted(err)
	}
	defer x.client.share.finish()

	scope := x.client.scope(b, who)
	scope.Person = person
	switch input := x.Params.Arguments; x.Params.Name {
	case listTool:
		return withInput(input, func(asked listInput) reply { return g.search(ctx, b, scope.Grant, asked) })
	case showTool:
		return withInput(input, func(asked showInput) reply { return g.show(ctx, b, scope.Grant, asked) })
	case testTool:
		return withInput(input, func(asked testInput) reply {
			r := g.invoke(ctx, b, x, asked.Name, asked.Input, scope)
			if r.result == nil { // the tool that the client called does exist
				r.result = failure(r.message).result
			}
			return r
		})
	default:
		return g.invoke(ctx, b, x, x.Params.Name, input, scope)
	}
}

func (g *Gateway) invoke(ctx context.Context, b *backend, x exchange, name string, input jsontext.Value, scope executor.Scope) reply {
	if input.Kind() == 'n' {
		input = nil
	}
	name = g.realName(ctx, b, name)
	reserved, err := x.client.share.reserve(ctx, name)
	if err != nil {
		return notStarted(err)
	}
	if x.detach != nil {
		x.detach()
	}
	began := time.Now()
	outcome, err := b.Executor.Invoke(ctx, executor.Call{Tool: name, Input: input, Scope: scope})
	g.metrics.count(outcome, err, time.Since(began))
	r := replyOf(outcome, err)
	if outcome.Tool != nil {
		g.load.expect(name, int64(len(r.result)))
	}
	r.reserved = reserved
	return r
}

func notStarted(cause error) reply {
	return failure(executor.ErrNotStarted.Error() + ": " + cause.Error())
}

func (g *Gateway) realName(ctx context.Context, b *backend, name string) string {
	if known, ok := g.aliases.Load(name); ok {
		return known.(string)
	}
	inCatalog := b.Catalog.RealName(ctx, name)
	if inCatalog != name {
		g.aliases.Store(name, inCatalog)
	}
	return inCatalog
}
