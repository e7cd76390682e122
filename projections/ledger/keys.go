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
	keyBuckets   = 4096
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

// A keyTable holds the keys of about the last day, in pages in the order of their use. A full page is
// written once. Memory has only a hint of 8 bytes for each key, from when a key is first asked for.
type keyTable struct {
	store *snapshot.Store
	keyPages
	stored  keyPages       // as of the last snapshot
	unsaved map[int][]byte // the pages that have changed since
	hints   [][]keyHint    // by bucket, oldest first
	// recent is the saved page that was read last: a batch that is sent again asks for its keys in order.
	recent       []byte
	recentNumber int
}

// A keyHint says that a page has a key whose hash has this mark, and falls in the hint's bucket.
type keyHint struct{ mark, page uint32 }

func (h keyHash) bucket() int  { return int(binary.BigEndian.Uint16(h[:])) % keyBuckets }
func (h keyHash) mark() uint32 { return binary.BigEndian.Uint32(h[2:]) }

// keyPages are the numbers of the oldest page and of the one that is filling.
type keyPages struct {
	First int `json:"first"`
	Last  int `json:"last"`
}

func keyPageKey(page int) string {
	return keysKey + "/" + strconv.Itoa(page)
}

func readKeyUse(slot []byte) keyUse {
	use := slot[len(keyHash{}):]
	return keyUse{call: events.ID(use), at: int64(binary.BigEndian.Uint64(use[idBytes:]))}
}

func (t *keyTable) restore(store *snapshot.Store) error {
	*t = keyTable{store: store, unsaved: map[int][]byte{}}
	err := store.GetJSON(keysKey, &t.keyPages)
	t.stored = t.keyPages
	return err
}

// page returns bytes that last until it is called again.
func (t *keyTable) page(number int) (_ []byte, err error) {
	if page, ok := t.unsaved[number]; ok {
		return page, nil
	}
	if t.recent == nil || t.recentNumber != number {
		t.recentNumber = number
		t.recent, err = t.store.Get(keyPageKey(number), t.recent)
	}
	return t.recent, err
}

func (t *keyTable) load() error {
	if t.hints != nil {
		return nil
	}
	t.hints = make([][]keyHint, keyBuckets)
	for number := t.First; number <= t.Last; number++ {
		page, err := t.page(number)
		if err != nil {
			t.hints = nil
			return err
		}
		for slot := range slices.Chunk(page, keySlotBytes) {
			t.hint(keyHash(slot), number)
		}
	}
	return nil
}

func (t *keyTable) hint(hash keyHash, page int) {
	t.hints[hash.bucket()] = append(t.hints[hash.bucket()], keyHint{mark: hash.mark(), page: uint32(page)})
}

func (t *keyTable) snapshot() error {
	if len(t.unsaved) == 0 {
		return nil
	}
	for number := t.stored.First; number < t.First; number++ {
		t.store.Delete(keyPageKey(number))
	}
	for number, page := range t.unsaved {
		if err := t.store.Put(keyPageKey(number), page); err != nil {
			return err
		}
	}
	if err := t.store.PutJSON(keysKey, t.keyPages); err != nil {
		return err
	}
	t.stored, t.recent = t.keyPages, nil
	clear(t.unsaved)
	return nil
}

func (t *keyTable) find(key string, at time.Time) (call events.ID, taken bool, err error) {
	if err := t.load(); err != nil {
		return call, false, err
	}
	use, known, err := t.lastUse(hashKey(key))
	if known && at.UnixMicro()-use.at < KeyLife.Microseconds() {
		return use.call, true, nil
	}
	return call, false, err
}

func (t *keyTable) lastUse(hash keyHash) (_ keyUse, known bool, _ error) {
	mark := hash.mark()
	for _, hint := range slices.Backward(t.hints[hash.bucket()]) {
		if hint.mark != mark {
			continue
		}
		page, err := t.page(int(hint.page))
		if err != nil {
			return keyUse{}, false, err
		}
		for start := len(page) - keySlotBytes; start >= 0; start -= keySlotBytes {
			if keyHash(page[start:]) == hash {
				return readKeyUse(page[start:]), true, nil
			}
		}
	}
	return keyUse{}, false, nil
}

// add follows a find.
func (t *keyTable) add(key string, call events.ID, at time.Time) error {
	filling, err := t.page(t.Last)
	if err != nil {
		return err
	}
	if _, own := t.unsaved[t.Last]; !own {
		filling = slices.Clone(filling)
	}
	hash := hashKey(key)
	filling = binary.BigEndian.AppendUint64(append(append(filling, hash[:]...), call[:]...), uint64(at.UnixMicro()))
	t.unsaved[t.Last] = filling
	t.hint(hash, t.Last)
	if len(filling) < keysPerPage*keySlotBytes {
		return nil
	}
	t.Last++
	return t.forget(keyTimes(filling))
}

// forget drops the pages that are a day older than the newest times.
func (t *keyTable) forget(newest []int64) error {
	for ; ; t.First++ {
		oldest, err := t.page(t.First)
		if err != nil || !isOver(keyTimes(oldest), newest) {
			return err
		}
		for slot := range slices.Chunk(oldest, keySlotBytes) {
			bucket := keyHash(slot).bucket()
			t.hints[bucket] = t.hints[bucket][1:]
		}
		delete(t.unsaved, t.First)
	}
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
		times = append(times, readKeyUse(slot).at)
	}
	return times
}

// Keyed returns the call that a key stands for at the given time, or the zero id.
func (l *Ledger) Keyed(key string, at time.Time) (events.ID, error) {
	call, _, err := l.keys.find(key, at)
	return call, err
}
