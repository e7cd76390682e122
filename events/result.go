package events

import "github.com/go-json-experiment/json/jsontext"

// Form says what an ending's payload is. The zero value is the result itself.
type Form string

// FormMCP is an MCP server's whole reply, from which the result is derived.
const FormMCP Form = "mcp"

// Result is what the caller of an ended call got. The payload must be loaded.
func (r *Record) Result() jsontext.Value {
	return r.Payload
}
