package events

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// setAside stands for a file's base64 while the rest of its reply is redacted.
const setAside = `"-"`

// maxFilePaths is how many redacted files are named one by one.
const maxFilePaths = 100

// redactReply returns the paths that changed in the reply's result, which is what readers see.
// A file whose content changed is named whole, as files.0.
func redactReply(secrets *redact.Scope, reply jsontext.Value) (jsontext.Value, []string) {
	clean, paths := redactAroundFiles(secrets, joinSplitJSON(secrets, reply))
	if len(paths) == 0 {
		return clean, nil
	}
	before, beforeErr := ParseReply(reply)
	after, afterErr := ParseReply(clean)
	if beforeErr != nil || afterErr != nil || len(before.Files) != len(after.Files) {
		return clean, []string{""}
	}
	var files []string
	for i, file := range after.Files {
		if file != before.Files[i] {
			files, before.Files[i] = append(files, FilePath(i)), file
		}
	}
	if len(files) > maxFilePaths {
		files = []string{"files"}
	}
	return clean, slices.Sorted(slices.Values(append(redact.Differences(before.Result(), after.Result()), files...)))
}

// joinSplitJSON makes one text block of several that are JSON together, if that
// holds a secret: its name may be in one block and its value in the next.
func joinSplitJSON(secrets *redact.Scope, reply jsontext.Value) jsontext.Value {
	if bytes.Count(reply, []byte(`"text"`)) <= 2 { // a block has it as its type and as a key
		return reply
	}
	parsed, _ := ParseReply(reply)
	if len(parsed.texts) < 2 {
		return reply
	}
	text := strings.Join(parsed.texts, "\n")
	value, err := jsonvalue.Parse([]byte(text))
	if err != nil {
		return reply
	}
	var members map[string]jsontext.Value
	var blocks []jsontext.Value
	if _, paths := secrets.JSON(value, nil); len(paths) == 0 ||
		jsonvalue.Unmarshal(reply, &members) != nil || jsonvalue.Unmarshal(members["content"], &blocks) != nil {
		return reply
	}
	blocks = slices.DeleteFunc(blocks, func(block jsontext.Value) bool {
		var one Reply
		one.add(block)
		return one.texts != nil
	})
	joined := slices.Concat([]byte(`{"type":"text","text":`), jsonvalue.MustMarshal(text), []byte("}"))
	members["content"] = jsonvalue.MustMarshal(slices.Insert(blocks, 0, joined))
	return jsonvalue.MustMarshal(members)
}

// FilePath is the path in a result of the file with the index i.
func FilePath(i int) string { return "files." + strconv.Itoa(i) }

// redactAroundFiles keeps base64 from the scanner, to which a stretch of it may look
// like a token. An encoded file that is text is redacted as text.
func redactAroundFiles(secrets *redact.Scope, reply jsontext.Value) (jsontext.Value, []string) {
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
