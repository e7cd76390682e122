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

// A Story is the events of one call, its request first. Queries send it undecoded,
// since a search passes over most calls without looking at more than their payloads.
type Story []Part

// A Part is one event of a call. The fold only copies its bytes.
type Part struct {
	Seq      uint64          `json:"seq"`
	Location events.Location `json:"location"`
	Leaf     []byte          `json:"leaf"`
	// Preview is a request's input, whole unless Cut is set.
	Preview []byte `json:"preview,omitempty"`
	Cut     bool   `json:"cut,omitzero"`
	// Ends marks the ending that counts.
	Ends bool `json:"ends,omitzero"`
	// Moves marks a claim or a release.
	Moves bool `json:"moves,omitzero"`
}

// Request returns the part that opened the call.
func (s Story) Request() *Part {
	return &s[0]
}

// Ending returns the ending that counts, or nil if the call is open.
func (s Story) Ending() *Part {
	if i := slices.IndexFunc(s, func(p Part) bool { return p.Ends }); i >= 0 {
		return &s[i]
	}
	return nil
}

// Latest returns the part that gave the call its status.
func (s Story) Latest() *Part {
	for i, p := range slices.Backward(s) {
		if p.Ends || p.Moves {
			return &s[i]
		}
	}
	return s.Request()
}

const (
	flagCut = 1 << iota
	flagEnds
	flagMoves
)

func (s story) with(p Part) story {
	const numbers = 32
	s = slices.Grow(s, numbers+len(p.Leaf)+len(p.Preview))
	var flags uint64
	if p.Cut {
		flags |= flagCut
	}
	if p.Ends {
		flags |= flagEnds
	}
	if p.Moves {
		flags |= flagMoves
	}
	for _, number := range [...]uint64{p.Seq, p.Location.Message, uint64(p.Location.Line), flags} {
		s = binary.AppendUvarint(s, number)
	}
	return appendBytes(appendBytes(s, p.Leaf), p.Preview)
}

// parts copies the story, so that it is no hold on its whole block.
func (s story) parts() Story {
	parts := make(Story, 0, 2)
	for in := cursor(slices.Clone(s)); len(in) > 0; {
		var p Part
		p.Seq, p.Location.Message, p.Location.Line = in.uvarint(), in.uvarint(), int(in.uvarint())
		flags := in.uvarint()
		p.Cut, p.Ends, p.Moves = flags&flagCut != 0, flags&flagEnds != 0, flags&flagMoves != 0
		p.Leaf, p.Preview = in.bytes(), in.bytes()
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

// A storyDecoder reuses its memory from block to block.
type storyDecoder struct{ blob, plain []byte }

func (d *storyDecoder) decode() (_ []story, err error) {
	if d.plain, err = s2.Decode(d.plain[:cap(d.plain)], d.blob); err != nil {
		return nil, fmt.Errorf("%w: %w", snapshot.ErrDamaged, err)
	}
	stories := make([]story, 0, callsPerBlock)
	for in := cursor(d.plain); len(in) > 0; {
		stories = append(stories, in.bytes())
	}
	return stories, nil
}
