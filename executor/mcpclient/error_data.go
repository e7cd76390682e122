package mcpclient

import (
	"bytes"
	"io"
	"mime"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// mcp-go passes the data of a JSON-RPC error through float64. So it is picked
// out of the bytes before mcp-go reads them, from messages up to this size.
const maxErrorBytes = 1 << 20

// noteError keeps the data of a message that is the error of a running call.
func (s *session) noteError(text []byte) {
	if !bytes.Contains(text, []byte(`"error"`)) {
		return
	}
	var m struct {
		ID    int64 `json:"id"`
		Error struct {
			Data jsontext.Value `json:"data"`
		} `json:"error"`
	}
	if jsonvalue.Unmarshal(bytes.TrimPrefix(text, []byte("data:")), &m) != nil || m.Error.Data == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if call := s.calls[m.ID]; call != nil {
		call.errorData, _ = jsonvalue.Parse(m.Error.Data) // nil past a limit
	}
}

// A lineTap shows the start of each line that is written to it.
type lineTap struct {
	see  func(line []byte)
	line []byte
}

func (t *lineTap) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		if len(t.line) < maxErrorBytes {
			t.line = append(t.line, part...)
		}
		if part[len(part)-1] == '\n' {
			t.see(t.line)
			t.line = t.line[:0]
		}
	}
	return len(data), nil
}

// tapBody shows see each line of an event stream, or the start of any other body.
func tapBody(response *http.Response, see func([]byte)) {
	var tapped io.Reader
	if isEventStream(response) {
		tapped = io.TeeReader(response.Body, &lineTap{see: see})
	} else {
		start, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the next read fails too
		see(start)
		tapped = io.MultiReader(bytes.NewReader(start), response.Body)
	}
	response.Body = readCloser{tapped, response.Body}
}

type readCloser struct {
	io.Reader
	io.Closer
}

func isEventStream(response *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return kind == "text/event-stream"
}
