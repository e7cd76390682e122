package callindex

import "encoding/base64"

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
