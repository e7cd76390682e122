package events

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"graph/events/redact"
	"graph/shapes/jsonvalue"
)

// maxFilePaths is how many redacted files are named one by one.
const maxFilePaths = 100

// redactReply returns the paths that changed in the reply's result, which is what readers see.
// A file whose content changed is named whole, as files.0.
func redactReply(secrets *redact.Scope, reply jsontext.Value) (jsontext.Value, []string) {
	clean, paths := secrets.JSON(joinSplitJSON(secrets, reply), nil)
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
