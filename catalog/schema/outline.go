package schema

import (
	"maps"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"graph/shapes/jsonvalue"
)

// An Outline says which parts of a schema describe which parts of a value. It
// can be read from a schema that doesn't compile, whose secrets are still secrets.
type Outline struct {
	root        []*node
	hasDefaults bool
	hasSecrets  bool
}

// A node is one subschema.
type node struct {
	properties map[string]*node
	patterns   []patternNode
	additional []*node
	prefix     []*node
	items      []*node

	always []*node   // $ref and allOf
	unions [][]*node // anyOf and oneOf
	maybe  []*node   // these, and whatever else applies on a condition

	types    typeSet
	choices  []any // enum or const
	fallback jsontext.Value
	secret   bool
}

type patternNode struct {
	pattern jsonschema.Regexp
	node    *node
}

// NewOutline passes over whatever in text is not a schema.
func NewOutline(text jsontext.Value) *Outline {
	tree, _ := jsonvalue.Decode(text)
	return outlineOf(tree)
}

func outlineOf(tree any) *Outline {
	r := outlineReader{nodes: map[uintptr]*node{}, resources: map[string]any{}, anchors: map[string]any{}}
	r.index(tree)
	r.outline.root = r.readAll(tree, tree)
	return &r.outline
}

type outlineReader struct {
	outline   Outline
	nodes     map[uintptr]*node // by the identity of the map read, since references may loop
	resources map[string]any    // by the last segment of $id
	anchors   map[string]any
}

func (r *outlineReader) index(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(tree)) {
			name, isText := tree[key].(string)
			switch {
			case !isText:
				r.index(tree[key])
			case key == "$anchor", key == "$dynamicAnchor", (key == "$id" || key == "id") && strings.HasPrefix(name, "#"):
				r.anchors[strings.TrimPrefix(name, "#")] = tree
			case key == "$id", key == "id":
				r.resources[path.Base(strings.TrimSuffix(name, "#"))] = tree
			}
		}
	case []any:
		for _, item := range tree {
			r.index(item)
		}
	}
}

// resolve returns the target of ref, and the resource that it lies in.
func (r *outlineReader) resolve(ref string, resource any) (target, within any) {
	id, fragment, _ := strings.Cut(ref, "#")
	if id != "" {
		resource = r.resources[path.Base(id)]
	}
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	if fragment != "" && fragment[0] != '/' {
		return r.anchors[fragment], resource
	}
	target = resource
	for token := range jsontext.Pointer(fragment).Tokens() {
		target = step(target, token)
	}
	return target, resource
}

// step returns nil where tree has no such key or index.
func step(tree any, token string) any {
	switch tree := tree.(type) {
	case map[string]any:
		return tree[token]
	case []any:
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(tree) {
			return tree[i]
		}
	}
	return nil
}

// readAll reads a schema or a list of them.
func (r *outlineReader) readAll(tree, resource any) []*node {
	var nodes []*node
	switch tree := tree.(type) {
	case map[string]any:
		nodes = append(nodes, r.read(tree, resource))
	case []any:
		for _, item := range tree {
			nodes = append(nodes, r.read(item, resource))
		}
	}
	return nodes
}

func (r *outlineReader) read(tree, resource any) *node {
	object, _ := tree.(map[string]any)
	identity := reflect.ValueOf(object).Pointer()
	if n := r.nodes[identity]; n != nil {
		return n
	}
	n := &node{properties: map[string]*node{}}
	r.nodes[identity] = n
	if id, ok := object["$id"].(string); ok && !strings.HasPrefix(id, "#") {
		resource = object
	}
	n.types, n.choices = declaredTypes(object)
	if n.secret = object["writeOnly"] == true || object["format"] == "password"; n.secret {
		r.outline.hasSecrets = true
	}
	if value, ok := object["default"]; ok {
		n.fallback, r.outline.hasDefaults = jsonvalue.MustMarshal(value), true
	}
	r.readChildren(n, object, resource)
	r.readApplicators(n, object, resource)
	return n
}

func (r *outlineReader) readChildren(n *node, object map[string]any, resource any) {
	properties, _ := object["properties"].(map[string]any)
	for name, child := range properties {
		n.properties[name] = r.read(child, resource)
	}
	patterns, _ := object["patternProperties"].(map[string]any)
	for _, text := range slices.Sorted(maps.Keys(patterns)) {
		if pattern, err := compilePattern(text); err == nil {
			n.patterns = append(n.patterns, patternNode{pattern, r.read(patterns[text], resource)})
		}
	}
	n.additional = r.readAll(object["additionalProperties"], resource)
	n.prefix, n.items = r.readAll(object["prefixItems"], resource), r.readAll(object["items"], resource)
	if _, tuple := object["items"].([]any); tuple {
		n.prefix, n.items = n.items, r.readAll(object["additionalItems"], resource)
	}
}

func (r *outlineReader) readApplicators(n *node, object map[string]any, resource any) {
	n.always = r.readAll(object["allOf"], resource)
	for _, key := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
		if ref, ok := object[key].(string); ok {
			n.always = append(n.always, r.read(r.resolve(ref, resource)))
		}
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if union := r.readAll(object[key], resource); len(union) > 0 {
			n.unions, n.maybe = append(n.unions, union), append(n.maybe, union...)
		}
	}
	for _, key := range []string{"if", "then", "else"} {
		n.maybe = append(n.maybe, r.readAll(object[key], resource)...)
	}
	for _, key := range []string{"dependentSchemas", "dependencies"} {
		dependents, _ := object[key].(map[string]any)
		for _, dependent := range dependents {
			n.maybe = append(n.maybe, r.readAll(dependent, resource)...)
		}
	}
	for _, key := range []string{"contains", "unevaluatedItems"} {
		if items := r.readAll(object[key], resource); len(items) > 0 {
			n.maybe = append(n.maybe, &node{items: items})
		}
	}
	if rest := r.readAll(object["unevaluatedProperties"], resource); len(rest) > 0 {
		n.maybe = append(n.maybe, &node{properties: n.properties, additional: rest})
	}
}

// A reach says which subschemas count as describing a value.
type reach bool

const (
	certain  reach = false
	possible reach = true
)

// expand adds the subschemas that describe the same value as nodes do.
func expand(nodes []*node, r reach) []*node {
	var all []*node
	seen := map[*node]bool{}
	var visit func([]*node)
	visit = func(nodes []*node) {
		for _, n := range nodes {
			if seen[n] {
				continue
			}
			seen[n], all = true, append(all, n)
			visit(n.always)
			if r == possible {
				visit(n.maybe)
			}
		}
	}
	visit(nodes)
	return all
}

func property(nodes []*node, name string) []*node {
	var children []*node
	for _, n := range nodes {
		before := len(children)
		if child := n.properties[name]; child != nil {
			children = append(children, child)
		}
		for _, p := range n.patterns {
			if p.pattern.MatchString(name) {
				children = append(children, p.node)
			}
		}
		if len(children) == before {
			children = append(children, n.additional...)
		}
	}
	return children
}

func item(nodes []*node, index int) []*node {
	var children []*node
	for _, n := range nodes {
		if index < len(n.prefix) {
			children = append(children, n.prefix[index])
		} else {
			children = append(children, n.items...)
		}
	}
	return children
}

// Keys returns the declared top-level properties, sorted.
func (o *Outline) Keys() []string { return o.keysAt(nil) }

func (o *Outline) keysAt(path []string) []string {
	nodes := expand(o.root, possible)
	for _, token := range path {
		nodes = below(nodes, token)
	}
	return declaredKeys(nodes)
}

// below returns the subschemas that may describe a key or an index.
func below(nodes []*node, token string) []*node {
	children := property(nodes, token)
	if index, err := strconv.Atoi(token); err == nil && index >= 0 {
		children = append(children, item(nodes, index)...)
	}
	return expand(children, possible)
}

func declaredKeys(nodes []*node) []string {
	var keys []string
	for _, n := range nodes {
		keys = slices.AppendSeq(keys, maps.Keys(n.properties))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
