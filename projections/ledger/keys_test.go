package ledger

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"graph/events"
	"graph/projections/snapshot"
)

func TestKeysTakeLittleMemoryAndAreAllFound(t *testing.T) {
	const keys, bytesEach = 100_000, 24
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	store, err := snapshot.Open(t.TempDir(), 1)
	must(err)
	var table keyTable
	must(table.restore(store))
	at, calls := time.Now(), make([]events.ID, keys)
	before := heap()
	for i := range calls {
		_, taken, err := table.find(strconv.Itoa(i), at)
		if must(err); taken {
			t.Fatalf("key %d is taken before its use", i)
		}
		calls[i] = events.NewID()
		must(table.add(strconv.Itoa(i), calls[i], at))
		if i%30_001 == 0 {
			must(table.snapshot())
		}
	}
	must(table.snapshot())
	if used := heap() - before; used > keys*bytesEach {
		t.Errorf("%d keys take %d bytes", keys, used)
	}
	must(table.restore(store))
	for i := 0; i < keys; i += 97 {
		if call, _, err := table.find(strconv.Itoa(i), at); call != calls[i] {
			t.Fatalf("key %d stands for %s, not %s: %v", i, call, calls[i], err)
		}
	}
}
