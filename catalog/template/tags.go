package template

// A Tag is a value tag or a section, for checking a template without rendering it.
type Tag struct {
	Path              []string // empty for {{.}}
	Section, Inverted bool     // an inverted section has both
	Body              []Tag
}

// Tags returns the template's tags in order.
func (t *Template) Tags() []Tag {
	return tagsOf(t.nodes)
}

func tagsOf(nodes []node) []Tag {
	var tags []Tag
	for _, n := range nodes {
		if n.kind != textNode {
			tags = append(tags, Tag{Path: n.path, Section: n.kind != valueNode, Inverted: n.kind == invertedNode, Body: tagsOf(n.body)})
		}
	}
	return tags
}

// SoleTag returns the path of a tree that is one tag and nothing else, or nil.
func (t *Tree) SoleTag() []string {
	if len(t.holes) != 1 || t.holes[0].depth > 0 {
		return nil
	}
	if n := t.holes[0].soleTag(); n != nil {
		return n.path
	}
	return nil
}

func (h hole) soleTag() *node {
	if nodes := h.template.nodes; len(nodes) == 1 && nodes[0].kind == valueNode {
		return &nodes[0]
	}
	return nil
}
