// Package callindex is the view that lists and finds calls.
//
// Calls are kept in log order, in blocks. A block is stored as two blobs: its
// briefs, which hold just what a filter reads and are small enough to scan
// whole, and its stories, which are read only for the calls that matched.
package callindex

import (
	"bytes"
	"slices"
	"strconv"

	"graph/events"
	"graph/projections/ledger"
	"graph/projections/snapshot"
	"graph/shapes"
)

const (
	callsPerBlock = 1024
	// previewBytes is the largest input that a listing shows whole.
	previewBytes = 2048

	spansKey = "calls"
)

// An Index holds in memory only the blocks that have changed since the last snapshot.
type Index struct {
	store   *snapshot.Store
	spans   []span // one for each block
	changed map[int]*block
}

// A span is the stretch of history in which a block's calls were requested.
type span struct {
	FirstSeq uint64 `json:"first_seq"`
	LastSeq  uint64 `json:"last_seq"`
	Earliest int64  `json:"earliest"` // clocks differ and step, so these need not be the first and the last
	Latest   int64  `json:"latest"`
}

type block struct {
	briefs  []brief
	stories []story
}

func briefsKey(number int) string  { return spansKey + "/briefs/" + strconv.Itoa(number) }
func storiesKey(number int) string { return spansKey + "/stories/" + strconv.Itoa(number) }

// Restore starts the index from the store's last snapshot, if it has one.
func (x *Index) Restore(store *snapshot.Store) error {
	*x = Index{store: store, changed: map[int]*block{}}
	return store.GetJSON(spansKey, &x.spans)
}

// Snapshot writes what has changed to the store.
func (x *Index) Snapshot() error {
	for number, b := range x.changed {
		if err := x.store.Put(briefsKey(number), encodeBriefs(b.briefs)); err != nil {
			return err
		}
		if err := x.store.Put(storiesKey(number), encodeStories(b.stories)); err != nil {
			return err
		}
		delete(x.changed, number)
	}
	return x.store.PutJSON(spansKey, x.spans)
}

// Apply adds an event to its call's story.
func (x *Index) Apply(entry *ledger.Entry) error {
	if entry.Call == nil {
		return nil
	}
	number, row := int(entry.Call.Number/callsPerBlock), int(entry.Call.Number%callsPerBlock)
	b, err := x.edit(number)
	if err != nil {
		return err
	}
	next := Part{Seq: entry.Seq, Location: entry.Location, Leaf: entry.Leaf}
	switch {
	case entry.Kind == events.CallRequested:
		next.Preview = entry.Payload
		if next.Cut = len(entry.Payload) > previewBytes; next.Cut {
			next.Preview = shapes.Preview(entry.Payload, previewBytes)
		}
		// Whoever wants a lost input must ask the log, and so hear of the loss.
		next.Cut = next.Cut || entry.Payload == nil && entry.Digest != nil
		b.briefs, b.stories = append(b.briefs, briefOf(entry)), append(b.stories, nil)
		x.widenSpan(number, &b.briefs[row])
	case entry.Late:
		if slices.ContainsFunc(b.stories[row].parts(), func(p Part) bool { return bytes.Equal(p.Leaf, entry.Leaf) }) {
			return nil
		}
	case entry.Kind == events.CallClaimed:
		next.Moves = true
		b.briefs[row].claim()
	case entry.Kind == events.CallReleased:
		next.Moves, b.briefs[row].status = true, events.StatusQueued
	default:
		next.Ends = true
		b.briefs[row].status, b.briefs[row].durationUS = entry.Ending.Status, entry.Ending.DurationUS
	}
	b.stories[row] = b.stories[row].with(next)
	return nil
}

func (x *Index) widenSpan(number int, call *brief) {
	if number == len(x.spans) {
		x.spans = append(x.spans, span{FirstSeq: call.seq, Earliest: call.at, Latest: call.at})
	}
	s := &x.spans[number]
	s.LastSeq, s.Earliest, s.Latest = call.seq, min(s.Earliest, call.at), max(s.Latest, call.at)
}

// edit returns a block that the next snapshot will write.
func (x *Index) edit(number int) (*block, error) {
	if b := x.changed[number]; b != nil {
		return b, nil
	}
	briefs, err := x.briefs(number, new(briefDecoder))
	if err != nil {
		return nil, err
	}
	stories, err := x.stories(number, new(storyDecoder))
	if err != nil {
		return nil, err
	}
	x.changed[number] = &block{briefs: briefs, stories: stories}
	return x.changed[number], nil
}

// briefs returns a block's briefs, which last until the decoder is used again.
func (x *Index) briefs(number int, decoder *briefDecoder) (briefs []brief, err error) {
	if b := x.changed[number]; b != nil {
		return b.briefs, nil
	}
	if decoder.blob, err = x.store.Get(briefsKey(number), decoder.blob); decoder.blob == nil {
		return nil, err
	}
	return decoder.decode(), nil
}

// stories returns a block's stories, which last until the decoder is used again.
func (x *Index) stories(number int, decoder *storyDecoder) (_ []story, err error) {
	if b := x.changed[number]; b != nil {
		return b.stories, nil
	}
	if decoder.blob, err = x.store.Get(storiesKey(number), decoder.blob); decoder.blob == nil {
		return nil, err
	}
	return decoder.decode()
}

// Call returns the call that the ledger knows by number.
func (x *Index) Call(number uint64) (Row, error) {
	stories, err := x.stories(int(number/callsPerBlock), new(storyDecoder))
	if err != nil {
		return Row{}, err
	}
	return stories[number%callsPerBlock].parts().Row(), nil
}
