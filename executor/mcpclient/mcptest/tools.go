package mcptest

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// Draft07Schema is the input schema of the tool draft07.
const Draft07Schema = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object",` +
	`"properties":{"id":{"$ref":"#/definitions/id"}},"definitions":{"id":{"type":"integer","maximum":9223372036854775807}}}`

const pollInterval = 20 * time.Millisecond

func (s *Server) tools() (tools []jsontext.Value) {
	for i := range s.Tools {
		tools = append(tools, jsonf(`{"name":"tool_%04d","description":"Looks up record %[1]d, and returns it with the fields that were asked for.",`+
			`"inputSchema":{"type":"object","properties":{"id":{"type":"string","description":"The id of the record."},`+
			`"fields":{"type":"array","items":{"type":"string"},"description":"The fields to return."}},"required":["id"]}}`, i))
	}
	if s.Tools > 0 {
		return tools
	}
	const open, readOnly = `"inputSchema":{"type":"object"}`, `"annotations":{"readOnlyHint":true}`
	for _, members := range []string{
		`"name":"echo","title":"Echo","description":"Returns its input.",` + readOnly +
			`,"inputSchema":{"type":"object","properties":{"id":{"type":"string"},"limit":{"type":"integer","default":10}}}`,
		`"name":"reply","description":"Answers with the result or the error that it is given.",` + open,
		`"name":"typed","description":"As reply.","outputSchema":{"type":"object","required":["n"]},` + open,
		`"name":"draft07","description":"Returns its input.","inputSchema":` + Draft07Schema,
		`"name":"remote_ref","description":"Returns its input.","inputSchema":{"$ref":"https://example.com/input.json"}`,
		`"name":"big","description":"Returns so many bytes of text.",` + open,
		`"name":"self","description":"Returns the server's pid and environment.",` + open,
		`"name":"wait","description":"Returns once the file until exists, or after ms.",` + open,
		`"name":"drop","description":"Drops the connection.",` + open,
		`"name":"drop_reading","description":"Drops the connection.",` + readOnly + "," + open,
		`"name":"change","description":"Adds the tool added.",` + open,
		`"name":"ask","description":"Sends the client a request of the given method, and returns its answer.",` + open,
	} {
		tools = append(tools, jsonf("{%s}", members))
	}
	if s.changed.Load() {
		tools = append(tools, jsonf(`{"name":"added","description":"Returns its input.",%s}`, open))
	}
	return tools
}

type arguments struct {
	Result   jsontext.Value `json:"result"`
	Error    jsontext.Value `json:"error"`
	Bytes    int            `json:"bytes"`
	Until    string         `json:"until"`
	MS       int            `json:"ms"`
	Progress bool           `json:"progress"`
	Method   string         `json:"method"`
	Params   jsontext.Value `json:"params"`
}

func structured(value jsontext.Value) message {
	return message{Result: jsonf(`{"content":[],"structuredContent":%s}`, value)}
}

func (s *Server) call(ctx context.Context, p params, client peer) message {
	var args arguments
	_ = jsonvalue.Unmarshal(p.Arguments, &args) // echo takes anything
	switch p.Name {
	case "reply", "typed":
		return message{Result: args.Result, Error: args.Error}
	case "big":
		return message{Result: jsonf(`{"content":[{"type":"text","text":"%s"}]}`, strings.Repeat("x", args.Bytes))}
	case "self":
		return structured(jsonf(`{"pid":%d,"environ":%s}`, os.Getpid(), jsonvalue.MustMarshal(os.Environ())))
	case "wait":
		wait(ctx, args, p.Meta.ProgressToken, client)
	case "drop", "drop_reading":
		client.drop()
	case "change":
		if s.changed.Store(true); !s.Quiet {
			client.send(message{Method: "notifications/tools/list_changed"})
		}
	case "ask":
		return s.ask(args, p, client)
	}
	return structured(p.Arguments)
}

func wait(ctx context.Context, args arguments, token jsontext.Value, client peer) {
	for start, step := time.Now(), 1; ctx.Err() == nil; step++ {
		if _, err := os.Stat(args.Until); err == nil || args.MS > 0 && time.Since(start).Milliseconds() > int64(args.MS) {
			return
		}
		if args.Progress {
			client.send(message{Method: "notifications/progress", Params: jsonf(`{"progressToken":%s,"progress":%d,"message":"waiting"}`, token, step)})
		}
		time.Sleep(pollInterval)
	}
}

func (s *Server) ask(args arguments, p params, client peer) message {
	if args.Params == nil {
		args.Params = jsonf(`{"message":"Sure?"}`)
	}
	switch {
	case s.Protocol != Stateless:
		client.send(message{ID: jsonf(`"ask"`), Method: args.Method, Params: args.Params})
		return structured(jsonvalue.MustMarshal(<-s.answers))
	case p.Responses == nil:
		return message{Result: jsonf(`{"resultType":"input_required","inputRequests":{"sure":{"method":%q,"params":%s}}}`, args.Method, args.Params)}
	default:
		return structured(p.Responses)
	}
}
