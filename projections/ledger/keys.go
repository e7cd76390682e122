package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"time"

	"graph/events"
	"graph/projections/snapshot"
)

const (
	// KeyLife is how long a key stands for its call, by the times of the requests.
	KeyLife = 24 * time.Hour

	keysPerPage  = 2048
	keySlotBytes = len(keyHash{}) + idBytes + 8
	keysKey      = "ledger/keys"
)

type keyHash [16]byte

func hashKey(key string) keyHash {
	sum := sha256.Sum256([]byte(key))
	return keyHash(sum[:])
}

type keyUse struct {
	call events.ID
	at   int64 // Unix microseconds
}

// A keyTable holds the keys of about the last day, in pages in the order of their use.
// It is read into memory when a key is first asked for, and a full page is written once.
type keyTable struct {
	store *snapshot.Store
	keyPages
	pages   [][]byte // the last one is filling
	uses    map[keyHash]keyUse
	stored  keyPages // as of the last snapshot
	changed bool
}

// keyPages are the numbers of the oldest page and of the one that is filling.
type keyPages struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

func keyPageKey(page int) string {
	return keysKey + "/" + strconv.Itoa(page)
}

func readKeySlot(slot []byte) (keyHash, keyUse) {
	use := slot[len(keyHash{}):]
	return keyHash(slot), keyUse{call: events.ID(use), at: int64(binary.BigEndian.Uint64(use[idBytes:]))}
}

func (t *keyTable) restore(store *snapshot.Store) error {
	*t = keyTable{store: store}
	err := store.GetJSON(keysKey, &t.keyPages)
	t.stored = t.keyPages
	return err
}

func (t *keyTable) load() error {
	if t.uses != nil {
		return nil
	}
	var pages [][]byte
	uses := make(map[keyHash]keyUse, (t.Last-t.First)*keysPerPage)
	for number := t.First; number <= t.Last; number++ {
		page, err := t.store.Get(keyPageKey(number), nil)
		if err != nil {
			return err
		}
		for slot := range slices.Chunk(page, keySlotBytes) {
			key, use := readKeySlot(slot)
			uses[key] = use
		}
		pages = append(pages, page)
	}
	t.pages, t.uses = pages, uses
	return nil
}

func (t *keyTable) snapshot() error {
	if !t.changed {
		return nil
	}
	for number := t.stored.First; number < t.First; number++ {
		t.store.Delete(keyPageKey(number))
	}
	for number := max(t.stored.Last, t.First); number <= t.Last; number++ {
		if err := t.store.Put(keyPageKey(number), t.pages[number-t.First]); err != nil {
			return err
		}
	}
	if err := t.store.PutJSON(keysKey, t.keyPages); err != nil {
		return err
	}
	t.stored, t.changed = t.keyPages, false
	return nil
}

func (t *keyTable) find(key string, at time.Time) (call events.ID, taken bool, err error) {
	if err := t.load(); err != nil {
		return call, false, err
	}
	if use, known := t.uses[hashKey(key)]; known && at.UnixMicro()-use.at < KeyLife.Microseconds() {
		return use.call, true, nil
	}
	return call, false, nil
}

// add follows a find.
func (t *keyTable) add(key string, call events.ID, at time.Time) {
	hash, filling := hashKey(key), &t.pages[len(t.pages)-1]
	t.uses[hash], t.changed = keyUse{call: call, at: at.UnixMicro()}, true
	*filling = binary.BigEndian.AppendUint64(append(append(*filling, hash[:]...), call[:]...), uint64(at.UnixMicro()))
	if len(*filling) < keysPerPage*keySlotBytes {
		return
	}
	for now := keyTimes(*filling); isOver(keyTimes(t.pages[0]), now); t.First++ {
		for slot := range slices.Chunk(t.pages[0], keySlotBytes) {
			if key, use := readKeySlot(slot); t.uses[key] == use {
				delete(t.uses, key)
			}
		}
		t.pages = slices.Delete(t.pages, 0, 1)
	}
	t.pages = append(t.pages, nil)
	t.Last++
}

// isOver reports whether a day lies between the times of an old page and those of the newest. All of the newest have
// to agree, so that one wrong clock doesn't wipe every key; nor does an old key from the future keep every later one.
func isOver(old, newest []int64) bool {
	life, latest := KeyLife.Microseconds(), slices.Max(newest)
	old = slices.DeleteFunc(old, func(at int64) bool { return at-latest > life })
	return len(old) > 0 && slices.Min(newest)-slices.Max(old) >= life
}

func keyTimes(page []byte) (times []int64) {
	for slot := range slices.Chunk(page, keySlotBytes) {
		_, use := readKeySlot(slot)
		times = append(times, use.at)
	}
	return times
}

// Keyed returns the call that a key stands for at the given time, or the zero id.
func (l *Ledger) Keyed(key string, at time.Time) (events.ID, error) {
	call, _, err := l.keys.find(key, at)
	return call, err
}
