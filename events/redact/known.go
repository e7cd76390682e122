package redact

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/url"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// minSecret is the length from which a value is unlikely to reappear by chance.
	minSecret = 8
	// maxPiece bounds the work at one position of a text: longer secrets are kept in pieces.
	maxPiece = 256
	// filterBitsPerSecret keeps chance hits of the filter under one in a hundred.
	filterBitsPerSecret = 128
	// stride is how many places of a text one look at the sieve rules out.
	stride = 4
	// sieveWidth is the logarithm of the sieve's bits. Thousands of secrets fill it, and then it only saves nothing.
	sieveWidth = 14
)

// A secretSet finds known values in text. Adding and finding take a bounded time
// however it grows: a small sieve and a bit filter on the first 8 bytes stand before a radix tree.
type secretSet struct {
	size   int
	root   node
	heads  []uint64 // kept to fill a larger filter
	filter []uint64
	shift  uint
	// sieve has a bit for each run of 5 bytes in a secret's first 8. Wherever it starts in a stride, one of those ends the stride's first 8.
	sieve *[1 << sieveWidth / 64]uint64
}

type node struct {
	label    string
	firsts   []byte // the first byte of each child's label
	children []*node
	terminal bool
}

// learn adds a secret, and the parts and spellings in which it is likely to come back.
func (s *secretSet) learn(secret string) {
	if utf8.RuneCountInString(secret) < minSecret {
		return
	}
	if (urlSafe | dot).all([]byte(secret)) {
		s.add(secret)
		return
	}
	secret = strings.ToValidUTF8(secret, "\uFFFD")
	s.add(secret)
	s.add(strings.TrimSpace(secret))
	s.add(url.QueryEscape(secret))
	s.add(url.PathEscape(secret))
	if quoted, err := jsontext.AppendQuote(nil, secret); err == nil {
		escaped := string(quoted[1 : len(quoted)-1])
		s.add(escaped)
		s.add(strings.ReplaceAll(escaped, "/", `\/`))
		s.add(escapeRunes(escaped, func(r rune) bool { return r >= utf8.RuneSelf }))
		s.add(escapeRunes(escaped, func(r rune) bool { return r == '<' || r == '>' || r == '&' }))
	}
	if scheme, credential, ok := strings.Cut(secret, " "); ok && isScheme([]byte(scheme)) && !strings.Contains(credential, " ") {
		s.learn(credential)
	}
}

func escapeRunes(text string, escape func(rune) bool) string {
	if !strings.ContainsFunc(text, escape) {
		return text
	}
	var out []byte
	for _, r := range text {
		if !escape(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

func (s *secretSet) add(secret string) {
	if utf8.RuneCountInString(secret) < minSecret || strings.Contains(Placeholder, secret) || strings.TrimSpace(secret) == "" {
		return
	}
	for len(secret) > maxPiece {
		cut := maxPiece / 2
		for !utf8.RuneStart(secret[cut]) {
			cut--
		}
		s.addPiece(secret[:cut])
		secret = secret[cut:]
	}
	s.addPiece(secret)
}

func (s *secretSet) addPiece(piece string) {
	if !s.root.insert(piece) {
		return
	}
	s.size++
	s.heads = append(s.heads, binary.LittleEndian.Uint64([]byte(piece[:minSecret])))
	if s.sieve == nil {
		s.sieve = new([1 << sieveWidth / 64]uint64)
	}
	for offset := range stride {
		bit := sieveBit(s.heads[s.size-1] << (8 * offset))
		s.sieve[bit/64] |= 1 << (bit % 64)
	}
	missing := s.heads[s.size-1:]
	if s.size*filterBitsPerSecret > len(s.filter)*64 {
		width := max(12, bits.Len(uint(s.size*filterBitsPerSecret))+1)
		s.filter, s.shift, missing = make([]uint64, 1<<width/64), uint(64-width), s.heads
	}
	for _, head := range missing {
		bit := filterBit(head, s.shift)
		s.filter[bit/64] |= 1 << (bit % 64)
	}
}

func filterBit(head uint64, shift uint) uint64 {
	return head * 0x9E3779B97F4A7C15 >> (shift & 63)
}

// sieveBit goes by the last 5 of 8 bytes.
func sieveBit(eight uint64) uint64 {
	return filterBit(eight>>(8*(stride-1)), 64-sieveWidth)
}

// find reports each place in text that holds a secret. Places may overlap.
func (s *secretSet) find(text []byte, report func(start, end int)) {
	if s.size == 0 {
		return
	}
	sieve := s.sieve
	for i := 0; i+minSecret <= len(text); i += stride {
		if bit := sieveBit(binary.LittleEndian.Uint64(text[i : i+minSecret])); sieve[bit/64]&(1<<(bit%64)) != 0 {
			s.findInStride(text, i, report)
		}
	}
}

func (s *secretSet) findInStride(text []byte, from int, report func(start, end int)) {
	for i := from; i < from+stride && i+minSecret <= len(text); i++ {
		bit := filterBit(binary.LittleEndian.Uint64(text[i:i+minSecret]), s.shift)
		if s.filter[bit/64]&(1<<(bit%64)) == 0 {
			continue
		}
		if n := s.root.longest(text[i:]); n > 0 {
			report(i, i+n)
		}
	}
}

func (n *node) insert(rest string) (added bool) {
	for rest != "" {
		i := bytes.IndexByte(n.firsts, rest[0])
		if i < 0 {
			n.firsts = append(n.firsts, rest[0])
			n.children = append(n.children, &node{label: rest, terminal: true})
			return true
		}
		child, shared := n.children[i], 1
		for shared < min(len(rest), len(child.label)) && rest[shared] == child.label[shared] {
			shared++
		}
		if shared < len(child.label) {
			n.children[i] = &node{label: rest[:shared], firsts: []byte{child.label[shared]}, children: []*node{child}}
			child.label = child.label[shared:]
		}
		n, rest = n.children[i], rest[shared:]
	}
	added, n.terminal = !n.terminal, true
	return added
}

// longest returns the length of the longest secret that text starts with, or 0.
func (n *node) longest(text []byte) (length int) {
	for depth := 0; depth < len(text); {
		i := bytes.IndexByte(n.firsts, text[depth])
		if i < 0 || !hasAt(text, depth, n.children[i].label) {
			break
		}
		n = n.children[i]
		if depth += len(n.label); n.terminal {
			length = depth
		}
	}
	return length
}
