package jsondiff

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"graph/shapes/jsonvalue"
)

// A checksum is the same for equal values, so that no subtree is compared twice.
type checksum [16]byte

func checksumOf(data []byte) checksum {
	sum := sha256.Sum256(data)
	return checksum(sum[:])
}

// A node is a value and its parts. The zero node is an absent value.
type node struct {
	text     jsontext.Value
	sum      checksum
	members  map[string]node
	elements []node
}

// parse takes text that is not JSON as one opaque value.
func parse(text jsontext.Value) node {
	if len(text) == 0 {
		return node{}
	}
	root, err := readNode(jsonvalue.NewDecoder(text), text)
	if err != nil {
		return node{text: text, sum: checksumOf(text)}
	}
	return root
}

func readNode(dec *jsontext.Decoder, whole jsontext.Value) (n node, err error) {
	kind := dec.PeekKind()
	if kind != '{' && kind != '[' {
		value, err := dec.ReadValue()
		end := int(dec.InputOffset())
		n.text = whole[end-len(value) : end : end]
		if kind == '"' {
			value = append([]byte{'"'}, unquote(value)...)
		}
		n.sum = checksumOf(value)
		return n, err
	}
	if _, err := dec.ReadToken(); err != nil {
		return n, err
	}
	start := dec.InputOffset() - 1
	if kind == '{' {
		err = n.readMembers(dec, whole)
	} else {
		err = n.readElements(dec, whole)
	}
	if err == nil {
		_, err = dec.ReadToken()
		n.text = whole[start:dec.InputOffset():dec.InputOffset()]
	}
	return n, err
}

// readMembers lets the last of repeated keys win.
func (n *node) readMembers(dec *jsontext.Decoder, whole jsontext.Value) error {
	n.members = map[string]node{}
	for dec.PeekKind() != '}' {
		quoted, err := dec.ReadValue()
		if err != nil {
			return err
		}
		key := string(unquote(quoted))
		if n.members[key], err = readNode(dec, whole); err != nil {
			return err
		}
	}
	sums := []byte{'{'}
	for _, key := range slices.Sorted(maps.Keys(n.members)) {
		name, value := checksumOf([]byte(key)), n.members[key].sum
		sums = append(append(sums, name[:]...), value[:]...)
	}
	n.sum = checksumOf(sums)
	return nil
}

func (n *node) readElements(dec *jsontext.Decoder, whole jsontext.Value) error {
	sums := []byte{'['}
	for dec.PeekKind() != ']' {
		element, err := readNode(dec, whole)
		if err != nil {
			return err
		}
		n.elements, sums = append(n.elements, element), append(sums, element.sum[:]...)
	}
	n.sum = checksumOf(sums)
	return nil
}

// unquote leaves a string with a lone surrogate as it was written, since two such strings would decode alike.
func unquote(quoted []byte) []byte {
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return bytes.Clone(quoted)
	}
	return text
}
