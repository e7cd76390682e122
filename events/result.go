package events

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// Form says what an ending's payload is. The zero value is the result itself.
type Form string

// FormMCP is an MCP server's whole reply, from which the result is derived.
const FormMCP Form = "mcp"

// Result is what the caller of an ended call got. The payload must be loaded.
func (r *Record) Result() jsontext.Value {
	if r.Ending == nil || r.Ending.Form != FormMCP {
		return r.Payload
	}
	reply, err := ParseReply(r.Payload)
	if err != nil {
		return r.Payload
	}
	return reply.Result()
}

// A Reply is an MCP server's answer to a call.
type Reply struct {
	IsError bool
	Files   []File

	structured jsontext.Value
	texts      []string
}

// A File is a block of a reply that is not plain text.
type File struct {
	// Ref is its place among the reply's files, from 1, so redaction doesn't change it.
	Ref   string `json:"ref"`
	MIME  string `json:"mime"`
	Bytes int    `json:"bytes"`
	URI   string `json:"uri,omitzero"`

	content  string
	isBase64 bool
}

// Content returns the file's bytes.
func (f File) Content() ([]byte, error) {
	if f.isBase64 {
		return base64.RawStdEncoding.DecodeString(strings.TrimRight(f.content, "=\r\n"))
	}
	return []byte(f.content), nil
}

// ParseReply reads the result of a tools/call request.
func ParseReply(value jsontext.Value) (Reply, error) {
	var wire struct {
		Content    []jsontext.Value `json:"content"`
		Structured jsontext.Value   `json:"structuredContent"`
		IsError    bool             `json:"isError"`
	}
	if err := jsonvalue.Unmarshal(value, &wire); err != nil {
		return Reply{}, err
	}
	reply := Reply{IsError: wire.IsError}
	if wire.Structured.Kind() != 'n' {
		reply.structured = wire.Structured
	}
	for _, block := range wire.Content {
		reply.add(block)
	}
	return reply, nil
}

// contents has the members of a block and of the resource inside one.
type contents struct {
	Type     string    `json:"type"`
	Text     *string   `json:"text"`
	Data     *string   `json:"data"`
	Blob     *string   `json:"blob"`
	MIME     string    `json:"mimeType"`
	URI      string    `json:"uri"`
	Resource *contents `json:"resource"`
}

func (r *Reply) add(block jsontext.Value) {
	var c contents
	if jsonvalue.Unmarshal(block, &c) != nil {
		c = contents{}
	}
	var file File
	switch inner := c.Resource; {
	case c.Type == "text" && c.Text != nil:
		r.texts = append(r.texts, *c.Text)
		return
	case (c.Type == "image" || c.Type == "audio") && c.Data != nil:
		file = binaryFile(*c.Data, c)
	case c.Type == "resource" && inner != nil && inner.Blob != nil:
		file = binaryFile(*inner.Blob, *inner)
	case c.Type == "resource" && inner != nil && inner.Text != nil:
		file = File{MIME: cmp.Or(inner.MIME, "text/plain"), URI: inner.URI, Bytes: len(*inner.Text), content: *inner.Text}
	default: // a link, or a kind of block that is yet to be invented
		file = File{MIME: "application/json", URI: c.URI, Bytes: len(block), content: string(block)}
	}
	file.Ref = strconv.Itoa(len(r.Files) + 1)
	r.Files = append(r.Files, file)
}

func binaryFile(encoded string, c contents) File {
	digits := strings.TrimRight(encoded, "=\r\n")
	size := base64.RawStdEncoding.DecodedLen(len(digits) - strings.Count(digits, "\n") - strings.Count(digits, "\r"))
	return File{MIME: cmp.Or(c.MIME, "application/octet-stream"), URI: c.URI, Bytes: size, content: encoded, isBase64: true}
}

// Result is the structured content, else text that is JSON, else {"text": …}, else {}; with the files described in it.
func (r Reply) Result() jsontext.Value {
	value := r.Value()
	if len(r.Files) == 0 {
		return value
	}
	files := jsonvalue.MustMarshal(r.Files)
	var own struct {
		Files jsontext.Value `json:"files"`
	}
	switch {
	case value.Kind() != '{' || jsonvalue.Unmarshal(value, &own) != nil || own.Files != nil:
		return slices.Concat([]byte(`{"result":`), value, []byte(`,"files":`), files, []byte("}"))
	case len(bytes.TrimSpace(value[1:])) == len("}"):
		return slices.Concat([]byte(`{"files":`), files, []byte("}"))
	default:
		return slices.Concat(value[:len(value)-1], []byte(`,"files":`), files, []byte("}"))
	}
}

// Value is the result without the files.
func (r Reply) Value() jsontext.Value {
	switch {
	case r.structured != nil:
		return r.structured
	case r.texts == nil:
		return jsontext.Value("{}")
	}
	text := strings.Join(r.texts, "\n")
	if value, err := jsonvalue.Parse([]byte(text)); err == nil {
		return value
	}
	return jsonvalue.MustMarshal(struct {
		Text string `json:"text"`
	}{text})
}
