package seal_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"graph/events/seal"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRootsAreThoseOfTlog(t *testing.T) {
	var stored []tlog.Hash
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			hashes = append(hashes, stored[index])
		}
		return hashes, nil
	})
	var tree seal.Tree
	for size := range int64(600) {
		if tree.Root() != seal.Hash(must(tlog.TreeHash(size, read))) {
			t.Fatalf("the root of %d leaves differs", size)
		}
		if earlier := size - 5; size%7 == 6 && (!tree.Settle(uint64(earlier)) || tree.SettledRoot() != seal.Hash(must(tlog.TreeHash(earlier, read)))) {
			t.Fatalf("the root of the first %d leaves differs", earlier)
		}
		leaf := fmt.Append(nil, "leaf ", size)
		tree.Add(leaf)
		stored = append(stored, must(tlog.StoredHashes(size, leaf, read))...)
	}
	if len(tree.Edge) > 10 || tree.Settle(1) || tree.Settle(601) {
		t.Errorf("the edge has %d hashes, or a size out of reach was settled", len(tree.Edge))
	}
}

func TestNoLineOfACheckpointCanChange(t *testing.T) {
	key, other := must(seal.ParseKey(must(seal.GenerateKey()))), must(seal.ParseKey(must(seal.GenerateKey())))
	var tree seal.Tree
	first := must(key.Sign(&tree, time.Unix(0, 0)))
	tree.Add([]byte("a"))
	second := strings.Split(must(other.Sign(&tree, time.Unix(9, 0))).Text, "\n")
	for _, line := range []int{1, 2, 3, 4, 6} {
		mixed := strings.Split(first.Text, "\n")
		mixed[line] = second[line]
		if _, err := seal.Open(strings.Join(mixed, "\n")); !errors.Is(err, seal.ErrSignature) {
			t.Errorf("line %d: %v", line, err)
		}
	}
}

func BenchmarkTree(b *testing.B) {
	var tree seal.Tree
	leaf := make([]byte, 400)
	for b.Loop() {
		tree.Add(leaf)
		tree.Settle(tree.Size())
	}
}
