package modeltest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
)

// Signature seals a reply's thinking.
const Signature = "c2VhbGVk"

type object = map[string]any

// A stream writes a reply as one provider's events.
type stream interface {
	content(reply Reply, number int)
	end(reply Reply)
}

func failure(message string) object {
	return object{"type": "error", "error": object{"type": "api_error", "message": message}}
}

func send(w http.ResponseWriter, event string, data object) {
	if event != "" {
		fmt.Fprintf(w, "event: %s\n", event)
	}
	text, _ := json.Marshal(data) // only maps and strings
	fmt.Fprintf(w, "data: %s\n\n", text)
	w.(http.Flusher).Flush()
}

// pieces parts text in two, as no client may count on getting it whole.
func pieces(text string) (parts []string) {
	characters := []rune(text)
	for part := range slices.Chunk(characters, len(characters)/2+1) {
		parts = append(parts, string(part))
	}
	return parts
}

type anthropicStream struct{ w http.ResponseWriter }

func (s anthropicStream) event(name string, data object) {
	event := object{"type": name}
	maps.Copy(event, data)
	send(s.w, name, event)
}

func (s anthropicStream) content(reply Reply, number int) {
	s.event("message_start", object{"message": object{
		"id": "msg_1", "type": "message", "role": "assistant", "content": []any{},
		"usage": object{"input_tokens": InputTokens, "cache_read_input_tokens": CachedTokens, "cache_creation_input_tokens": reply.CacheWrites, "output_tokens": 1},
	}})
	s.event("ping", nil)
	index := 0
	block := func(start object, kind, field, text string, last ...object) {
		s.event("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range pieces(text) {
			s.event("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		for _, delta := range last {
			s.event("content_block_delta", object{"index": index, "delta": delta})
		}
		s.event("content_block_stop", object{"index": index})
		index++
	}
	if reply.Thinking != "" {
		block(object{"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.Thinking, object{"type": "signature_delta", "signature": Signature})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, "text_delta", "text", reply.Text)
	}
	for i, call := range reply.Calls {
		start := object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", number, i), "name": call.Tool, "input": object{}}
		block(start, "input_json_delta", "partial_json", call.Arguments)
	}
}

func (s anthropicStream) end(reply Reply) {
	reason := stopReason(reply, "end_turn", "tool_use", "max_tokens", "refusal")
	s.event("message_delta", object{"delta": object{"stop_reason": reason}, "usage": object{"output_tokens": OutputTokens}})
	s.event("message_stop", nil)
}

func stopReason(reply Reply, done, calls, limit, refusal string) string {
	switch {
	case reply.StopReason != "":
		return reply.StopReason
	case reply.Ending == TokenLimit:
		return limit
	case reply.Ending == Refusal:
		return refusal
	case len(reply.Calls) > 0:
		return calls
	default:
		return done
	}
}

type openAIStream struct{ w http.ResponseWriter }

func (s openAIStream) chunk(delta object, finish any) {
	send(s.w, "", object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": []object{{"index": 0, "delta": delta, "finish_reason": finish}}})
}

func (s openAIStream) content(reply Reply, number int) {
	s.chunk(object{"role": "assistant", "content": ""}, nil)
	for _, piece := range pieces(reply.Thinking) {
		s.chunk(object{"reasoning_content": piece}, nil)
	}
	for _, piece := range pieces(reply.Text) {
		s.chunk(object{"content": piece}, nil)
	}
	for i, call := range reply.Calls {
		start := object{"index": i, "id": fmt.Sprintf("call_%d_%d", number, i), "type": "function", "function": object{"name": call.Tool, "arguments": ""}}
		s.chunk(object{"tool_calls": []object{start}}, nil)
		for _, piece := range pieces(call.Arguments) {
			s.chunk(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}}, nil)
		}
	}
}

func (s openAIStream) end(reply Reply) {
	s.chunk(object{}, stopReason(reply, "stop", "tool_calls", "length", "content_filter"))
	send(s.w, "", object{"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": []any{}, "usage": object{
		"prompt_tokens": InputTokens + CachedTokens + reply.CacheWrites, "completion_tokens": OutputTokens,
		"prompt_tokens_details": object{"cached_tokens": CachedTokens, "cache_write_tokens": reply.CacheWrites},
	}})
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}
