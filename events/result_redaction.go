package events

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// setAside stands for a file's base64 while the rest of its reply is redacted.
const setAside = `"-"`

// redactReply keeps base64 from the scanner, to which a stretch of it may look
// like a token. An encoded file that is text is redacted as text.
func redactReply(secrets *redact.Scope, reply jsontext.Value) (jsontext.Value, []string) {
	if !bytes.Contains(reply, []byte(`"data"`)) && !bytes.Contains(reply, []byte(`"blob"`)) {
		return secrets.JSON(reply, nil)
	}
	type encodedFile struct{ literal, content []byte }
	files := map[string][]encodedFile{} // a key may be repeated
	rest := rewriteEncoded(reply, func(path string, literal []byte) []byte {
		var encoded string
		_ = jsonvalue.Unmarshal(literal, &encoded) // it is a string
		content, err := decodeBase64(encoded)
		if err != nil {
			return literal
		}
		files[path] = append(files[path], encodedFile{literal, content})
		return []byte(setAside)
	})
	rest, paths := secrets.JSON(rest, nil)
	clean := rewriteEncoded(rest, func(path string, literal []byte) []byte {
		if string(literal) != setAside || len(files[path]) == 0 {
			return literal
		}
		file := files[path][0]
		files[path] = files[path][1:]
		if utf8.Valid(file.content) {
			if text := secrets.Text(string(file.content)); text != string(file.content) {
				paths = append(paths, path)
				return jsonvalue.MustMarshal(base64.StdEncoding.EncodeToString([]byte(text)))
			}
		}
		return file.literal
	})
	slices.Sort(paths)
	return clean, paths
}

// rewriteEncoded replaces each string that stands where a reply has base64.
func rewriteEncoded(reply jsontext.Value, rewrite func(path string, literal []byte) []byte) jsontext.Value {
	var out []byte
	copied := 0
	for dec := jsonvalue.NewDecoder(reply); ; {
		token, err := dec.ReadToken()
		if err != nil {
			return append(out, reply[copied:]...)
		}
		depth := dec.StackDepth()
		if _, read := dec.StackIndex(depth); token.Kind() != '"' || depth < 3 || depth > 4 || read%2 == 0 {
			continue
		}
		if name := token.String(); name != "data" && name != "blob" || dec.PeekKind() != '"' {
			continue
		}
		keys := slices.Collect(dec.StackPointer().Tokens())
		if place := strings.Join(keys[2:], "."); keys[0] != "content" || place != "data" && place != "resource.blob" {
			continue
		}
		literal, _ := dec.ReadValue() // the reply is valid
		end := int(dec.InputOffset())
		start := end - len(literal)
		out = append(append(out, reply[copied:start]...), rewrite(strings.Join(keys, "."), reply[start:end])...)
		copied = end
	}
}
