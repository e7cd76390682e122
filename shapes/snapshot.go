package shapes

import (
	"fmt"

	"graph/shapes/jsonvalue"
)

const snapshotVersion = 1

// snapshot holds users' JSON as plain bytes, so that it comes back unchanged.
type snapshot struct {
	Version int        `json:"version"`
	Seen    int64      `json:"seen"`
	Depth   int        `json:"depth"`
	Example []byte     `json:"example,omitempty"`
	Root    *savedNode `json:"root"`
}

type savedNode struct {
	Key     string      `json:"key,omitzero"`
	Kinds   kinds       `json:"kinds"`
	Present int64       `json:"present"`
	Objects int64       `json:"objects,omitzero"`
	Sample  []byte      `json:"sample,omitempty"`
	Items   *savedNode  `json:"items,omitzero"`
	Values  *savedNode  `json:"values,omitzero"`
	Fields  []savedNode `json:"fields,omitempty"`
}

// MarshalBinary saves the shape. Restored, it behaves exactly as this one.
func (s *Shape) MarshalBinary() ([]byte, error) {
	return jsonvalue.Marshal(snapshot{snapshotVersion, s.seen, s.tree.depth, s.example, s.tree.root.save()})
}

// UnmarshalBinary replaces the shape with a saved one, or on an error leaves it alone.
func (s *Shape) UnmarshalBinary(data []byte) error {
	var saved snapshot
	if err := jsonvalue.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("read shape snapshot: %w", err)
	}
	if saved.Version != snapshotVersion {
		return fmt.Errorf("read shape snapshot: unknown version %d", saved.Version)
	}
	restored := Shape{seen: saved.Seen, example: saved.Example}
	restored.tree.start(s.tree.limitsOrDefault())
	if saved.Seen != 0 {
		if !saved.sound(restored.tree.depth) {
			return fmt.Errorf("read shape snapshot: %d bytes of damaged data", len(data))
		}
		restored.tree.root, restored.tree.depth = *saved.Root.restore(), saved.Depth
		restored.tree.fit()
	}
	*s = restored
	return nil
}

// sound checks what the rest of the package takes on trust.
func (s *snapshot) sound(maxDepth int) bool {
	return s.Root != nil && s.Depth >= 0 && s.Depth <= maxDepth && valid(s.Example) && s.Root.sound(s.Depth)
}

func (n *savedNode) sound(depth int) bool {
	if n == nil {
		return true
	}
	for i := range n.Fields {
		if !n.Fields[i].sound(depth - 1) {
			return false
		}
	}
	return depth >= 0 && (len(n.Sample) == 0 || valid(n.Sample)) && n.Items.sound(depth-1) && n.Values.sound(depth-1)
}

func (n *node) save() *savedNode {
	if n == nil {
		return nil
	}
	saved := &savedNode{
		Key: n.key, Kinds: n.now.kinds, Present: n.now.present, Objects: n.now.objects,
		Sample: n.sample, Items: n.items.save(), Values: n.values.save(),
	}
	for _, field := range n.fields {
		saved.Fields = append(saved.Fields, *field.save())
	}
	return saved
}

func (n *savedNode) restore() *node {
	if n == nil {
		return nil
	}
	seen := tally{n.Kinds, n.Present, n.Objects}
	restored := &node{key: n.Key, now: seen, before: seen, sample: n.Sample, items: n.Items.restore(), values: n.Values.restore()}
	for i := range n.Fields {
		restored.addField(n.Fields[i].restore())
	}
	return restored
}
