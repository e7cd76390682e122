package yamlfile

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"graph/catalog/suggest"
)

const maxProblems = 100

// A Document is a parsed file. Its readers return the zero value for what is
// absent or wrong and note the problem, so one pass finds all of them.
type Document struct {
	Root     *yaml.Node
	file     string
	problems []Problem
}

// Errorf notes a problem on the node's line.
func (d *Document) Errorf(node *yaml.Node, format string, args ...any) {
	d.report(node.Line, fmt.Sprintf(format, args...))
}

func (d *Document) report(line int, message string) {
	problem := Problem{File: d.file, Line: line, Message: message}
	if len(d.problems) < maxProblems && !slices.Contains(d.problems, problem) {
		d.problems = append(d.problems, problem)
	}
}

// Problems returns the first hundred problems noted, by line.
func (d *Document) Problems() []Problem {
	slices.SortStableFunc(d.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return d.problems
}

// Pairs yields a mapping's keys and values in order.
func Pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; i+1 < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}

// Descend follows keys and indexes from node as far as they exist.
func Descend(node *yaml.Node, path []string) *yaml.Node {
	for _, step := range path {
		next := Mapping{Node: node}.Get(step)
		if i, err := strconv.Atoi(step); node.Kind == yaml.SequenceNode && err == nil && i >= 0 && i < len(node.Content) {
			next = node.Content[i]
		}
		if next == nil {
			break
		}
		node = next
	}
	return node
}

// Text returns a scalar as it was typed, number or not; what names it in a problem.
func (d *Document) Text(node *yaml.Node, what string) string {
	if node.Kind != yaml.ScalarNode {
		d.Errorf(node, "%s must be text; put it in quotes if it holds \": \" or starts with [ or {", what)
		return ""
	}
	d.checkTag(node)
	return node.Value
}

// checkTag refuses tags, since YAML silently drops the first word of an unquoted "!word …".
func (d *Document) checkTag(node *yaml.Node) {
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		d.Errorf(node, "unknown tag %s; put text that starts with ! in quotes", node.Tag)
	}
}

// A Mapping reads the values of a mapping by key. A null value counts as absent.
type Mapping struct {
	Node *yaml.Node
	doc  *Document
}

// Mapping tells whether node is a mapping, and notes a problem about what if it isn't.
func (d *Document) Mapping(node *yaml.Node, what string) (Mapping, bool) {
	if node.Kind != yaml.MappingNode {
		d.Errorf(node, "%s must be a mapping of keys to values", what)
	}
	return Mapping{Node: node, doc: d}, node.Kind == yaml.MappingNode
}

// Only notes each key that is not a known one, and suggests the nearest.
func (m Mapping) Only(known ...string) {
	for key := range Pairs(m.Node) {
		if !slices.Contains(known, key.Value) && len(m.doc.problems) < maxProblems {
			hint := cmp.Or(suggest.Hint(key.Value, known), "; the keys here are "+strings.Join(known, ", "))
			m.doc.Errorf(key, "unknown key %q%s", key.Value, hint)
		}
	}
}

// Get returns nil if the key is absent.
func (m Mapping) Get(key string) *yaml.Node {
	if m.Node.Kind != yaml.MappingNode {
		return nil
	}
	for k, value := range Pairs(m.Node) {
		if k.Value == key && value.Tag != "!!null" {
			return value
		}
	}
	return nil
}

// Text is [Document.Text] for an optional key.
func (m Mapping) Text(key string) string {
	if node := m.Get(key); node != nil {
		return m.doc.Text(node, key)
	}
	return ""
}

// RequiredText notes a key that is absent or empty.
func (m Mapping) RequiredText(key string) string {
	switch node := m.Get(key); {
	case node == nil:
		m.doc.Errorf(m.Node, "missing key %q", key)
	case node.Kind == yaml.ScalarNode && node.Value == "":
		m.doc.Errorf(node, "%s is empty", key)
	}
	return m.Text(key)
}

// Bool is false if the key is absent.
func (m Mapping) Bool(key string) bool {
	var value bool
	if node := m.Get(key); node != nil && (node.Kind != yaml.ScalarNode || node.Decode(&value) != nil) {
		m.doc.Errorf(node, "%s must be true or false", key)
	}
	return value
}

// Count reads a whole number of 1 or more. It returns 0 if the key is absent.
func (m Mapping) Count(key string) int {
	node := m.Get(key)
	if node == nil {
		return 0
	}
	const bits = 32 // so that a count of seconds fits a time.Duration
	n, err := strconv.ParseInt(node.Value, 10, bits)
	if err != nil || n < 1 {
		m.doc.Errorf(node, "%s must be a whole number from 1 to %d", key, 1<<(bits-1)-1)
		return 0
	}
	return int(n)
}

// List returns the items of a sequence.
func (m Mapping) List(key string) []*yaml.Node {
	node := m.Get(key)
	if node == nil {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		m.doc.Errorf(node, "%s must be a list", key)
		return nil
	}
	return node.Content
}
