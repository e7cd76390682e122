package gateway

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"graph/catalog"
	"graph/cmd/internal/build"
	"graph/events"
	"graph/executor"
	"graph/shapes/jsonvalue"
)

// maxRepeatedBytes is the largest result that is sent twice, as text and as structured content, without a schema that calls for it.
const maxRepeatedBytes = 8 << 20

type toolResult struct {
	Content    []textBlock    `json:"content"`
	Structured jsontext.Value `json:"structuredContent,omitzero"`
	IsError    bool           `json:"isError,omitzero"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func (r toolResult) saying(texts ...string) reply {
	for _, text := range texts {
		r.Content = append(r.Content, textBlock{Type: mcp.ContentTypeText, Text: text})
	}
	return reply{result: jsonvalue.MustMarshal(r)}
}

// failure is a tool's error, which a model gets to read, as it may not an error of the protocol.
func failure(texts ...string) reply {
	return toolResult{IsError: true}.saying(texts...)
}

func success(value jsontext.Value, hasSchema bool) reply {
	var result toolResult
	if value.Kind() == '{' && (hasSchema || len(value) <= maxRepeatedBytes) {
		result.Structured = value
	}
	return result.saying(string(value))
}

// replyOf takes what [executor.Invoker.Invoke] returned.
func replyOf(outcome executor.Outcome, err error) reply {
	switch {
	case errors.Is(err, executor.ErrNotStarted):
		return failure(err.Error())
	case err != nil:
		return failure(err.Error(), string(outcome.Value))
	case errors.Is(outcome.Reason, catalog.ErrUnknownTool):
		return reply{code: mcp.INVALID_PARAMS, message: outcome.Reason.Error()}
	case outcome.Reply != nil:
		wrapped := bytes.HasPrefix(outcome.Value, []byte(`{"result":`)) // as it is beside files
		return reply{result: passedOn(outcome), nonObject: wrapped || outcome.Value.Kind() != '{'}
	case outcome.Status != events.StatusOK:
		return failure(string(outcome.Value))
	default:
		return success(outcome.Value, outcome.Tool.OutputSchema != nil)
	}
}

// passedOn is a server's own reply. Clients insist on structured content from a tool with
// an output schema, and a server whose schema comes from the config doesn't know to send any.
func passedOn(outcome executor.Outcome) jsontext.Value {
	if outcome.Tool.OutputSchema == nil || outcome.Status != events.StatusOK || slices.Contains(memberNames(outcome.Reply), "structuredContent") {
		return outcome.Reply
	}
	parsed, _ := events.ParseReply(outcome.Reply) // the runner has read it
	if value := parsed.Value(); value.Kind() == '{' {
		return withMember(outcome.Reply, "structuredContent", value)
	}
	return outcome.Reply
}

// withOnlyAnObject moves any other structured content into the text, unless it is there already.
// Clients of the revisions with a handshake would refuse the whole result.
func withOnlyAnObject(result jsontext.Value) jsontext.Value {
	var members map[string]jsontext.Value
	_ = jsonvalue.Unmarshal(result, &members) // the runner has read it
	structured := members["structuredContent"]
	if structured == nil || structured.Kind() == '{' {
		return result
	}
	delete(members, "structuredContent")
	var blocks []jsontext.Value
	_ = jsonvalue.Unmarshal(members["content"], &blocks) // there may be none
	if said, _ := events.ParseReply(jsonvalue.MustMarshal(members)); !bytes.Equal(said.Value(), structured) {
		asText := jsonvalue.MustMarshal(textBlock{Type: mcp.ContentTypeText, Text: string(structured)})
		members["content"] = jsonvalue.MustMarshal(append(blocks, asText))
	}
	return jsonvalue.MustMarshal(members)
}

// stateless adds what that revision asks of every result.
func (r reply) stateless() reply {
	if r.result == nil {
		return r
	}
	names := memberNames(r.result)
	if !slices.Contains(names, "resultType") {
		r.result = withMember(r.result, "resultType", jsonvalue.MustMarshal(mcp.ResultTypeComplete))
	}
	if !slices.Contains(names, "_meta") {
		server := map[string]map[string]string{mcp.MetaKeyServerInfo: {"name": "graph", "version": build.Version()}}
		r.result = withMember(r.result, "_meta", jsonvalue.MustMarshal(server))
	}
	return r
}

// memberNames takes a valid object.
func memberNames(object jsontext.Value) (names []string) {
	dec := jsonvalue.NewDecoder(object)
	_, _ = dec.ReadToken()
	for dec.PeekKind() == '"' {
		name, _ := dec.ReadToken()
		names = append(names, name.String())
		_ = dec.SkipValue()
	}
	return names
}
