package callindex

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"graph/events"
)

const maxBuckets = 240

// A Survey asks for statistics of the calls that pass a filter.
type Survey struct {
	Filter Filter `json:"filter"`
	// Buckets is the most stretches of time to count activity in; 0 counts none.
	Buckets int `json:"buckets,omitzero"`
	// Through extends the buckets past the latest call, as to the present.
	Through time.Time `json:"through,omitzero"`
	// ActivityOnly leaves out the tools, which take most of the time.
	ActivityOnly bool `json:"activity_only,omitzero"`
}

// Stats answers a [Survey].
type Stats struct {
	Tools []ToolStats `json:"tools"` // the most called first
	// The first bucket begins at Start, and each lasts StepSeconds.
	Start       time.Time `json:"start,omitzero"`
	StepSeconds int64     `json:"step_seconds,omitzero"`
	Activity    []Bucket  `json:"activity,omitempty"`
}

// A Bucket counts calls. Errors are those that ended as error, rejected or unknown.
type Bucket struct {
	Calls  int64 `json:"calls"`
	Errors int64 `json:"errors"`
}

// ToolStats sums up the calls under one name.
type ToolStats struct {
	Name string `json:"name"`
	Bucket
	// The percentiles are of the calls that ran to their end, and nil if none did.
	P50          *int64    `json:"p50_ms"`
	P99          *int64    `json:"p99_ms"`
	LastCalledAt time.Time `json:"last_called_at"`
	Activity     []Bucket  `json:"activity,omitempty"`
}

func (b *Bucket) add(status events.Status) {
	b.Calls++
	if status == events.StatusError || status == events.StatusRejected || status == events.StatusUnknown {
		b.Errors++
	}
}

type tally struct {
	ToolStats
	latest    int64
	durations histogram
}

// Stats reads only the briefs. It leaves out names that were of no tool, which a caller can make up without end.
func (x *Index) Stats(survey Survey) (Stats, error) {
	m, noTool := survey.Filter.matcher(), noToolTerm()
	axis := x.axis(survey, m.within)
	stats := Stats{Activity: make([]Bucket, axis.buckets)}
	tallies := map[string]*tally{}
	err := x.scan(m, true, func(_, _ int, call *brief) bool {
		if call.hasAll(noTool) {
			return true
		}
		var bucket int64
		if axis.buckets > 0 {
			bucket = (call.at - axis.start) / axis.step
			stats.Activity[bucket].add(call.status)
		}
		if survey.ActivityOnly {
			return true
		}
		t := tallies[call.tool]
		if t == nil {
			t = &tally{ToolStats{Name: call.tool, Activity: make([]Bucket, axis.buckets)}, call.at, histogram{}}
			tallies[call.tool] = t
		}
		t.add(call.status)
		t.latest = max(t.latest, call.at)
		if call.status == events.StatusOK || call.status == events.StatusError {
			t.durations.add(milliseconds(call.durationUS))
		}
		if axis.buckets > 0 {
			t.Activity[bucket].add(call.status)
		}
		return true
	})
	for _, t := range tallies {
		t.P50, t.P99, t.LastCalledAt = t.durations.percentile(50), t.durations.percentile(99), time.UnixMicro(t.latest).UTC()
		stats.Tools = append(stats.Tools, t.ToolStats)
	}
	slices.SortFunc(stats.Tools, func(a, b ToolStats) int { return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name)) })
	if axis.buckets > 0 {
		stats.Start, stats.StepSeconds = time.UnixMicro(axis.start).UTC(), axis.step/time.Second.Microseconds()
	}
	return stats, err
}

// An axis is a row of equal stretches of time, in Unix microseconds.
type axis struct {
	start, step int64
	buckets     int
}

// axis covers every call that may lie within, in the shortest round steps that fit.
func (x *Index) axis(survey Survey, within span) axis {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	for _, s := range x.spans {
		if within.overlaps(s) {
			first, last = min(first, s.Earliest), max(last, s.Latest)
		}
	}
	if survey.Buckets <= 0 || first > last {
		return axis{}
	}
	if !survey.Filter.Since.Time.IsZero() {
		first = within.Earliest
	}
	last = max(first, min(max(last, survey.Through.UnixMicro()), within.Latest))
	const minute, hour, day = 60, 3600, 86400
	rounds := []int64{1, 2, 5, 10, 15, 30, minute, 2 * minute, 5 * minute, 10 * minute, 15 * minute, 30 * minute, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour, day}
	limit := int64(min(max(survey.Buckets, 2), maxBuckets)) // one bucket can't hold both sides of the epoch
	for i := 0; ; i++ {
		step := (rounds[min(i, len(rounds)-1)] << max(0, i-len(rounds)+1)) * time.Second.Microseconds()
		start := first - (first%step+step)%step
		if buckets := (last-start)/step + 1; buckets <= limit {
			return axis{start: start, step: step, buckets: int(buckets)}
		}
	}
}

// A histogram counts durations to three significant digits, which bounds its size.
type histogram map[int64]int64

func (h histogram) add(ms int64) {
	unit := int64(1)
	for ms/unit >= 1000 {
		unit *= 10
	}
	h[(ms+unit/2)/unit*unit]++
}

// percentile is the least duration that covers percent of the calls.
func (h histogram) percentile(percent int64) *int64 {
	var total, covered int64
	for _, calls := range h {
		total += calls
	}
	for _, ms := range slices.Sorted(maps.Keys(h)) {
		if covered += h[ms]; covered*100 >= total*percent {
			return &ms
		}
	}
	return nil
}
