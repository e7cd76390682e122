package git

import (
	"fmt"
	"io"
	"unicode/utf8"

	"graph/executor/builtin/pack"
	"graph/shapes/jsonvalue"
)

// An excerpt keeps the start of a stream of any size, and counts the rest.
type excerpt struct {
	limit int
	start []byte
	total int64
}

// sniffBytes is how far git looks for the NUL that makes a file binary.
const sniffBytes = 8000

func (e *excerpt) consume(stream io.Reader) bool {
	e.limit = min(e.limit, jsonvalue.MaxBytes)
	// A pipe only ever ends, so neither read can fail.
	e.start, _ = io.ReadAll(io.LimitReader(stream, int64(max(e.limit+1, sniffBytes))))
	rest, _ := io.Copy(io.Discard, stream)
	e.total = int64(len(e.start)) + rest
	return false
}

// text cuts between characters, and says so. what names the stream.
func (e *excerpt) text(what string) pack.Text {
	if e.total <= int64(e.limit) {
		return pack.Text{Text: string(e.start)}
	}
	end := e.limit
	for end > max(0, e.limit-utf8.UTFMax+1) && !utf8.RuneStart(e.start[end]) {
		end--
	}
	return pack.Text{Text: fmt.Sprintf("%s\n\n[%s truncated: showing %d of %d bytes]", e.start[:end], what, end, e.total)}
}
