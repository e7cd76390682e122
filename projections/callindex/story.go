package callindex

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"graph/events"
	"graph/projections/snapshot"
)

// A story is the encoded parts of one call: its request first, then what became of it.
type story []byte

// A part is one event of a call. The fold only copies its bytes; they are decoded when a query asks.
type part struct {
	seq      uint64
	location events.Location
	leaf     []byte
	preview  []byte // of a request's input
	cut      bool
}

func (s story) with(p part) story {
	const numbers = 32
	s = slices.Grow(s, numbers+len(p.leaf)+len(p.preview))
	cut := uint64(0)
	if p.cut {
		cut = 1
	}
	for _, number := range [...]uint64{p.seq, p.location.Message, uint64(p.location.Line), cut} {
		s = binary.AppendUvarint(s, number)
	}
	return appendBytes(appendBytes(s, p.leaf), p.preview)
}

func (s story) parts() []part {
	var parts []part
	for in := cursor(s); len(in) > 0; {
		var p part
		p.seq, p.location.Message, p.location.Line, p.cut = in.uvarint(), in.uvarint(), int(in.uvarint()), in.uvarint() == 1
		p.leaf, p.preview = in.bytes(), in.bytes()
		parts = append(parts, p)
	}
	return parts
}

func encodeStories(stories []story) []byte {
	size := 0
	for _, s := range stories {
		size += binary.MaxVarintLen32 + len(s)
	}
	plain := make([]byte, 0, size)
	for _, s := range stories {
		plain = appendBytes(plain, s)
	}
	return s2.Encode(nil, plain)
}

func decodeStories(blob []byte) ([]story, error) {
	plain, err := s2.Decode(nil, blob)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	stories := make([]story, 0, callsPerBlock)
	for in := cursor(plain); len(in) > 0; {
		stories = append(stories, in.bytes())
	}
	return stories, nil
}
