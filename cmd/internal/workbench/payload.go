package workbench

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events"
)

// cachedPayloads lets a large value be unfolded piece by piece without reading it from the log each time.
const cachedPayloads = 4

// A payload is the input or the result of a call, as the log has it.
type payload struct {
	URL      string
	Value    jsontext.Value
	Files    []shownFile
	part     string
	redacted []string
}

type shownFile struct {
	events.File
	URL     string
	IsImage bool
}

type payloadCache struct {
	mu     sync.Mutex
	recent []*payload // the latest last
}

func (c *payloadCache) get(url string) *payload {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(p *payload) bool { return p.URL == url }); i >= 0 {
		return c.recent[i]
	}
	return nil
}

func (c *payloadCache) put(p *payload) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent = append(c.recent, p); len(c.recent) > cachedPayloads {
		c.recent = slices.Delete(c.recent, 0, 1)
	}
}

func (b *Workbench) payload(v *visit, part string) (*payload, error) {
	id, err := v.callID()
	if err != nil {
		return nil, err
	}
	p := &payload{URL: fmt.Sprintf("calls/%s/%s", id, part), part: part}
	if cached := b.payloads.get(p.URL); cached != nil {
		return cached, nil
	}
	row, err := b.runtime.Queries.Row(v.ctx(), id)
	switch { // only the part that was asked for is read
	case err != nil:
		return nil, err
	case part == "input":
		row.Ending = nil
	case part == "result" && row.Ending != nil:
		row.Call.InputTruncated = false
	default:
		return nil, refusal{http.StatusNotFound, fmt.Errorf("call %s has no %s", id, part)}
	}
	call, err := b.runtime.Queries.Whole(v.ctx(), row)
	if err != nil {
		return nil, err
	}
	if p.Value, p.redacted = call.Input, call.Redacted; part == "result" {
		p.Value = call.Result
		if p.Files, err = b.filesOf(v, id, p); err != nil {
			return nil, err
		}
	}
	if len(p.Value) == 0 {
		p.Value = jsontext.Value("null")
	}
	b.payloads.put(p)
	return p, nil
}

func (b *Workbench) filesOf(v *visit, id events.ID, result *payload) (shown []shownFile, err error) {
	if !bytes.Contains(result.Value, []byte(`"files":[{"ref":"1"`)) { // spares most results a second reading
		return nil, nil
	}
	files, _, err := b.runtime.RecordedFiles(v.ctx(), id)
	for _, file := range files {
		content, _ := file.Content() // its link says what is wrong with it
		shown = append(shown, shownFile{file, link(result.URL+"/file", "ref", file.Ref), rasterType(content) != ""})
	}
	return shown, err
}

// showPiece sends the start of a payload, or what the query picks from it.
func (b *Workbench) showPiece(v *visit) error {
	p, err := b.payload(v, v.r.PathValue("part"))
	if err != nil {
		return err
	}
	t := &treeBuilder{document: p.Value, url: p.URL, redacted: p.redacted, room: nodesPerPiece}
	if !v.r.URL.Query().Has("at") {
		return v.part("payload", struct {
			*payload
			Tree node
		}{p, t.node(place{path: p.part}, p.Value)})
	}
	at, from, err := v.offsets(p)
	if err != nil {
		return err
	}
	piece, err := t.piece(place{offset: at, path: v.query("path"), depth: 1}, from)
	if err != nil {
		return badRequest(err)
	}
	return v.part("piece", piece)
}

func (v *visit) offsets(p *payload) (at, from int, err error) {
	at, err = strconv.Atoi(v.query("at"))
	from, _ = strconv.Atoi(v.query("from"))
	if err != nil || at < 0 || at >= len(p.Value) || from < 0 {
		return 0, 0, badRequest(errNoValue)
	}
	return at, from, nil
}

func (b *Workbench) sendPayload(v *visit) error {
	p, err := b.payload(v, v.r.PathValue("part"))
	if err != nil {
		return err
	}
	return v.sendForeign(p.Value, p.part+".json")
}

func (b *Workbench) sendFile(v *visit) error {
	p, err := b.payload(v, "result")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(p.Files, func(f shownFile) bool { return f.Ref == v.query("ref") })
	if i < 0 {
		return refusal{http.StatusNotFound, errors.New("the call returned no such file")}
	}
	content, err := p.Files[i].Content()
	if err != nil {
		return fmt.Errorf("the file is not base64, as its server sent it or after redaction: %w", err)
	}
	return v.sendForeign(content, "file-"+p.Files[i].Ref)
}

func (b *Workbench) sendInlineImage(v *visit) error {
	p, err := b.payload(v, v.r.PathValue("part"))
	if err != nil {
		return err
	}
	at, _, err := v.offsets(p)
	if err != nil {
		return err
	}
	value, _ := valueAt(p.Value, at) // what is no value is no image
	content := inlineImage(textOf(value))
	if content == nil {
		return badRequest(errors.New("there is no image at that place"))
	}
	return v.sendForeign(content, "image")
}

// inlineImage returns the bytes of a data: URL, if they are a raster image.
func inlineImage(text string) []byte {
	if !strings.HasPrefix(text, "data:image/") {
		return nil
	}
	_, encoded, _ := strings.Cut(text, ";base64,")
	if content, err := base64.StdEncoding.DecodeString(encoded); err == nil && rasterType(content) != "" {
		return content
	}
	return nil
}

// rasterType goes by the bytes, never by what a tool says they are. It is empty for all that could hold a script.
func rasterType(content []byte) string {
	if found := http.DetectContentType(content); slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, found) {
		return found
	}
	return ""
}

// sendForeign sends bytes that a tool made: as a picture, or else as a download that no browser opens here.
func (v *visit) sendForeign(content []byte, name string) error {
	v.w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	if found := rasterType(content); found != "" {
		return v.send(http.StatusOK, found, content)
	}
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	return v.send(http.StatusOK, "application/octet-stream", content)
}
