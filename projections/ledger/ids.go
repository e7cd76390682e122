package ledger

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"

	"graph/events"
	"graph/projections/snapshot"
)

const (
	idsPerPage = 2048
	pagesKept  = 16
	idBytes    = len(events.ID{})
	slotBytes  = idBytes + 8
	notACall   = math.MaxUint64

	idRangesKey = "ledger/ids"
)

// An idTable holds every id that the ledger has seen, with its call's number,
// in sorted pages. Ids arrive nearly in order, so the range of each page is
// enough to tell that a new id is new without reading any.
type idTable struct {
	store  *snapshot.Store
	ranges []idRange // one for each full page
	newest events.ID // the greatest id in any full page
	// unsaved holds the last pages of ranges, until the next snapshot.
	unsaved [][]byte
	filling map[events.ID]uint64
	// recent are saved pages that were read lately: a queue is worked off page by page.
	recent map[int][]byte
}

type idRange struct {
	First events.ID `json:"first"`
	Last  events.ID `json:"last"`
}

func pageKey(page int) string {
	return idRangesKey + "/" + strconv.Itoa(page)
}

func (t *idTable) restore(store *snapshot.Store) error {
	*t = idTable{store: store, filling: map[events.ID]uint64{}, recent: map[int][]byte{}}
	if err := store.GetJSON(idRangesKey, &t.ranges); err != nil {
		return err
	}
	for _, r := range t.ranges {
		t.noteNewest(r.Last)
	}
	page, err := store.Get(pageKey(len(t.ranges)), nil)
	for slot := range slices.Chunk(page, slotBytes) {
		t.filling[events.ID(slot)] = binary.BigEndian.Uint64(slot[idBytes:])
	}
	return err
}

func (t *idTable) noteNewest(id events.ID) {
	if id.Compare(t.newest) > 0 {
		t.newest = id
	}
}

func (t *idTable) snapshot() error {
	for len(t.unsaved) > 0 {
		if err := t.store.Put(pageKey(len(t.ranges)-len(t.unsaved)), t.unsaved[0]); err != nil {
			return err
		}
		t.unsaved = slices.Delete(t.unsaved, 0, 1)
	}
	if err := t.store.Put(pageKey(len(t.ranges)), t.encodeFilling()); err != nil {
		return err
	}
	return t.store.PutJSON(idRangesKey, t.ranges)
}

func (t *idTable) encodeFilling() []byte {
	page := make([]byte, 0, len(t.filling)*slotBytes)
	for _, id := range slices.SortedFunc(maps.Keys(t.filling), events.ID.Compare) {
		page = binary.BigEndian.AppendUint64(append(page, id[:]...), t.filling[id])
	}
	return page
}

func (t *idTable) add(id events.ID, number uint64) {
	t.filling[id] = number
	if len(t.filling) < idsPerPage {
		return
	}
	page := t.encodeFilling()
	r := idRange{First: events.ID(page), Last: events.ID(page[len(page)-slotBytes:])}
	t.ranges, t.unsaved = append(t.ranges, r), append(t.unsaved, page)
	t.noteNewest(r.Last)
	clear(t.filling)
}

func (t *idTable) find(id events.ID) (number uint64, found bool, err error) {
	if number, found = t.filling[id]; found || id.Compare(t.newest) > 0 {
		return number, found, nil
	}
	for i, r := range slices.Backward(t.ranges) {
		if id.Compare(r.Last) > 0 || id.Compare(r.First) < 0 {
			continue
		}
		page, err := t.page(i)
		if err != nil {
			return 0, false, err
		}
		slot, found := sort.Find(len(page)/slotBytes, func(slot int) int { return id.Compare(events.ID(page[slot*slotBytes:])) })
		if found {
			return binary.BigEndian.Uint64(page[slot*slotBytes+idBytes:]), true, nil
		}
	}
	return 0, false, nil
}

func (t *idTable) page(i int) (page []byte, err error) {
	if saved := len(t.ranges) - len(t.unsaved); i >= saved {
		return t.unsaved[i-saved], nil
	}
	if page = t.recent[i]; page != nil {
		return page, nil
	}
	if len(t.recent) == pagesKept {
		clear(t.recent)
	}
	if page, err = t.store.Get(pageKey(i), nil); err == nil {
		t.recent[i] = page
	}
	return page, err
}
