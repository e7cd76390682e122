package model

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/go-json-experiment/json/jsontext"

	"graph/catalog"
	"graph/shapes/jsonvalue"
)

const (
	// Anthropic has no default for the length of a reply.
	anthropicMaxTokens = 16384
	// The SDK's own version of the API refuses a temperature; this is the last one that takes it.
	versionWithTemperature = "2023-06-01"
)

// The bodies are written here because the SDK's types would put users' JSON through float64.
type anthropicRequest struct {
	Model        string             `json:"model"`
	MaxTokens    int                `json:"max_tokens"`
	Stream       bool               `json:"stream"`
	Temperature  *float64           `json:"temperature,omitzero"`
	Tools        []Tool             `json:"tools,omitempty"`
	System       []anthropicBlock   `json:"system,omitempty"`
	Messages     []anthropicMessage `json:"messages"`
	OutputConfig *anthropicOutput   `json:"output_config,omitzero"`
}

type anthropicOutput struct {
	Format struct {
		Type   string         `json:"type"`
		Schema jsontext.Value `json:"schema"`
	} `json:"format"`
}

type anthropicMessage struct {
	Role    Speaker `json:"role"`
	Content []any   `json:"content"` // *anthropicBlock, or reasoning as it came
}

type anthropicBlock struct {
	Type         string         `json:"type"`
	Text         string         `json:"text,omitzero"`
	ID           string         `json:"id,omitzero"`
	Name         string         `json:"name,omitzero"`
	Input        jsontext.Value `json:"input,omitzero"`
	ToolUseID    string         `json:"tool_use_id,omitzero"`
	Content      string         `json:"content,omitzero"`
	IsError      bool           `json:"is_error,omitzero"`
	CacheControl jsontext.Value `json:"cache_control,omitzero"`
}

func (x *exchange) anthropicRequest() anthropicRequest {
	cached := jsontext.Value(`{"type":"ephemeral"}`)
	request := anthropicRequest{Model: x.Model, MaxTokens: anthropicMaxTokens, Stream: true, Temperature: x.Temperature}
	for _, tool := range x.prompt.Tools {
		tool.InputSchema = parameters(tool.InputSchema)
		request.Tools = append(request.Tools, tool)
	}
	if x.prompt.System != "" {
		request.System = []anthropicBlock{{Type: "text", Text: x.prompt.System, CacheControl: cached}}
	}
	if schema, ok := enforceable(x.prompt.OutputSchema); ok {
		request.OutputConfig = new(anthropicOutput)
		request.OutputConfig.Format.Type, request.OutputConfig.Format.Schema = "json_schema", schema.text
	}
	var last *anthropicBlock
	for i, message := range x.prompt.Messages {
		out := anthropicMessage{Role: message.Role}
		for _, block := range message.Content {
			// Thinking is signed over the system prompt, the tools and the messages before it, and is refused once any of them has changed.
			if block.Reasoning != nil && block.Reasoning.By == x.String() && i >= x.prompt.Unchanged {
				out.Content = append(out.Content, block.Reasoning.Value)
			} else if converted := anthropicBlockOf(block); converted != nil {
				out.Content, last = append(out.Content, converted), converted
			}
		}
		request.Messages = append(request.Messages, out)
	}
	if last != nil && (len(request.Tools) > 0 || len(request.Messages) > 1) { // a lone question is never sent again, and caching it costs extra
		last.CacheControl = cached
	}
	return request
}

func anthropicBlockOf(block Block) *anthropicBlock {
	switch call, result := block.Call, block.Result; {
	case call != nil:
		return &anthropicBlock{Type: "tool_use", ID: catalog.PortableName(call.ID), Name: catalog.PortableName(call.Tool), Input: call.arguments()}
	case result != nil:
		return &anthropicBlock{Type: "tool_result", ToolUseID: catalog.PortableName(result.ID), Content: result.text(), IsError: result.IsError}
	case strings.TrimSpace(block.Text) != "": // a blank block is refused
		return &anthropicBlock{Type: "text", Text: block.Text}
	default:
		return nil
	}
}

func sendAnthropic(ctx context.Context, x *exchange) error {
	// NewClient would add keys, headers and addresses from the environment and from profile files.
	client := anthropic.Client{Options: []option.RequestOption{
		option.WithBaseURL(x.endpoint.BaseURL), option.WithHTTPClient(httpClient()), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}}
	if x.endpoint.APIKey != "" {
		client.Options = append(client.Options, option.WithAPIKey(x.endpoint.APIKey))
	}
	if x.Temperature != nil {
		client.Options = append(client.Options, option.WithHeader("anthropic-version", versionWithTemperature))
	}
	err := client.Post(ctx, "v1/messages", []byte(jsonvalue.MustMarshal(x.anthropicRequest())), &x.response)
	x.listen()
	stream := ssestream.NewStream[anthropic.MessageStreamEventUnion](ssestream.NewDecoder(x.response), err)
	defer stream.Close()
	var reply anthropicReply
	for stream.Next() {
		event := stream.Current()
		if event.Type == "message_stop" {
			return reply.finish(x)
		}
		if err := reply.add(x, &event); err != nil {
			return err
		}
	}
	var body string
	if refusal, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		body = refusal.RawJSON()
	}
	return x.unfinished(stream.Err(), body)
}

// An anthropicReply gathers a stream. The SDK's accumulator takes quadratic time, and rewrites malformed arguments.
type anthropicReply struct {
	parts []*anthropicPart
	stop  anthropic.StopReason
}

type anthropicPart struct {
	start           anthropic.ContentBlockStartEventContentBlockUnion
	text, signature strings.Builder
}

func (r *anthropicReply) add(x *exchange, event *anthropic.MessageStreamEventUnion) error {
	delta := &event.Delta
	switch event.Type {
	case "message_start":
		u := event.Message.Usage
		x.tokens.Input, x.tokens.Output, x.tokens.CacheWrite, x.tokens.CacheRead = u.InputTokens, u.OutputTokens, u.CacheCreationInputTokens, u.CacheReadInputTokens
	case "message_delta":
		u, t := event.Usage, &x.tokens // running totals, of which some may be left out
		t.Input, t.Output = max(t.Input, u.InputTokens), max(t.Output, u.OutputTokens)
		t.CacheWrite, t.CacheRead = max(t.CacheWrite, u.CacheCreationInputTokens), max(t.CacheRead, u.CacheReadInputTokens)
		r.stop = cmp.Or(delta.StopReason, r.stop)
	case "content_block_start":
		r.parts = append(r.parts, &anthropicPart{start: event.ContentBlock})
		x.show(event.ContentBlock.Text)
	case "content_block_delta":
		if event.Index < 0 || event.Index >= int64(len(r.parts)) {
			return outage{error: errors.New("its reply added to a block that it had not started")}
		}
		r.parts[event.Index].text.WriteString(delta.Text + delta.PartialJSON + delta.Thinking)
		r.parts[event.Index].signature.WriteString(delta.Signature)
		x.show(delta.Text)
	}
	return x.heard(event.ContentBlock.RawJSON(), delta.Text, delta.PartialJSON, delta.Thinking, delta.Signature)
}

func (r *anthropicReply) finish(x *exchange) error {
	for _, part := range r.parts {
		start, text := &part.start, part.text.String()
		switch start.Type {
		case "text":
			x.blocks = append(x.blocks, Block{Text: start.Text + text})
		case "tool_use":
			if text == "" {
				text = start.JSON.Input.Raw()
			}
			x.blocks = append(x.blocks, Block{Call: newToolCall(start.ID, start.Name, text)})
		case "thinking":
			x.reasoned("", jsonvalue.MustMarshal(struct {
				Type      string `json:"type"`
				Thinking  string `json:"thinking"`
				Signature string `json:"signature"`
			}{start.Type, start.Thinking + text, start.Signature + part.signature.String()}))
		case "redacted_thinking":
			x.reasoned("", jsontext.Value(start.RawJSON()))
		}
	}
	return ending(string(r.stop))
}

func (x *exchange) reasoned(call string, value jsontext.Value) {
	x.blocks = append(x.blocks, Block{Reasoning: &Reasoning{By: x.String(), For: call, Value: value}})
}
