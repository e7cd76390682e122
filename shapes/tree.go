package shapes

// limits bound a tree whatever it is fed.
type limits struct {
	keys     int // an object with more distinct keys is a map
	keyBytes int // and so is one with a longer key
	depth    int
	weight   int // of the nodes held; see tree
	shown    int // nodes in a schema or an export
}

func (t *tree) limitsOrDefault() limits {
	if t.limits != (limits{}) {
		return t.limits
	}
	return limits{keys: 256, keyBytes: 200, depth: 64, weight: 1 << 17, shown: 10_000}
}

// tree holds the nodes down to the greatest depth whose weight fits the limit.
//
// Dropping a level can't be undone, so it must never happen in one order of
// results and not in another. A plain count of nodes won't do: it falls when an
// object becomes a map. So a map weighs as much as limits.keys copies of its
// values, which is at least what the fields merged into them weighed. Weight
// down to any depth then only grows, and a level that is too heavy at some point
// is too heavy for the whole set of results, in any order.
type tree struct {
	root   node
	limits limits
	depth  int // nodes this deep have no children
	weight int
}

func (t *tree) start(l limits) {
	t.limits, t.depth, t.weight = l, l.depth, 1
}

// grow accounts for a new node.
func (t *tree) grow(weight int) {
	if t.weight += weight; t.weight > t.limits.weight {
		t.fit()
	}
}

// fit weighs the tree afresh and drops the levels that are too heavy.
func (t *tree) fit() {
	t.depth, t.weight = t.deepest(t.limits.weight, t.limits.keys)
	t.root.prune(t.depth)
}

// view is the part of the tree to show: the levels whose real nodes fit. It
// follows from the tree alone, so it is as independent of order.
func (t *tree) view() *node {
	depth, _ := t.deepest(t.limits.shown, 1)
	return t.root.view(depth)
}

// deepest finds the greatest depth within budget, and the weight down to it,
// when the values of a map count mapFactor times.
func (t *tree) deepest(budget, mapFactor int) (depth, weight int) {
	levels := make([]int, t.depth+1)
	var weigh func(n *node, depth, weight int)
	weigh = func(n *node, depth, weight int) {
		levels[depth] += weight
		if weight > budget {
			return
		}
		for child := range n.children {
			if child == n.values {
				weigh(child, depth+1, weight*mapFactor)
			} else {
				weigh(child, depth+1, weight)
			}
		}
	}
	weigh(&t.root, 0, 1)
	for weight = 1; depth < t.depth && weight+levels[depth+1] <= budget; depth++ {
		weight += levels[depth+1]
	}
	return depth, weight
}

func (n *node) prune(depth int) {
	if depth == 0 {
		n.items, n.values, n.fields, n.index = nil, nil, nil, nil
	}
	for child := range n.children {
		child.prune(depth - 1)
	}
}

// collapse turns n into a map.
func (t *tree) collapse(n *node) {
	if n.values == nil {
		n.values = &node{}
	}
	for _, field := range n.fields {
		t.merge(n.values, field)
	}
	n.fields, n.index = nil, nil
}

// merge makes into cover from as well, and uses from up.
func (t *tree) merge(into, from *node) {
	into.now.add(from.now)
	into.before.add(from.before)
	into.touched = into.touched || from.touched
	if isEmpty(into.sample) && from.sample != nil {
		into.sample = from.sample
	}
	if into.items == nil {
		into.items = from.items
	} else if from.items != nil {
		t.merge(into.items, from.items)
	}
	for _, field := range from.fields {
		if at, known := into.index[field.key]; known {
			t.merge(into.fields[at], field)
		} else {
			into.addField(field)
		}
	}
	if into.values != nil || from.values != nil || len(into.fields) > t.limits.keys {
		t.collapse(into)
	}
	if from.values != nil {
		t.merge(into.values, from.values)
	}
}
