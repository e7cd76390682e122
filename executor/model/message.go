// Package model asks language models. Each request is a recorded call under its parent.
package model

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// A Speaker is who a message is from.
type Speaker string

// The speakers. Tools' results count as the user's.
const (
	User      Speaker = "user"
	Assistant Speaker = "assistant"
)

// A Message is one side's turn in a conversation, in a form that no provider owns.
type Message struct {
	Role    Speaker `json:"role"`
	Content []Block `json:"content"`
}

// A Block has one of its fields set.
type Block struct {
	Text      string      `json:"text,omitzero"`
	Call      *ToolCall   `json:"tool_call,omitzero"`
	Result    *ToolResult `json:"tool_result,omitzero"`
	Reasoning *Reasoning  `json:"reasoning,omitzero"`
}

// A ToolCall is a model's wish to have a tool run.
type ToolCall struct {
	ID   string `json:"id"`
	Tool string `json:"tool"` // as the model wrote it
	// Input is a JSON object, or nil if the model wrote Malformed instead.
	Input     jsontext.Value `json:"input,omitzero"`
	Malformed string         `json:"malformed,omitzero"`
}

// A ToolResult answers the ToolCall with the same ID.
type ToolResult struct {
	ID      string         `json:"id"`
	Value   jsontext.Value `json:"value"`
	IsError bool           `json:"is_error,omitzero"`
	// Note tells the model what is wrong with Value, such as that it is not whole.
	Note string `json:"note,omitzero"`
}

// Reasoning is state that a model wants back as it gave it. No other model gets it.
type Reasoning struct {
	By    string         `json:"by"`           // provider/model
	For   string         `json:"for,omitzero"` // the id of the call that it came with, if any
	Value jsontext.Value `json:"value"`
}

// A Tool is offered to a model under a name that providers accept.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	InputSchema jsontext.Value `json:"input_schema"`
}

// Says is a message from the user.
func Says(text string) Message {
	return Message{Role: User, Content: []Block{{Text: text}}}
}

// Text is all of the message's text.
func (m Message) Text() string {
	var text strings.Builder
	for _, block := range m.Content {
		text.WriteString(block.Text)
	}
	return text.String()
}

// Calls are the tool calls in the message.
func (m Message) Calls() (calls []*ToolCall) {
	for _, block := range m.Content {
		if block.Call != nil {
			calls = append(calls, block.Call)
		}
	}
	return calls
}

// Size is what the message takes of a budget.
func (m Message) Size() (size int) {
	for _, block := range m.Content {
		switch size += len(block.Text); {
		case block.Call != nil:
			size += len(block.Call.Tool) + len(block.Call.Input)
		case block.Result != nil:
			size += len(block.Result.text())
		case block.Reasoning != nil:
			size += len(block.Reasoning.Value)
		}
	}
	return size
}

func newToolCall(id, tool, arguments string) *ToolCall {
	call := &ToolCall{ID: id, Tool: tool}
	if strings.TrimSpace(arguments) == "" {
		arguments = "{}"
	}
	if input, err := jsonvalue.Parse([]byte(arguments)); err == nil && input.Kind() == '{' {
		call.Input = input
	} else {
		call.Malformed = arguments
	}
	return call
}

// arguments stands {} for malformed ones, which providers refuse to take back.
func (c *ToolCall) arguments() jsontext.Value {
	if c.Input == nil {
		return jsontext.Value("{}")
	}
	return c.Input
}

func (r *ToolResult) text() string {
	if r.Note == "" {
		return string(r.Value)
	}
	return string(r.Value) + "\n\n" + r.Note
}
