package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"graph/catalog"
	"graph/projections/usage"
	"graph/shapes/jsonvalue"
)

type openAIRequest struct {
	Model          string          `json:"model"`
	Stream         bool            `json:"stream"`
	StreamOptions  jsontext.Value  `json:"stream_options"`
	Temperature    *float64        `json:"temperature,omitzero"`
	Tools          []openAITool    `json:"tools,omitempty"`
	Messages       []openAIMessage `json:"messages"`
	ResponseFormat *openAIFormat   `json:"response_format,omitzero"`
}

// An openAITool is a tool that is offered, or a call of one.
type openAITool struct {
	ID       string `json:"id,omitzero"`
	Type     string `json:"type"`
	Function struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitzero"`
		Parameters  jsontext.Value `json:"parameters,omitzero"`
		Arguments   string         `json:"arguments,omitzero"`
	} `json:"function"`
	ExtraContent jsontext.Value `json:"extra_content,omitzero"`
}

type openAIMessage struct {
	Role             string         `json:"role"`
	Content          string         `json:"content"`
	ToolCalls        []openAITool   `json:"tool_calls,omitempty"`
	ToolCallID       string         `json:"tool_call_id,omitzero"`
	ReasoningContent jsontext.Value `json:"reasoning_content,omitzero"`
}

type openAIFormat struct {
	Type       string `json:"type"`
	JSONSchema struct {
		Name   string         `json:"name"`
		Schema jsontext.Value `json:"schema"`
		Strict bool           `json:"strict"`
	} `json:"json_schema"`
}

func (x *exchange) openAIRequest() openAIRequest {
	request := openAIRequest{
		Model: x.Model, Stream: true, StreamOptions: jsontext.Value(`{"include_usage":true}`), Temperature: x.Temperature,
		ResponseFormat: openAIFormatOf(x.prompt.OutputSchema),
	}
	for _, tool := range x.prompt.Tools {
		offered := openAITool{Type: "function"}
		offered.Function.Name, offered.Function.Description, offered.Function.Parameters = tool.Name, tool.Description, parameters(tool.InputSchema)
		request.Tools = append(request.Tools, offered)
	}
	if x.prompt.System != "" {
		request.Messages = []openAIMessage{{Role: "system", Content: x.prompt.System}}
	}
	for _, message := range x.prompt.Messages {
		request.Messages = append(request.Messages, x.openAIMessages(message)...)
	}
	return request
}

// openAIFormatOf is nil for a schema of anything but an object, which the protocol has no way to ask for.
func openAIFormatOf(schema jsontext.Value) *openAIFormat {
	if string(membersOf(schema).get("type")) != `"object"` {
		return nil
	}
	format := &openAIFormat{Type: "json_schema"}
	format.JSONSchema.Name, format.JSONSchema.Schema = "output", schema
	if strict, ok := enforceable(schema); ok && strict.optional == 0 {
		format.JSONSchema.Schema, format.JSONSchema.Strict = strict.text, true
	}
	return format
}

func (x *exchange) openAIMessages(message Message) (messages []openAIMessage) {
	reasoning := map[string]jsontext.Value{}
	for _, block := range message.Content {
		if r := block.Reasoning; r != nil && r.By == x.String() {
			reasoning[r.For] = r.Value
		}
		if r := block.Result; r != nil {
			messages = append(messages, openAIMessage{Role: "tool", ToolCallID: r.ID, Content: r.text()})
		}
	}
	own := openAIMessage{Role: string(message.Role), Content: message.Text(), ReasoningContent: reasoning[""]}
	for _, call := range message.Calls() {
		made := openAITool{ID: call.ID, Type: "function", ExtraContent: reasoning[call.ID]}
		made.Function.Name, made.Function.Arguments = catalog.PortableName(call.Tool), string(call.arguments())
		own.ToolCalls = append(own.ToolCalls, made)
	}
	if own.Content == "" && len(messages) > 0 {
		return messages
	}
	return append(messages, own)
}

func sendOpenAI(ctx context.Context, x *exchange) error {
	// NewClient would add keys, headers and addresses from the environment.
	client := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(x.endpoint.BaseURL), option.WithHTTPClient(httpClient()), option.WithMaxRetries(0),
	}}
	if x.endpoint.APIKey != "" {
		client.Options = append(client.Options, option.WithAPIKey(x.endpoint.APIKey))
	}
	err := client.Post(ctx, "chat/completions", []byte(jsonvalue.MustMarshal(x.openAIRequest())), &x.response)
	x.listen()
	stream := ssestream.NewStream[openai.ChatCompletionChunk](ssestream.NewDecoder(x.response), err)
	defer stream.Close()
	var reply openAIReply
	for stream.Next() {
		if err := reply.add(x, stream.Current()); err != nil {
			return err
		}
	}
	var body []byte
	if broken, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		body = broken.Event.Data
	} else if reply.stop != "" { // at worst the counts of tokens are lost
		return reply.finish(x)
	} else if x.response != nil && x.response.StatusCode >= http.StatusBadRequest {
		body, _ = io.ReadAll(x.response.Body) // the SDK has it in memory, and reads only OpenAI's own form of it
	}
	return x.unfinished(stream.Err(), string(body))
}

// An openAIReply gathers a stream, with what compatible servers add to it.
type openAIReply struct {
	text, refusal, reasoning strings.Builder
	calls                    []*openAICall
	stop                     string
}

type openAICall struct {
	index     int64
	id, name  string
	arguments strings.Builder
	extra     jsontext.Value
}

func (r *openAIReply) add(x *exchange, chunk openai.ChatCompletionChunk) error {
	if u := chunk.Usage; u.PromptTokens > 0 {
		read, written := u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens
		x.tokens = usage.Tokens{Input: max(u.PromptTokens-read-written, 0), Output: u.CompletionTokens, CacheWrite: written, CacheRead: read}
	}
	if len(chunk.Choices) == 0 {
		return x.heard()
	}
	delta := &chunk.Choices[0].Delta
	r.stop = cmp.Or(chunk.Choices[0].FinishReason, r.stop)
	var thought string
	_ = jsonvalue.Unmarshal(jsontext.Value(delta.JSON.ExtraFields["reasoning_content"].Raw()), &thought) // most chunks have none
	r.reasoning.WriteString(thought)
	r.refusal.WriteString(delta.Refusal)
	r.text.WriteString(delta.Content)
	x.show(delta.Content)
	heard := []string{thought, delta.Refusal, delta.Content}
	for _, piece := range delta.ToolCalls {
		call := r.call(piece.Index, piece.ID)
		call.name = cmp.Or(call.name, piece.Function.Name)
		call.arguments.WriteString(piece.Function.Arguments)
		if extra := jsontext.Value(piece.JSON.ExtraFields["extra_content"].Raw()); extra.Kind() == '{' {
			call.extra = extra
		}
		heard = append(heard, piece.ID, piece.Function.Arguments)
	}
	return x.heard(heard...)
}

// call finds the call that a piece belongs to. Some servers give every call the index 0, and some give none an id.
func (r *openAIReply) call(index int64, id string) *openAICall {
	for _, call := range slices.Backward(r.calls) {
		if call.index == index && (id == "" || id == call.id) {
			return call
		}
	}
	r.calls = append(r.calls, &openAICall{index: index, id: cmp.Or(id, "call_"+rand.Text())})
	return r.calls[len(r.calls)-1]
}

func (r *openAIReply) finish(x *exchange) error {
	if r.reasoning.Len() > 0 {
		x.reasoned("", jsonvalue.MustMarshal(r.reasoning.String()))
	}
	if r.text.Len() > 0 {
		x.blocks = append(x.blocks, Block{Text: r.text.String()})
	}
	for _, call := range r.calls {
		x.blocks = append(x.blocks, Block{Call: newToolCall(call.id, call.name, call.arguments.String())})
		if call.extra != nil {
			x.reasoned(call.id, call.extra)
		}
	}
	if r.refusal.Len() > 0 {
		return fmt.Errorf("%w: %s", errRefused, FitText(r.refusal.String(), maxErrorBytes))
	}
	return ending(r.stop)
}
