// Package seal is the proof of a log: a Merkle tree over its lines, and signed checkpoints of that tree.
//
// The tree is that of RFC 6962, as in golang.org/x/mod/sumdb/tlog.
package seal

import (
	"crypto/sha256"
	"slices"
)

const (
	leafPrefix = 0
	nodePrefix = 1
)

// A Hash is a leaf, a node or the root of a tree.
type Hash [sha256.Size]byte

// A Tree keeps only its right edge. The zero value is empty.
//
// A checkpoint enters the log some lines after those that it covers. So the newest
// leaves wait outside the edge, and the root is known for any size among them.
type Tree struct {
	// Settled counts the leaves under Edge.
	Settled uint64 `json:"settled"`
	// Edge holds the root of a full subtree for each bit of Settled, the largest first.
	Edge    []Hash `json:"edge"`
	Waiting []Hash `json:"waiting"`

	scratch []byte
}

// Size counts the leaves.
func (t *Tree) Size() uint64 {
	return t.Settled + uint64(len(t.Waiting))
}

// Add appends a leaf.
func (t *Tree) Add(leaf []byte) {
	t.scratch = append(append(t.scratch[:0], leafPrefix), leaf...)
	t.Waiting = append(t.Waiting, sha256.Sum256(t.scratch))
}

// Settle moves the first size leaves under the edge, after which no smaller tree's root is known.
// It reports false, and does nothing, if size is not between Settled and Size.
func (t *Tree) Settle(size uint64) bool {
	if size < t.Settled || size > t.Size() {
		return false
	}
	moved := int(size - t.Settled)
	for _, hash := range t.Waiting[:moved] {
		for carry := t.Settled; carry&1 == 1; carry >>= 1 {
			last := len(t.Edge) - 1
			hash, t.Edge = node(t.Edge[last], hash), t.Edge[:last]
		}
		t.Edge = append(t.Edge, hash)
		t.Settled++
	}
	t.Waiting = slices.Delete(t.Waiting, 0, moved)
	return true
}

// SettledRoot is the root over the first Settled leaves.
func (t *Tree) SettledRoot() Hash {
	if len(t.Edge) == 0 {
		return sha256.Sum256(nil)
	}
	root := t.Edge[len(t.Edge)-1]
	for _, left := range slices.Backward(t.Edge[:len(t.Edge)-1]) {
		root = node(left, root)
	}
	return root
}

// Root is the root over all the leaves.
func (t *Tree) Root() Hash {
	whole := Tree{Settled: t.Settled, Edge: slices.Clone(t.Edge), Waiting: slices.Clone(t.Waiting)}
	whole.Settle(t.Size())
	return whole.SettledRoot()
}

func node(left, right Hash) Hash {
	pair := [1 + 2*sha256.Size]byte{nodePrefix}
	copy(pair[1:], left[:])
	copy(pair[1+sha256.Size:], right[:])
	return sha256.Sum256(pair[:])
}
