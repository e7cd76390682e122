package mcpclient

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
)

const (
	// maxResumes bounds how often a broken stream is resumed with no new event in between.
	maxResumes = 3
	// spoiler follows the last byte of a broken stream. At a stream's end mcp-go delivers an unfinished
	// event, which the server then replays. With this in its data, the event is no JSON and is dropped.
	spoiler = "\x00\ndata: \x00\n"
)

// A resumption follows a request's events from one connection to the next. Only one is read at a time.
type resumption struct {
	lastID  string
	brokeAt string
	resumes int // since brokeAt changed
}

// follow makes a break in the response's stream look like its end, the only case in which mcp-go resumes it.
// That takes a session: without one, a restarted server can't say that it has lost the call, which would hang.
func (r *resumption) follow(request *http.Request, response *http.Response) {
	if response.StatusCode != http.StatusOK || !isEventStream(response) || !hasSession(request) {
		return
	}
	stream := &resumableStream{resumption: r, events: io.TeeReader(response.Body, &lineTap{see: r.noteID})}
	response.Body = readCloser{stream, response.Body}
}

func (r *resumption) noteID(line []byte) {
	if id, ok := bytes.CutPrefix(line, []byte("id:")); ok {
		r.lastID = string(bytes.TrimSpace(id))
	}
}

// broke reports whether to resume.
func (r *resumption) broke() bool {
	if r.lastID != r.brokeAt {
		r.brokeAt, r.resumes = r.lastID, 0
	}
	r.resumes++
	return r.lastID != "" && r.resumes <= maxResumes
}

// A resumableStream is one connection's part of the events.
type resumableStream struct {
	resumption *resumption
	events     io.Reader
}

func (s *resumableStream) Read(into []byte) (int, error) {
	n, err := s.events.Read(into)
	if err != nil && !errors.Is(err, io.EOF) && s.resumption.broke() {
		s.events, err = strings.NewReader(spoiler), nil
	}
	return n, err
}
