package projections_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"graph/events/logtest"
	"graph/projections"
	"graph/projections/callindex"
	"graph/projections/shapecache"
)

func TestAQuerySeesEveryCallThatHasReturned(t *testing.T) {
	f := newFixture(t)
	var replays sync.WaitGroup
	defer replays.Wait()
	replays.Go(func() {
		for range 10 {
			must(f.client.Replay(t.Context()))
		}
	})
	for i := range int64(100) {
		f.call("user__a", "{}")
		if seen := f.shape("user__a").SeenCount; seen != i+1 {
			t.Fatalf("after %d calls, seen %d", i+1, seen)
		}
	}
}

func TestAnswersComeFromTheLogAlone(t *testing.T) {
	f := newFixture(t)
	f.Append(toolChange("user__a", "one"))
	f.call("user__a", longText(1<<20))
	f.fill(2100)
	want := f.answers()
	check := func(after string) {
		t.Helper()
		if f.answers() != want {
			t.Fatalf("answers differ after %s", after)
		}
	}
	snapshots := func() []string { return must(filepath.Glob(filepath.Join(f.files.Snapshots, "live", "*"))) }

	must(f.client.Replay(t.Context()))
	check("a replay")
	must(0, os.RemoveAll(f.files.Snapshots))
	check("deleting the snapshots under the service")
	f.stopService()
	f.startService()
	check("a restart")

	for i, step := 0, 3; ; i += step {
		f.stopService()
		files := snapshots()
		if i >= len(files) {
			break
		}
		data := must(os.ReadFile(files[i]))
		data[len(data)/2] ^= 1
		must(0, os.WriteFile(files[i], data, 0o600))
		f.startService()
		check("flipping a bit in " + files[i])
	}
}

func TestAStartFoldsOnlyTheTail(t *testing.T) {
	f := newFixture(t)
	f.call("user__a", `{"old":1}`)
	f.call("user__a", `{"newer":1}`)
	f.summary()
	f.stopService()
	f.Stop()
	logtest.FlipBit(t, f.Dir, []byte(`"old"`)) // would show, if the start read it
	f.Start()
	f.call("user__a", `{"newest":1}`)
	f.startService()
	if shape := f.shape("user__a"); shape.SeenCount != 3 {
		t.Errorf("seen %d", shape.SeenCount)
	}

	var warned projections.Loss
	f.client.OnDamage = func(loss projections.Loss) { warned = loss }
	if replayed := must(f.client.Replay(t.Context())); len(replayed.Losses) != 1 {
		t.Errorf("the replay met %v", replayed.Losses)
	}
	if f.list(callindex.Page{}); warned.Seq != 2 {
		t.Errorf("a query warned of %+v", warned)
	}
}

func TestALogThatWasCutBackStaysDamaged(t *testing.T) {
	f := newFixture(t)
	f.call("user__a", `{"kept":1}`)
	f.call("user__a", `{"lost":1}`)
	f.summary()
	f.stopService()
	f.Stop()
	// After a crash there is no index, and the server cuts the block at the bad message.
	logtest.FlipBit(t, f.Dir, []byte(`"lost"`))
	for _, block := range logtest.Blocks(t, f.Dir) {
		must(0, os.RemoveAll(filepath.Join(filepath.Dir(block), "index.db")))
	}
	f.Start()

	for _, when := range []string{"at once", "once its numbers are used again"} {
		must(0, os.RemoveAll(f.files.Snapshots))
		f.startService()
		if damage := f.summary().Damage; damage == nil || !strings.Contains(damage.Reason, "damaged") {
			t.Errorf("%s: damage is %v", when, damage)
		}
		f.call("user__a", "{}")
		f.summary()
		f.stopService()
	}
}

func TestALargeResultThatIsNotJSONTeachesNothing(t *testing.T) {
	f := newFixture(t)
	f.call("user__t", `{"a":1}`)
	f.call("user__t", `{"b":[`+strings.Repeat("1,", 200_000)+`01]}`)
	found := must(f.client.Shapes(t.Context(), shapecache.Ref{Tool: "user__t"}))
	if found[0].SeenCount != 1 || string(found[0].Example) != `{"a":1}` {
		t.Errorf("got %+v", found[0])
	}
}
