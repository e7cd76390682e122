package workbench

import (
	"time"

	"graph/projections/callindex"
)

const (
	chartBuckets = 96
	// A bar is at least this share of the chart's height, so that one error among many calls shows.
	minBarPercent = 3
	// minSlots keeps the few bars of a young log narrow.
	minSlots = 48
)

// A chart is drawn in slots across and percents down.
type chart struct {
	callindex.Bucket
	Bars       []bar
	Slots      int
	Peak       int64
	Start, End time.Time
	// IgnoresText is set if the list is narrower than the chart, since it searches payloads.
	IgnoresText bool
}

type bar struct {
	callindex.Bucket
	Slot                int
	Height, ErrorHeight int64
	From                time.Time
	URL                 string
}

// newChart gets each bar's link from zoom.
func newChart(stats callindex.Stats, zoom func(since, until string) string) chart {
	step := time.Duration(stats.StepSeconds) * time.Second
	c := chart{Slots: max(len(stats.Activity), minSlots), End: stats.Start.Add(step * time.Duration(len(stats.Activity)))}
	c.Start = c.End.Add(-step * time.Duration(c.Slots))
	for _, bucket := range stats.Activity {
		c.Calls, c.Errors, c.Peak = c.Calls+bucket.Calls, c.Errors+bucket.Errors, max(c.Peak, bucket.Calls)
	}
	height := func(calls int64) int64 { return max(100*calls/c.Peak, min(calls, 1)*minBarPercent) }
	for i, bucket := range stats.Activity {
		if bucket.Calls == 0 {
			continue
		}
		from := stats.Start.Add(step * time.Duration(i)).Local()
		c.Bars = append(c.Bars, bar{
			Bucket: bucket, Slot: c.Slots - len(stats.Activity) + i, Height: height(bucket.Calls), ErrorHeight: height(bucket.Errors), From: from,
			URL: zoom(from.Format(time.RFC3339), from.Add(step-time.Microsecond).Format(time.RFC3339Nano)),
		})
	}
	return c
}

func (b *Workbench) showChart(v *visit) error {
	search, err := b.search(v)
	if err != nil {
		return err
	}
	stats, err := b.runtime.Queries.Stats(v.ctx(), callindex.Survey{Filter: search.Filter, Buckets: chartBuckets, Through: time.Now(), ActivityOnly: true})
	if err != nil {
		return err
	}
	c := newChart(stats, func(since, until string) string { return v.with("calls", "since", since, "until", until) })
	c.IgnoresText = search.Grep != ""
	return v.part("chart", c)
}
