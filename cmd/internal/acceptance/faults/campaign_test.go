package faults

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
)

var (
	seed  = flag.Uint64("faults.seed", 1, "decides the faults and the calls")
	count = flag.Int("faults.count", shortCampaign, "the least number of faults")
)

const (
	shortCampaign = 26
	// storms is how many rounds are under load at once. The others only wait for dead processes to be noticed.
	storms = 2
)

func TestCampaign(t *testing.T) {
	t.Parallel()
	long, perRound := *count > shortCampaign, len(deck())
	if long {
		perRound *= 4
	}
	turns, totals := make(chan struct{}, storms), &tally{}
	t.Cleanup(func() { t.Logf("seed %d\n%s", *seed, totals) })
	for number := range (*count + perRound - 1) / perRound {
		t.Run(fmt.Sprintf("round%d", number), func(t *testing.T) {
			r := newRound(t, uint64(number), totals)
			r.long, r.cut = long, number%2 == 1
			func() {
				turns <- struct{}{}
				defer func() { <-turns }()
				r.storm(perRound)
			}()
			for _, breach := range r.observe().breaches() {
				t.Error(breach)
			}
		})
	}
}

// A tally counts what a campaign did.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[fmt.Sprintf(format, args...)]++
}

func (t *tally) String() string {
	var text strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "%6d %s\n", t.counts[what], what)
	}
	return text.String()
}
