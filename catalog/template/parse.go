// Package template fills {{path}} tags and {{#path}} sections with JSON values,
// in text and in the strings of a JSON tree.
package template

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxSectionDepth = 100

// A Template is parsed text. It is safe for concurrent use.
type Template struct {
	nodes []node
}

type nodeKind int

const (
	textNode nodeKind = iota
	valueNode
	sectionNode
	invertedNode
)

type node struct {
	kind nodeKind
	text string   // literal text, or a tag's path as written
	path []string // empty for {{.}}
	body []node
}

// Parse reads a template. In text of several lines, an error names the line.
func Parse(text string) (*Template, error) {
	p := parser{text: text}
	nodes, err := p.block("", 0)
	if err == nil {
		return &Template{nodes: nodes}, nil
	}
	if strings.Contains(strings.TrimSpace(text), "\n") {
		err = fmt.Errorf("line %d of the template: %w", strings.Count(text[:p.tagStart], "\n")+1, err)
	}
	return nil, err
}

// Roots returns the root names used outside sections, sorted. Inside a section
// a name may as well be a key of the item, which only rendering can tell.
func (t *Template) Roots() []string {
	var names []string
	for _, n := range t.nodes {
		if n.kind != textNode {
			names = append(names, n.path[0])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type parser struct {
	text     string
	pos      int
	tagStart int // of the tag that an error is about
}

// block reads up to the tag that closes the section named open, or to the end if open is "".
func (p *parser) block(open string, depth int) ([]node, error) {
	var nodes []node
	openedAt := p.tagStart
	for {
		literal, _, found := strings.Cut(p.text[p.pos:], "{{")
		if literal != "" {
			nodes = append(nodes, node{kind: textNode, text: literal})
		}
		p.pos += len(literal)
		if !found {
			if open != "" {
				p.tagStart = openedAt
				return nil, fmt.Errorf("the section %s is never closed; add {{/%[1]s}}", clip(open))
			}
			return nodes, nil
		}
		tag, err := p.tag()
		if err != nil {
			return nil, err
		}
		if closed, ok := strings.CutPrefix(tag, "/"); ok {
			return nodes, checkClosing(open, strings.TrimSpace(closed))
		}
		n, err := p.node(tag, depth)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
}

func checkClosing(open, closed string) error {
	switch {
	case open == "":
		return fmt.Errorf("{{/%s}} closes no section", clip(closed))
	case open != closed:
		return fmt.Errorf("found {{/%s}} where {{/%s}} was expected", clip(closed), clip(open))
	default:
		return nil
	}
}

// tag reads what stands between the braces at p.pos.
func (p *parser) tag() (string, error) {
	p.tagStart = p.pos
	inner, _, closed := strings.Cut(p.text[p.pos+len("{{"):], "}}")
	if strings.HasPrefix(inner, "{") {
		return "", errors.New("triple braces are not supported; nothing is escaped, so two are enough")
	}
	if !closed || strings.Contains(inner, "{{") {
		return "", fmt.Errorf("the tag %q is never closed with }}", clip("{{"+inner))
	}
	p.pos += len("{{") + len(inner) + len("}}")
	tag := strings.TrimSpace(inner)
	if tag == "" {
		return "", errors.New("the tag {{}} is empty")
	}
	return tag, nil
}

func (p *parser) node(tag string, depth int) (n node, err error) {
	switch tag[0] {
	case '!':
		return n, errors.New("comments ({{! …}}) are not supported")
	case '>':
		return n, errors.New("partials ({{> …}}) are not supported")
	case '&', '=':
		return n, fmt.Errorf("{{%c …}} tags are not supported", tag[0])
	case '#':
		n = node{kind: sectionNode, text: strings.TrimSpace(tag[1:])}
	case '^':
		n = node{kind: invertedNode, text: strings.TrimSpace(tag[1:])}
	default:
		n = node{kind: valueNode, text: tag}
	}
	if n.path, err = parsePath(n.text, depth > 0); err != nil || n.kind == valueNode {
		return n, err
	}
	if depth == maxSectionDepth {
		return n, fmt.Errorf("sections are nested deeper than the limit of %d", maxSectionDepth)
	}
	n.body, err = p.block(n.text, depth+1)
	return n, err
}

func parsePath(text string, inSection bool) ([]string, error) {
	if !inSection && (text == "." || isLoopName(text)) {
		return nil, fmt.Errorf("{{%s}} has a meaning only inside a section", text)
	}
	if text == "." {
		return nil, nil
	}
	path := strings.Split(text, ".")
	if slices.Contains(path, "") || strings.ContainsAny(text, "\r\n") {
		return nil, fmt.Errorf("%q is not a path; write keys and indexes with dots between them, as in input.items.0", clip(text))
	}
	return path, nil
}

func isLoopName(name string) bool {
	return name == "@index" || name == "@first" || name == "@last"
}

// clip keeps users' text in an error short.
func clip(text string) string {
	const most = 80
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
