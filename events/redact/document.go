package redact

import (
	"bytes"
	"slices"
	"strconv"

	"graph/shapes/jsonvalue"
)

// A mode is what the surroundings of a JSON value say about it.
type mode uint8

const (
	plain            mode = iota
	maybeFile             // a string may be a file in base64
	secret                // every leaf is a secret
	properties            // an object of schemas, by property name
	secretSchema          // the schema of a secret
	secretProperties      // the properties of such a schema
)

// A document is one valid JSON text being walked. Its methods take the offset
// of a value and return its end.
type document struct {
	*scanner
	data []byte
	// revisited holds the ends of values that were walked a second time, so that none is walked a third.
	revisited map[visit]int
}

type visit struct {
	start int
	mode  mode
}

// A key is the place of an object's key without its quotes, and of its edits in the scanner's list.
type key struct {
	start, end         int
	firstEdit, endEdit int
}

func (sc *scanner) document(data []byte, marked *marks) {
	d := document{scanner: sc, data: data}
	if i := spaces.skip(data, 0); i < len(data) {
		d.value(i, plain, marked)
	}
}

func (d *document) value(i int, m mode, marked *marks) int {
	if marked != nil && marked.secret {
		m = secret
	}
	switch d.data[i] {
	case '"':
		end := jsonvalue.StringEnd(d.data, i)
		d.string(i+1, end-1, m)
		return end
	case '{', '[':
		if end, ok := d.revisited[visit{i, m}]; ok {
			return end
		}
		// A known secret can be JSON itself, such as a service account's key file.
		if d.startsKnown(d.data[i:]) {
			m = secret
		}
		if d.data[i] == '{' {
			return d.object(i, m, marked)
		}
		return d.array(i, m, marked)
	case 't', 'n':
		return i + len("true")
	case 'f':
		return i + len("false")
	}
	return d.number(i, m)
}

func (d *document) number(start int, m mode) int {
	end := (alnum | dash | dot | base64Signs).skip(d.data, start)
	number, hit := d.data[start:end], m == secret
	if hit {
		d.remember(number)
	} else if len(number) >= minSecret {
		for _, set := range d.known {
			set.find(number, func(int, int) { hit = true })
		}
	}
	if hit {
		d.hideNumber(d.data, start, end)
	}
	return end
}

// string scans data[start:end] and returns its characters, which last until the next call.
func (d *document) string(start, end int, m mode) []byte {
	raw, text := d.data[start:end], d.characters(start, end)
	first := len(d.edits)
	switch {
	case m == maybeFile, m != secret && (len(text) >= longFile || hasAt(text, 0, "data:")):
		d.encoded(text)
	case m != secret:
		d.content(text)
	case d.definition:
		d.hideLiterals(text, 0, len(text))
	default:
		d.hide(text, 0, len(text))
		d.rememberParts(text)
	}
	if len(d.edits) > first {
		edits := merge(d.edits[first:])
		if len(text) != len(raw) {
			toEscaped(edits, raw)
		}
		move(edits, start)
		d.edits = d.edits[:first+len(edits)]
	}
	return text
}

func (d *document) characters(start, end int) []byte {
	raw := d.data[start:end]
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw
	}
	d.unescaped[d.nesting] = unescape(slices.Grow(d.unescaped[d.nesting][:0], len(raw)), raw)
	return d.unescaped[d.nesting]
}

// stringAt returns the characters of the value in data[start:end] if it is a string.
func (d *document) stringAt(start, end int) []byte {
	if d.data[start] != '"' {
		return nil
	}
	return d.characters(start+1, end-1)
}

// next passes the spaces and the one separator at i.
func (d *document) next(i int) int {
	if i = spaces.skip(d.data, i); d.data[i] == ',' || d.data[i] == ':' {
		return spaces.skip(d.data, i+1)
	}
	return i
}

func (d *document) array(i int, m mode, marked *marks) int {
	if m == properties {
		m = plain
	}
	afterFlag := false
	i = d.next(i + 1)
	for index := 0; d.data[i] != ']'; index++ {
		var below *marks
		if marked != nil {
			below = marked.below[strconv.Itoa(index)]
		}
		itemMode, isFlag := m, hasAt(d.data, i, `"--`)
		if afterFlag && !isFlag {
			itemMode = secret
		}
		end := d.value(i, itemMode, below)
		afterFlag = isFlag && d.names.secretFlag(d.stringAt(i, end))
		i = d.next(end)
	}
	return i + 1
}

// members is what the members of an object turned out to say about each other.
type members struct {
	secretPair   bool // {"name":"DB_PASSWORD","value":…}
	secretSchema bool // {"writeOnly":true,"default":…}
	keyEdited    bool
}

func (d *document) object(start int, m mode, marked *marks) int {
	var seen members
	values := make([]int, 0, 2)
	firstKey := len(d.keys)
	i := d.next(start + 1)
	for d.data[i] != '}' {
		k := key{start: i + 1, end: jsonvalue.StringEnd(d.data, i) - 1, firstEdit: len(d.edits)}
		name, facts := d.key(k.start, k.end)
		if len(d.edits) > k.firstEdit && slices.Contains(secretEndings, string(name)) {
			// Someone's password is "password". Hiding the key would only give that away.
			d.edits = d.edits[:k.firstEdit]
		}
		k.endEdit = len(d.edits)
		seen.keyEdited = seen.keyEdited || k.endEdit > k.firstEdit
		d.keys = append(d.keys, k)

		i = d.next(k.end + 1)
		var below *marks
		if marked != nil {
			below = marked.below[string(name)]
		}
		if facts.pairValue {
			values = append(values, i)
		}
		if d.definition && (string(name) == "writeOnly" && d.data[i] == 't' || string(name) == "format" && hasAt(d.data, i, `"password"`)) {
			seen.secretSchema = true
		}
		found := len(d.found)
		describes := m == secret && d.data[i] == '"' && describesSecret(name) && !facts.secret && below == nil
		end := d.value(i, d.memberMode(m, name, facts, i), below)
		if describes {
			d.found = d.found[:found]
		}
		seen.secretPair = seen.secretPair || facts.pairName && d.names.secret(d.stringAt(i, end))
		i = d.next(end)
	}
	if seen.keyEdited {
		d.keepDistinct(d.keys[firstKey:])
	}
	d.keys = d.keys[:firstKey]
	if seen.secretPair && m != secret {
		for _, value := range values {
			d.revisit(value, secret)
		}
	}
	if seen.secretSchema && m == plain {
		d.revisit(start, secretSchema)
	}
	return i + 1
}

func (d *document) revisit(start int, m mode) {
	end := d.value(start, m, nil)
	if d.data[start] == '{' || d.data[start] == '[' {
		if d.revisited == nil {
			d.revisited = map[visit]int{}
		}
		d.revisited[visit{start, m}] = end
	}
}

// memberMode returns the mode of the value at i, which stands under name in an object of mode m.
func (d *document) memberMode(m mode, name []byte, facts keyFacts, i int) mode {
	if m == secret {
		return secret
	}
	if d.definition {
		return d.definitionMode(m, name, facts, i)
	}
	if facts.secret {
		return secret
	}
	if facts.file && d.data[i] == '"' {
		return maybeFile
	}
	return plain
}

func (d *document) definitionMode(m mode, name []byte, facts keyFacts, i int) mode {
	if m == properties || m == secretProperties {
		switch isSecret := m == secretProperties || facts.secret; {
		case !isSecret:
			return plain
		case d.data[i] == '{':
			return secretSchema
		case d.data[i] == '[':
			return plain // names of other properties
		}
		return secret
	}
	switch string(name) {
	case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependentRequired", "dependencies":
		if m == secretSchema {
			return secretProperties
		}
		return properties
	case "default", "const", "enum", "examples", "example":
		if m == secretSchema {
			return secret
		}
	}
	if facts.secret {
		return secret
	}
	return m
}

// keepDistinct numbers redacted keys that would otherwise be the same: [redacted], [redacted]#2.
func (d *document) keepDistinct(keys []key) {
	taken := map[string]bool{}
	for _, k := range keys {
		if k.firstEdit == k.endEdit {
			taken[string(d.characters(k.start, k.end))] = true
		}
	}
	counts := map[string]int{}
	for _, k := range keys {
		if k.firstEdit == k.endEdit {
			continue
		}
		edits := slices.Clone(d.edits[k.firstEdit:k.endEdit])
		move(edits, -k.start)
		name, number := string(unescape(nil, apply(d.data[k.start:k.end], edits))), ""
		for taken[name+number] {
			counts[name]++
			number = "#" + strconv.Itoa(counts[name]+1)
		}
		taken[name+number] = true
		if number != "" {
			d.edits = append(d.edits, edit{k.end, k.end, number})
		}
	}
}
