package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"graph/shapes/jsonvalue"
)

const (
	maxExpanded  = 8 << 20
	nodeOverhead = 4 // about what JSON spends around a value
)

// Parse reads the one document in data; file names it in problems. The nodes
// under Root hold no aliases and no merge keys. Root is nil if data is unreadable.
func Parse(file string, data []byte) *Document {
	d := &Document{file: file}
	dec := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := dec.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			d.syntaxError(data, err)
			return d
		}
		switch content := document.Content[0]; {
		case content.Tag == "!!null" && content.Value == "": // a stray ---
		case root != nil:
			d.Errorf(&document, "a second YAML document starts here; a file holds only one")
			return d
		default:
			root = content
		}
	}
	if root == nil {
		d.report(1, "the file is empty")
		return d
	}
	if _, ok := (&expander{doc: d}).expand(root); ok {
		d.Root = root
	}
	return d
}

func (d *Document) syntaxError(data []byte, err error) {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	lineAt := func(offset int) int { return 1 + bytes.Count(data[:max(offset, 0)], []byte("\n")) }
	if rest, found := strings.CutPrefix(message, "line "); found {
		var number string
		number, message, _ = strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		if countsFromZero(message) {
			line++
		}
	}
	switch {
	case strings.HasPrefix(message, "exceeded max depth"):
		message = jsonvalue.ErrTooDeep.Error()
	case strings.HasPrefix(message, "unknown anchor '"):
		line = lineAt(bytes.Index(data, []byte("*"+strings.Split(message, "'")[1])))
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		line = lineAt(bytes.IndexFunc(data, func(r rune) bool {
			return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
		}))
		message += "; save the file as UTF-8 text"
	case strings.HasSuffix(message, "expected key"), strings.HasSuffix(message, "'-' indicator"):
		message += "; check the indentation and the quotes from this line on"
	case strings.HasPrefix(message, "mapping values are not allowed"):
		message += cmp.Or(likelyCause(data, line), `; put text that holds ": " in quotes, or check the indentation`)
	default:
		message += likelyCause(data, line)
	}
	d.report(line, "invalid YAML: "+message)
}

// likelyCause looks at the line of a syntax error for what pasting leaves behind.
func likelyCause(data []byte, line int) string {
	for text := range strings.Lines(string(data)) {
		if line--; line > 0 {
			continue
		}
		switch {
		case strings.HasPrefix(strings.TrimLeft(text, " "), "\t"):
			return "; indent with spaces, not tabs"
		case strings.HasPrefix(text, "```"):
			return "; remove the Markdown fence"
		}
		break
	}
	if before, _, found := bytes.Cut(data, []byte(":\u00a0")); found {
		return fmt.Sprintf("; line %d has a no-break space after a colon", 1+bytes.Count(before, []byte("\n")))
	}
	return ""
}

// countsFromZero picks the errors of yaml.v3's parser; those of its scanner count lines from one.
func countsFromZero(message string) bool {
	expected, _ := strings.CutPrefix(message, "did not find expected ")
	switch expected {
	case "key", "node content", "'-' indicator", "',' or ']'", "',' or '}'", "<document start>":
		return true
	}
	return false
}

// An extent is how big a node is with its aliases written out.
type extent struct{ bytes, depth int }

// An expander replaces aliases by the nodes that they name. It measures each
// of those once, so a bomb is refused without being set off.
type expander struct {
	doc      *Document
	anchored map[*yaml.Node]extent
}

func (e *expander) expand(node *yaml.Node) (extent, bool) {
	total := extent{bytes: len(node.Value) + nodeOverhead}
	for i, child := range node.Content {
		var size extent
		var ok bool
		if child.Kind != yaml.AliasNode {
			size, ok = e.expand(child)
		} else if size, ok = e.anchored[child.Alias]; ok {
			node.Content[i] = child.Alias
		} else {
			e.doc.Errorf(child, "the alias *%s is inside the value that it names", child.Value)
		}
		if !ok {
			return total, false
		}
		total = extent{total.bytes + size.bytes, max(total.depth, size.depth)}
		if total.bytes > maxExpanded {
			e.doc.Errorf(child, "with its aliases written out, the document is larger than the limit of %d MiB", maxExpanded>>20)
			return total, false
		}
	}
	if node.Kind != yaml.ScalarNode {
		total.depth++
	}
	if total.depth > jsonvalue.MaxDepth {
		e.doc.Errorf(node, "%v", jsonvalue.ErrTooDeep)
		return total, false
	}
	if node.Kind == yaml.MappingNode {
		e.flatten(node)
	}
	if node.Anchor != "" {
		if e.anchored == nil {
			e.anchored = map[*yaml.Node]extent{}
		}
		e.anchored[node] = total
	}
	return total, true
}

// flatten leaves a mapping with distinct scalar keys: its own, then the merged ones that it lacks.
func (e *expander) flatten(mapping *yaml.Node) {
	lines := map[string]int{}
	kept := mapping.Content[:0]
	var merged []*yaml.Node
	for key, value := range Pairs(mapping) {
		first, repeated := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			e.doc.Errorf(key, "a key must be text; if this is a template, put it in quotes: '{{…}}'")
			mapping.Kind, mapping.Tag, mapping.Content = yaml.ScalarNode, "!!str", nil // spares a second report
			return
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated:
			e.doc.report(key.Line, fmt.Sprintf("the key %q is already set on line %d", key.Value, first))
		default:
			lines[key.Value], kept = key.Line, append(kept, key, value)
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			e.doc.Errorf(source, "<< can merge only mappings")
			continue
		}
		for key, value := range Pairs(source) {
			if _, set := lines[key.Value]; !set {
				lines[key.Value], kept = key.Line, append(kept, key, value)
			}
		}
	}
	mapping.Content = kept
}
