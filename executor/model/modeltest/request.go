package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Request is what a server received, in the same terms for either protocol.
type Request struct {
	Header http.Header
	Body   string
	At     time.Time
	Model  string
	System string
	// Tools maps each offered tool to its description.
	Tools map[string]string
	// Messages has the text of each message, tools' results included.
	Messages []string
	// OutputSchema is set if the provider's own mechanism was asked for.
	OutputSchema string
}

// LastMessage is the text of the newest message.
func (r Request) LastMessage() string {
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[len(r.Messages)-1]
}

// wire has the members of both protocols' bodies.
type wire struct {
	Model       string
	Stream      bool
	MaxTokens   int `json:"max_tokens"`
	Temperature *float64
	System      []wireBlock
	Tools       []wireTool
	Messages    []struct {
		Role       string
		Content    json.RawMessage
		ToolCalls  []wireTool `json:"tool_calls"`
		ToolCallID string     `json:"tool_call_id"`
	}
	OutputConfig struct {
		Format struct{ Schema json.RawMessage }
	} `json:"output_config"`
	ResponseFormat struct {
		JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
	} `json:"response_format"`
}

type wireBlock struct {
	Type, Text, ID, Content string
	ToolUseID               string `json:"tool_use_id"`
}

type wireTool struct {
	ID, Name, Description string
	Function              struct{ Name, Description string }
}

// parse reads a request, and holds it to the rules that the providers document.
func parse(protocol Protocol, r *http.Request, body []byte) (Request, error) {
	request := Request{At: time.Now(), Header: r.Header, Body: string(body), Tools: map[string]string{}}
	var w wire
	if err := json.Unmarshal(body, &w); err != nil {
		return request, err
	}
	request.Model, request.OutputSchema = w.Model, string(w.OutputConfig.Format.Schema)+string(w.ResponseFormat.JSONSchema.Schema)
	for _, block := range w.System {
		request.System += block.Text
	}
	validName := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	for _, tool := range w.Tools {
		name := cmp.Or(tool.Name, tool.Function.Name)
		if _, repeated := request.Tools[name]; repeated || !validName.MatchString(name) {
			return request, fmt.Errorf("the tool name %q is invalid or repeated", name)
		}
		request.Tools[name] = tool.Description + tool.Function.Description
	}
	path := map[Protocol]string{Anthropic: "/v1/messages", OpenAI: "/v1/chat/completions"}[protocol]
	switch {
	case r.Method != http.MethodPost || r.URL.Path != path:
		return request, fmt.Errorf("no such endpoint: %s %s", r.Method, r.URL.Path)
	case w.Model == "" || !w.Stream || len(w.Tools) > 128:
		return request, errors.New("a request needs a model, a stream and at most 128 tools")
	case protocol == Anthropic && (w.MaxTokens == 0 || r.Header.Get("anthropic-version") == ""):
		return request, errors.New("max_tokens and anthropic-version are required")
	case protocol == Anthropic && w.Temperature != nil && r.Header.Get("anthropic-version") != "2023-06-01":
		return request, errors.New("this version of the API has no temperature")
	}
	err := request.readMessages(&w)
	return request, err
}

func (r *Request) readMessages(w *wire) error {
	var unanswered []string
	for i, message := range w.Messages {
		blocks := []wireBlock{{ToolUseID: message.ToolCallID}}
		if json.Unmarshal(message.Content, &blocks[0].Text) != nil {
			if err := json.Unmarshal(message.Content, &blocks); err != nil || len(blocks) == 0 {
				return fmt.Errorf("message %d has no content", i)
			}
		}
		var text, calls []string
		for _, block := range blocks {
			if at := slices.Index(unanswered, block.ToolUseID); at >= 0 {
				unanswered = slices.Delete(unanswered, at, at+1)
			} else if block.ToolUseID != "" {
				return fmt.Errorf("message %d answers %s, which was not called", i, block.ToolUseID)
			}
			if text = append(text, block.Text+block.Content); block.Type == "tool_use" {
				calls = append(calls, block.ID)
			}
		}
		if len(unanswered) > 0 && message.Role != "tool" {
			return fmt.Errorf("message %d leaves %v without a result", i, unanswered)
		}
		for _, call := range message.ToolCalls {
			calls = append(calls, call.ID)
		}
		if unanswered = append(unanswered, calls...); message.Role == "system" {
			r.System = strings.Join(text, "")
		} else {
			r.Messages = append(r.Messages, strings.Join(text, "\n"))
		}
	}
	if len(unanswered) > 0 || len(r.Messages) == 0 {
		return fmt.Errorf("there are no messages, or %v have no result", unanswered)
	}
	return nil
}
