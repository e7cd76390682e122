package callindex

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
)

// Packed is stories side by side, as the index stores them, so that a long listing costs the host little more than a copy.
type Packed []byte

// with doubles its room, where append would copy a page of some megabytes five times over.
func (p Packed) with(s story) Packed {
	if need := binary.MaxVarintLen32 + len(s); cap(p)-len(p) < need {
		p = slices.Grow(p, len(p)+need)
	}
	return appendBytes(p, s)
}

// Stories unpacks them.
func (p Packed) Stories() (stories []Story) {
	for in := cursor(p); len(in) > 0; {
		stories = append(stories, story(in.bytes()).parts())
	}
	return stories
}

// AppendText sends a story as the index stores it, which costs a long scan far less than an object for each part.
func (s Story) AppendText(text []byte) ([]byte, error) {
	var stored story
	for _, part := range s {
		stored = stored.with(part)
	}
	return base64.StdEncoding.AppendEncode(text, stored), nil
}

// UnmarshalText reverses [Story.AppendText].
func (s *Story) UnmarshalText(text []byte) error {
	stored, err := base64.StdEncoding.AppendDecode(nil, text)
	if *s = nil; err == nil && len(stored) > 0 {
		*s = story(stored).parts()
	}
	return err
}
